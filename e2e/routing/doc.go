// Package routing tests the shipped routes, inhibitions and templates on a real Alertmanager. It starts no Pinot.
// make test runs it on the Alertmanager on PATH or Debian's, and make e2e also on the newest.
package routing
