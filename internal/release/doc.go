// Package release has only tests. They fail when something that a release offered is gone.
//
// Each folder of testdata is the snapshot of one release, and never changes:
//
//	names.txt      its commands, flags, config keys, metrics, labels, alerts, routes, JSON fields and named values
//	journal.db.gz  a journal that its remediator wrote, which the tests of package journal open
//	SCENE.db.gz    its journal when it was killed in a pause, a restart or a copy, from which the tests of package app go on
//	SCENE.json     what it had sent to Pinot or Kafka by then
//
// "make snapshot RELEASE=name" adds one.
package release
