package metrics

import (
	"strconv"
	"time"

	"github.com/pinot-guard/pinot-guard/exporter/internal/poll"
	"github.com/pinot-guard/pinot-guard/shared/health"
)

// The values of the label "bound".
const (
	exact   = ""
	atLeast = "lower"
	atMost  = "upper"
)

// lateness goes on from the last poll, or a standstill would read too low by the poll's age.
func (s sink) lateness(r poll.Report) {
	age := time.Since(r.Time)
	s.staleness(tableStaleness, r.Verdict.StalenessAfter(age), r.Name)
	switch commit := r.Verdict.LastCommit(); {
	case commit.IsBound:
		s.gauge(commitTime, commit.Took.Seconds(), r.Name, atMost)
	case commit.Took > 0:
		s.gauge(commitTime, commit.Took.Seconds(), r.Name, exact)
	}
	for i := range r.Verdict.Partitions {
		p := &r.Verdict.Partitions[i]
		id := strconv.Itoa(p.ID)
		s.staleness(partitionStaleness, p.Staleness.After(age), r.Name, id)
		if p.Late == nil {
			continue
		}
		s.gauge(partitionLate, 1, r.Name, id, string(p.Late.Delay), p.Late.Server)
		s.gauge(lateRate, p.Flow.Arrives, r.Name, id, "arriving")
		s.gauge(lateRate, p.Flow.Reads, r.Name, id, "read")
		if p.Late.Beside.With != "" {
			s.gauge(lateRate, p.Late.Beside.Rate, r.Name, id, string(p.Late.Beside.With))
		}
		if p.Late.CommitShare > 0 {
			s.gauge(lateCommits, p.Late.CommitShare, r.Name, id)
		}
	}
}

func (s sink) staleness(desc *description, staleness health.Staleness, labels ...string) {
	if staleness.IsExact {
		s.gauge(desc, staleness.Figure().Seconds(), append(labels, exact)...)
		return
	}
	if staleness.AtLeast > 0 {
		s.gauge(desc, staleness.AtLeast.Seconds(), append(labels, atLeast)...)
	}
	if staleness.HasMost {
		s.gauge(desc, staleness.AtMost.Seconds(), append(labels, atMost)...)
	}
}
