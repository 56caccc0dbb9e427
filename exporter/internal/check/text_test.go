package check

import "testing"

func TestAnUnknownLagDoesNotReadAsNone(t *testing.T) {
	none, some, unknown := partitionReport{LagRecords: new(int64(0))}, partitionReport{LagRecords: new(int64(7))}, partitionReport{}
	for want, partitions := range map[string][]partitionReport{"7": {none, some}, "0+": {none, unknown}, "-": {unknown}} {
		if have := (tableReport{Partitions: partitions}).lag(); have != want {
			t.Errorf("want %s, have %s", want, have)
		}
	}
}
