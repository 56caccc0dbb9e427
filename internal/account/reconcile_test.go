package account

import (
	"fmt"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

var now = time.Unix(1_000_000, 0)

func segment(sequence int, from, to, rows int64, jumps ...offsets.Range) Segment {
	return Segment{Sequence: sequence, Created: now, Range: offsets.Range{From: from, To: to}, Rows: rows, Replicas: 2, Jumps: jumps}
}

func TestReconcile(t *testing.T) {
	first, jump := segment(0, 0, 100, 100), offsets.Range{From: 150, To: 350}
	hole := []Segment{first, segment(2, 200, 300, 100)}
	gap := []Segment{first, segment(1, 200, 300, 100)}
	jumped := []Segment{first, segment(1, 100, 400, 100, jump, jump)}
	short := []Segment{segment(0, 0, 100, 60)}
	open := []Segment{first, segment(1, 100, 100, 0)}
	all := &offsets.Range{From: 0, To: 1000}
	copied := &Backfill{Read: true, Copied: offsets.Set{{From: 300, To: 350}}, Covered: offsets.Set{{From: 300, To: 350}}}
	withBacklog := func(backlog offsets.Range) []Segment {
		s := jumped[1]
		s.Backlog = backlog
		return []Segment{first, s}
	}
	for name, c := range map[string]struct {
		Partition
		want     Classes
		findings string
	}{
		"a deleted segment": {Partition{Segments: hole, Held: &offsets.Range{From: 130, To: 300}},
			Classes{InPinot: 200, MissingExpired: 30, MissingRecoverable: 70}, "[hole]"},
		"a deleted segment, without Kafka": {Partition{Segments: hole}, Classes{InPinot: 200, MissingUnchecked: 100}, "[hole]"},
		"a deleted segment that held only markers": {Partition{Segments: hole, Held: all, Records: map[offsets.Range]int64{{From: 100, To: 200}: 0}},
			Classes{InPinot: 200, NotARecord: 100}, "[]"},
		"a segment that Pinot's retention took": {Partition{Segments: hole, Rules: Rules{Retention: time.Hour, Now: now.Add(2 * time.Hour)}},
			Classes{InPinot: 200, DroppedByConfig: 100}, "[]"},
		"a segment too young for Pinot's retention": {Partition{Segments: hole, Rules: Rules{Retention: time.Hour, Now: now}},
			Classes{InPinot: 200, MissingUnchecked: 100}, "[hole]"},
		"a segment of old events that Pinot's retention has taken": {Partition{
			Segments: []Segment{first, {Sequence: 2, Created: now, OldestEvent: now.Add(-2 * time.Hour), Range: offsets.Range{From: 200, To: 300}, Rows: 100}},
			Rules:    Rules{Retention: time.Hour, Now: now},
		}, Classes{InPinot: 200, MissingUnchecked: 100}, "[retention_took_new]"},
		"the oldest segments, after more than half their time": {Partition{Segments: hole[1:], IsWhole: true, Held: all,
			Rules: Rules{FromSmallest: true, Retention: 10 * time.Hour, FlushTime: time.Hour, Now: now.Add(6 * time.Hour)}}, Classes{InPinot: 100}, "[maybe_retention]"},
		"the oldest segments, within a flush time of their end": {Partition{Segments: hole[1:], IsWhole: true, Held: all,
			Rules: Rules{FromSmallest: true, Retention: 10 * time.Hour, FlushTime: 6 * time.Hour, Now: now.Add(6 * time.Hour)}}, Classes{InPinot: 100}, "[]"},
		"a segment that a task merged": {Partition{Segments: hole, Rules: Rules{TasksRemoveSegments: true}},
			Classes{InPinot: 200, NotKnown: 100}, "[segments_replaced]"},
		"a segment that an upload replaced": {Partition{Segments: []Segment{first, {Sequence: 1, Unplaced: true}, hole[1]}},
			Classes{InPinot: 200, NotKnown: 100}, "[segments_replaced]"},
		"a task explains no gap": {Partition{Segments: gap, Rules: Rules{TasksRemoveSegments: true}},
			Classes{InPinot: 200, MissingUnchecked: 100}, "[gap]"},

		"a gap beside a backfill stream": {Partition{Segments: gap, Backfill: &Backfill{}}, Classes{InPinot: 200, NotKnown: 100}, "[maybe_backfilled]"},
		"a gap that is half copied": {Partition{Segments: gap, Held: all, Backfill: &Backfill{Read: true, Copied: offsets.Set{{From: 101, To: 150}}, Covered: offsets.Set{{From: 100, To: 150}}}},
			Classes{InPinot: 249, NotARecord: 1, MissingRecoverable: 50}, "[gap]"},
		"a gap whose copies may have expired": {Partition{Segments: gap, Held: &offsets.Range{From: 140, To: 300}, Backfill: &Backfill{Read: true, TrimmedBefore: now.Add(time.Hour)}},
			Classes{InPinot: 200, NotKnown: 40, MissingRecoverable: 60}, "[gap backfill_unproved]"},
		"a gap whose copies have no mark": {Partition{Segments: gap, Held: all, Backfill: &Backfill{Read: true, Unmarked: true}},
			Classes{InPinot: 200, NotKnown: 100}, "[backfill_unproved]"},

		"a jump": {Partition{Segments: jumped, Held: &offsets.Range{From: 300, To: 400}, Cleanup: stream.NeverCompacted},
			Classes{InPinot: 200, MissingExpired: 150, MissingRecoverable: 50}, "[jump]"},
		"a jump, without Kafka": {Partition{Segments: jumped}, Classes{InPinot: 200, NotKnown: 200}, "[jump_unconfirmed]"},
		"a jump on a table with a filter": {Partition{Segments: jumped, Held: all, HasRecord: map[offsets.Range]bool{jump: true}, Rules: Rules{Drops: true}},
			Classes{InPinot: 200, MissingRecoverable: 200}, "[jump]"},
		"jumps that overlap, where the rows cannot show whose copy is counted": {Partition{
			Segments: []Segment{segment(1, 100, 400, 50, jump, offsets.Range{From: 200, To: 380})},
			Held:     &offsets.Range{From: 400, To: 400}, Cleanup: stream.NeverCompacted, Rules: Rules{Drops: true},
		}, Classes{InPinot: 50, NotKnown: 100, MissingExpired: 150}, "[jump maybe_dropped]"},
		"jumps that differ, while the consumers read on": {Partition{
			Segments: []Segment{segment(1, 100, 100, 0, jump, offsets.Range{From: 200, To: 400})},
			Open:     &Sighting{Least: 400, Most: 500, Rows: []int64{150}}, Held: &offsets.Range{From: 400, To: 500}, Cleanup: stream.NeverCompacted,
		}, Classes{InPinot: 150, MissingExpired: 200}, "[jump]"},
		"a jump over what compaction removed": {Partition{Segments: jumped, Held: all, HasRecord: map[offsets.Range]bool{jump: false}, Records: map[offsets.Range]int64{{From: 100, To: 400}: 100}},
			Classes{InPinot: 200, NotARecord: 200}, "[]"},
		"a jump of the replica that did not commit": {Partition{Segments: []Segment{segment(0, 100, 400, 300, jump)}, Held: &offsets.Range{From: 300, To: 400}, Cleanup: stream.NeverCompacted},
			Classes{InPinot: 300}, "[]"},

		"rows fall short": {Partition{Segments: short, Held: all}, Classes{InPinot: 60, NotKnown: 40}, "[rows_short]"},
		"rows fall short, and Kafka is counted": {Partition{Segments: short, Held: all, Records: map[offsets.Range]int64{{From: 0, To: 100}: 90}},
			Classes{InPinot: 60, NotARecord: 10, DroppedOtherwise: 30}, "[rows_dropped]"},
		"rows fall short, and Kafka has nothing left": {Partition{Segments: short, Held: &offsets.Range{From: 100, To: 100}}, Classes{InPinot: 60, NotKnown: 40}, "[short_and_expired]"},
		"a lesser jump that no server remembers": {Partition{Segments: short, Held: &offsets.Range{From: 50, To: 100}, Cleanup: stream.NeverCompacted, Records: map[offsets.Range]int64{{From: 50, To: 100}: 50}},
			Classes{InPinot: 60, NotKnown: 40}, "[short_unexplained]"},
		"an expired jump, and the topic's config is closed to us": {Partition{Segments: jumped, Held: &offsets.Range{From: 350, To: 400}}, Classes{InPinot: 200, NotKnown: 200}, "[jump_unconfirmed]"},
		"a jump beside a backfill stream that is unused": {Partition{Segments: jumped, Held: &offsets.Range{From: 350, To: 400}, Cleanup: stream.NeverCompacted, Backfill: &Backfill{}, Records: map[offsets.Range]int64{}},
			Classes{InPinot: 200, MissingExpired: 200}, "[jump]"},
		"a hole that may have been backfilled": {Partition{Segments: hole, Held: all, Backfill: &Backfill{Used: true}}, Classes{InPinot: 200, NotKnown: 100}, "[maybe_backfilled]"},
		"a jump that is backfilled as far as Kafka has it": {Partition{Segments: jumped, Held: &offsets.Range{From: 300, To: 400}, Cleanup: stream.NeverCompacted, Backfill: copied},
			Classes{InPinot: 250, MissingExpired: 150}, "[jump]"},
		"the same, once no server remembers the jump": {Partition{Segments: []Segment{segment(1, 100, 400, 100)}, Held: &offsets.Range{From: 300, To: 400}, Cleanup: stream.NeverCompacted, Backfill: copied},
			Classes{InPinot: 150, NotKnown: 150}, "[rows_far_short]"},
		"a jump over a whole backlog, without Kafka":   {Partition{Segments: withBacklog(offsets.Range{From: 150, To: 340})}, Classes{InPinot: 200, MissingUnchecked: 200}, "[jump]"},
		"a jump over part of a backlog, without Kafka": {Partition{Segments: withBacklog(offsets.Range{From: 150, To: 351})}, Classes{InPinot: 200, NotKnown: 200}, "[jump_unconfirmed]"},
		"a gap that is younger than the expired copies": {Partition{Segments: gap, Held: &offsets.Range{From: 200, To: 300}, Backfill: &Backfill{Read: true, TrimmedBefore: now.Add(-time.Hour)}},
			Classes{InPinot: 200, MissingExpired: 100}, "[gap]"},
		"the last marker has expired": {Partition{Segments: open, StreamEnd: 101, Held: &offsets.Range{From: 101, To: 101}, Rules: Rules{MarkerLag: 10}}, Classes{InPinot: 100, NotKnown: 1}, "[maybe_markers]"},
		"the last marker of a copied gap has expired": {Partition{Segments: gap, Held: &offsets.Range{From: 300, To: 300}, Rules: Rules{MarkerLag: 10},
			Backfill: &Backfill{Read: true, Copied: offsets.Set{{From: 100, To: 199}}, Covered: offsets.Set{{From: 100, To: 199}}}}, Classes{InPinot: 299, NotKnown: 1}, "[maybe_markers]"},
		"a task has removed rows": {Partition{Segments: []Segment{{Range: offsets.Range{From: 0, To: 100}, Rows: 5, Rewritten: true}}}, Classes{InPinot: 5, NotKnown: 95}, "[maybe_dropped]"},
		"a replica has read a compacted topic again": {Partition{Segments: open, Cleanup: stream.Compacted, Open: &Sighting{Least: 150, Most: 150, Rows: []int64{9, 50}, AllHeard: true}},
			Classes{InPinot: 150}, "[]"},
		"a decoder splits records": {Partition{Segments: open, Open: &Sighting{Least: 140, Most: 150, Rows: []int64{400, 500}, AllHeard: true}},
			Classes{InPinot: 100, NotKnown: 50}, "[rows_not_comparable]"},
		"only the slower replica is behind retention": {Partition{Segments: open, StreamEnd: 200, Held: &offsets.Range{From: 180, To: 200}, Open: &Sighting{Least: 100, Most: 200}},
			Classes{InPinot: 100, NotYetRead: 100}, "[]"},
		"a jump that no server remembers": {Partition{Segments: []Segment{segment(0, 0, 900, 60)}, Held: &offsets.Range{From: 900, To: 900}, Cleanup: stream.NeverCompacted},
			Classes{InPinot: 60, NotKnown: 840}, "[rows_far_short]"},
		"a filter":               {Partition{Segments: short, Rules: Rules{Drops: true}}, Classes{InPinot: 60, NotKnown: 40}, "[maybe_dropped]"},
		"more rows than offsets": {Partition{Segments: []Segment{segment(0, 0, 100, 250)}}, Classes{NotKnown: 100}, "[rows_not_comparable]"},

		"an overlap":                   {Partition{Segments: []Segment{first, segment(1, 70, 170, 100)}}, Classes{InPinot: 140, Repeated: 30}, "[overlap]"},
		"an overlap on a dedup table":  {Partition{Segments: []Segment{first, segment(1, 0, 100, 0)}, Rules: Rules{Dedup: true, Drops: true}}, Classes{NotKnown: 100}, "[rows_not_comparable]"},
		"a rewind":                     {Partition{Segments: []Segment{first, segment(1, 100, 20, 50), segment(2, 20, 60, 40)}}, Classes{InPinot: 40}, "[rewind]"},
		"a stream that has shrunk":     {Partition{Segments: []Segment{first}, Held: &offsets.Range{From: 0, To: 5}, StreamEnd: 5}, Classes{NotYetRead: 5}, "[rewind]"},
		"no server has a segment":      {Partition{Segments: []Segment{{Range: offsets.Range{From: 0, To: 9}, Rows: 9, Unserved: true}}}, Classes{MissingUnchecked: 9}, "[segments_unreachable]"},
		"no segment at all":            {Partition{Held: &offsets.Range{From: 5, To: 12}, StreamEnd: 12}, Classes{MissingRecoverable: 7}, "[partition_unread]"},
		"no segment of a paused table": {Partition{Held: &offsets.Range{From: 5, To: 12}, StreamEnd: 12, Paused: true}, Classes{NotYetRead: 7}, "[]"},
		"records that a table which splits them cannot decode": {Partition{Segments: []Segment{segment(0, 0, 100, 100)}, Held: all, Rules: Rules{Splits: true},
			Records: map[offsets.Range]int64{{From: 0, To: 100}: 100}, Undecodable: map[offsets.Range]Scatter{{From: 0, To: 100}: {Count: 90}}},
			Classes{DroppedOtherwise: 90, NotKnown: 10}, "[records_undecodable rows_not_comparable]"},
		"a consumer that still reads the earlier topic": {Partition{Segments: []Segment{{OfEarlierTopic: true}}, Held: all, StreamEnd: 1000, Open: &Sighting{Least: 50, Most: 50, Rows: []int64{50}}},
			Classes{NotYetRead: 1000}, "[topic_change_pending]"},
		"a new topic that starts in the earlier one's time": {Partition{Held: all, Segments: []Segment{
			{Range: first.Range, Rows: 100, OldestEvent: now, NewestEvent: now.Add(time.Hour), OfEarlierTopic: true},
			{Sequence: 1, Range: first.Range, Rows: 100, OldestEvent: now.Add(time.Minute)},
		}}, Classes{InPinot: 100}, "[topics_overlap topic_changed]"},

		"a consumer that reads on": {Partition{Segments: open, StreamEnd: 200, Open: &Sighting{Least: 120, Most: 160, Rows: []int64{25, 50}, AllHeard: true}},
			Classes{InPinot: 150, NotYetRead: 50}, "[]"},
		"replicas that differ": {Partition{Segments: open, Open: &Sighting{Least: 150, Most: 150, Rows: []int64{49, 50}, AllHeard: true}},
			Classes{InPinot: 150}, "[replicas_diverged]"},
		"a replica whose offset is not known": {Partition{Segments: open, Open: &Sighting{Least: 150, Most: 150, Rows: []int64{9, 50}}}, Classes{InPinot: 150}, "[]"},
		"a silent server":                     {Partition{Segments: open, StreamEnd: 200, Unheard: true}, Classes{InPinot: 100, NotKnown: 100}, "[consumer_unheard]"},
		"a consumer behind retention": {Partition{Segments: open, StreamEnd: 200, Held: &offsets.Range{From: 180, To: 200}},
			Classes{InPinot: 100, MissingExpired: 80, NotYetRead: 20}, "[expired_unread]"},
	} {
		result := Reconcile(c.Partition)
		var kinds []Kind
		for _, f := range result.Findings {
			kinds = append(kinds, f.Kind)
			if f.Kind.Explain().Summary == "" {
				t.Errorf("%s has no explanation", f.Kind)
			}
		}
		if result.Classes != c.want || fmt.Sprint(kinds) != c.findings {
			t.Errorf("%s:\nwant %+v %s\nhave %+v %v", name, c.want, c.findings, result.Classes, kinds)
		}
	}
}
