// Package kafkalogin tests our Kafka clients against one real broker: its logins, its ACLs and its idle partitions.
// It starts no Pinot. make e2e runs it after the tests that do; go test -tags e2e ./e2e/kafkalogin runs it alone.
package kafkalogin
