package health

import (
	"fmt"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// explainFreeze names what holds up a consumer that looks frozen, where a new consumer would be held up too.
func (s subject) explainFreeze(f *Finding) {
	if evidence, isBlocked := s.cannotFetchNextRecord(); isBlocked {
		f.Cause = BlockedByTransactions
		f.Evidence += "; " + evidence
		return
	}
	s.mayBeParked(f)
}

// Until it has got a record, a consumer of Pinot 1.4 or 1.5 goes back to its offset at each poll.
// It keeps the fetch size that it began with, so a config that has been raised does not clear it.
func (s subject) cannotFetchNextRecord() (evidence string, isBlocked bool) {
	record := s.Records[Probe{s.id, s.offset}]
	configured := s.Config.StreamOf(s.id).FetchBytes
	switch {
	case s.consumer == nil || record.Reach <= min(configured, pinot.DefaultFetchBytes):
		return "", false
	case record.Reach == stream.OutOfReach:
		return fmt.Sprintf("no fetch size reaches the next record, at offset %d", record.Offset), true
	case record.Reach <= configured:
		return fmt.Sprintf("the next record needs a max.partition.fetch.bytes of %d, which the config has, and only a new consumer gets", record.Reach), true
	}
	return fmt.Sprintf("the next record needs a max.partition.fetch.bytes of %d", record.Reach), true
}
