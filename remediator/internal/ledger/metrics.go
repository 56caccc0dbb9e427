package ledger

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func metric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("pinot_remediator_"+name, help, append([]string{"table"}, labels...), nil)
}

var (
	gapsDesc     = metric("gaps", "Gaps in the ledger, by state.", "state")
	missingDesc  = metric("gap_missing_offsets", "Offsets that Pinot lacks, by the state of their gap. Those that retention took, or whose loss a person accepted, count as lost.", "state")
	acceptedDesc = metric("gap_accepted_offsets", "Of the lost offsets, those whose loss a person accepted. Absent if there are none.")
	rangeDesc    = metric("gap_range_offsets", "The size of a range of offsets whose backfill is open or closed, or whose loss a person accepted.", "partition", "first", "last", "state")
	expiryDesc   = metric("dropped_expiry_timestamp_seconds", "When Kafka may delete the first of the dropped records that can still be brought back.")
	leftDesc     = metric("backfill_left_seconds", "Time until the open gaps close. Absent unless the copy is moving.")
	progressDesc = metric("backfill_last_progress_timestamp_seconds", "When an open gap last came nearer to closing, or the oldest was opened.")
)

// Describe describes nothing, as the series come and go.
func (*Keeper) Describe(chan<- *prometheus.Desc) {}

// Collect sends the metrics of the tables that have gaps.
func (k *Keeper) Collect(ch chan<- prometheus.Metric) {
	byTable := map[string][]Report{}
	for _, r := range k.Reports("") {
		byTable[r.Table] = append(byTable[r.Table], r)
	}
	for table, reports := range byTable {
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{table}, labels...)...)
		}
		t := total(reports)
		for _, state := range []journal.GapState{journal.GapReported, journal.GapOpen, journal.GapClosed, journal.GapLost, journal.GapDismissed} {
			gauge(gapsDesc, t.gaps[state], string(state))
			if state != journal.GapClosed {
				gauge(missingDesc, t.missing[state], string(state))
			}
		}
		if t.accepted > 0 {
			gauge(acceptedDesc, t.accepted)
		}
		for r := range decidedRanges(reports) {
			gauge(rangeDesc, float64(r.Size()), strconv.Itoa(r.partition), strconv.FormatInt(r.From, 10), strconv.FormatInt(r.To-1, 10), r.state)
		}
		if !t.expires.IsZero() {
			gauge(expiryDesc, float64(t.expires.Unix()))
		}
		if t.left != nil {
			gauge(leftDesc, *t.left)
		}
		if t.gaps[journal.GapOpen] > 0 {
			gauge(progressDesc, float64(t.progressed))
		}
	}
}

// rangeAccepted is the state of offsets whose loss a person has accepted. Other ranges have the state of their gap.
const rangeAccepted = "accepted"

type decidedRange struct {
	partition int
	offsets.Range
	state string
}

// decidedRanges returns what an alert on missing records may leave out. The exporter names only the offsets
// that have no copy, so an accepted gap is there both as a whole and by those parts.
func decidedRanges(reports []Report) map[decidedRange]bool {
	decided := map[decidedRange]bool{}
	for _, r := range reports {
		add := func(state string, ranges ...offsets.Range) {
			for _, part := range ranges {
				if part.Size() > 0 {
					decided[decidedRange{partition: r.Partition, Range: part, state: state}] = true
				}
			}
		}
		switch {
		case r.State == journal.GapOpen, r.State == journal.GapClosed:
			add(string(r.State), r.Range)
		case r.State == journal.GapDismissed, r.Accepted != nil, r.LossAccepted:
			add(rangeAccepted, r.Range, offsets.Range{From: r.Next, To: r.To})
			add(rangeAccepted, r.Lost...)
		}
	}
	return decided
}

type totals struct {
	gaps, missing map[journal.GapState]float64
	accepted      float64
	left          *float64
	progressed    int64
	expires       time.Time
}

// total takes the newest gap first.
func total(reports []Report) totals {
	t := totals{gaps: map[journal.GapState]float64{}, missing: map[journal.GapState]float64{}}
	var oldestOpened int64
	for _, r := range reports {
		t.gaps[r.State]++
		t.missing[r.State] += math.Round((1 - r.Done) * float64(cmp.Or(r.Drop.Records, r.Size())))
		if r.mayExpire() && (t.expires.IsZero() || r.Drop.Expires.Before(t.expires)) {
			t.expires = r.Drop.Expires
		}
		lost := droppedCopies(r.Gap, reports) + offsets.Total(r.Lost)
		t.missing[journal.GapLost] += float64(lost)
		if r.LossAccepted {
			t.accepted += float64(lost)
		}
		if r.Accepted != nil {
			t.accepted += float64(r.Size())
		}
		if !r.IsOpen() {
			continue
		}
		t.left = cmp.Or(t.left, r.SecondsLeft)
		oldestOpened = r.Progressed.Unix()
		// A gap that has only been opened is no progress, or each new skip would hide a copy that is stuck.
		if r.Next > r.From {
			t.progressed = max(t.progressed, r.Progressed.Unix())
		}
	}
	t.progressed = max(t.progressed, oldestOpened)
	return t
}

// droppedCopies is how many of a gap's copies the backfill topic dropped, less those that a gap of the backfill stream counts as lost.
func droppedCopies(g journal.Gap, all []Report) int64 {
	if g.CopyLost.Size() == 0 {
		return 0
	}
	var counted []offsets.Range
	for _, other := range all {
		if other.Partition != policy.BackfillPartition() {
			continue
		}
		counted = append(counted, other.Lost...)
		if other.Accepted != nil {
			counted = append(counted, other.Range)
		}
	}
	return min(offsets.Total(g.CopyLost.Without(counted...)), g.Records) // the others held transaction markers
}
