package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A death is one consumer's end. After a reset, the server's next consumer has another time of its last row.
type death struct {
	server  string
	offset  pinot.Offset
	lastRow time.Time
}

// An inquest has what is known of the deaths in one segment.
type inquest map[death]*finding

type finding struct {
	consumer  pinot.Consumer
	exception pinot.Exception
	readsLeft int
}

func (w *Watch) inquestOf(segment string) inquest {
	if w.inquests == nil {
		w.inquests = map[string]inquest{}
	}
	if w.inquests[segment] == nil {
		w.inquests[segment] = inquest{}
	}
	return w.inquests[segment]
}

// inquire reads why a partition's consumers have died, and marks the partition if a record has killed them.
func (r *Reading) inquire(ctx context.Context, p *health.Partition, segment string, known inquest) {
	var deaths []*finding
	for _, replica := range p.Replicas {
		consumer := consumerOf(replica, segment)
		if replica.Cause != health.ConsumerDead || consumer.Segment != segment {
			continue
		}
		found := known.of(consumer)
		if isExplained := firstWithException(deaths).exception.Blame() != pinot.BlameUnknown; !isExplained {
			found.update(ctx, r)
		}
		deaths = append(deaths, found)
	}
	witness := firstWithException(deaths)
	p.Clue = health.Clue{Exception: witness.exception}
	if isBad, isOnlySuspected := known.blamesRecord(witness); isBad {
		p.Cause = health.BadRecord
		p.Also = ""
		p.Evidence = r.whereRecordLies(witness.consumer, isOnlySuspected)
	}
}

func (i inquest) of(consumer pinot.Consumer) *finding {
	d := death{server: consumer.Server, offset: consumer.Offset, lastRow: consumer.LastRow}
	if i[d] == nil {
		i[d] = &finding{consumer: consumer, readsLeft: mostExceptionReads}
	}
	return i[d]
}

func firstWithException(deaths []*finding) finding {
	for _, found := range deaths {
		if (health.Clue{Exception: found.exception}).HasException() {
			return *found
		}
	}
	return finding{}
}

// blamesRecord goes by the exception. If that blames nothing, the same one twice at the same offset makes a record suspect.
func (i inquest) blamesRecord(witness finding) (isBad, isOnlySuspected bool) {
	if blame := witness.exception.Blame(); blame != pinot.BlameUnknown || witness == (finding{}) {
		return blame == pinot.BlameRecord, false
	}
	alike := 0
	for _, found := range i {
		if found.consumer.Offset == witness.consumer.Offset && found.exception.IsLike(witness.exception) {
			alike++
		}
	}
	return alike > 1, true
}

func (f *finding) update(ctx context.Context, r *Reading) {
	switch {
	case f.readsLeft > 0 && r.takeRead():
		f.read(ctx, r)
	case r.watch.Thorough: // a person may have changed the config since
		var err error
		f.exception, err = r.Pinot.WithPassage(ctx, r.watch.table, f.exception)
		r.noteFailure(err)
	}
}

// read is tried again after a failure. The route is optional, and a search of the log stands in for it.
func (f *finding) read(ctx context.Context, r *Reading) {
	exception, err := r.Pinot.ExceptionOf(ctx, r.watch.table, f.consumer)
	f.readsLeft--
	if err == nil {
		f.readsLeft = 0
	}
	if exception != (pinot.Exception{}) {
		f.exception = exception
	}
}

// A build takes the whole segment, so its exception does not say which row it was.
func (r *Reading) whereRecordLies(consumer pinot.Consumer, isRepeated bool) string {
	place := consumer.Segment
	start, hasStart := r.Look.Segments[consumer.Segment].Start.Number()
	end, hasEnd := consumer.Offset.Number()
	if hasStart && hasEnd {
		place = fmt.Sprintf("offsets %d to %d, in %s", start, end-1, consumer.Segment)
	}
	if isRepeated {
		return "the same failure has come twice at the same offset, so a record is suspected among " + place
	}
	return "the record lies among " + place
}

func consumerOf(r health.Replica, segment string) pinot.Consumer {
	if r.Consumer != nil {
		return *r.Consumer
	}
	return pinot.Consumer{Segment: segment, Server: r.Server}
}

// isStillRead keeps a segment's inquest through a reset, in which the partition looks well.
func isStillRead(t health.Table, segment string) bool {
	return slices.ContainsFunc(t.Partitions, func(p health.Partition) bool {
		readsIt := func(r health.Replica) bool { return r.Consumer != nil && r.Consumer.Segment == segment }
		return p.Segment == segment || slices.ContainsFunc(p.Replicas, readsIt)
	})
}
