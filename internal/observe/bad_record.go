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
	var witness pinot.Consumer
	for _, replica := range p.Replicas {
		consumer := consumerOf(replica, segment)
		if replica.Cause != health.ConsumerDead || consumer.Segment != segment {
			continue
		}
		d := death{server: consumer.Server, offset: consumer.Offset, lastRow: consumer.LastRow}
		if known[d] == nil {
			known[d] = &finding{readsLeft: mostExceptionReads}
		}
		isExplained := p.Clue.Exception.Blame() != pinot.BlameUnknown
		if known[d].readsLeft > 0 && !isExplained && r.takeRead() {
			known[d].read(ctx, r, consumer)
		} else if r.watch.Thorough && !isExplained { // a person may have changed the config since
			var err error
			known[d].exception, err = r.Pinot.WithPassage(ctx, r.watch.table, known[d].exception)
			r.noteFailure(err)
		}
		if found := (health.Clue{Exception: known[d].exception}); found.HasException() && !p.Clue.HasException() {
			p.Clue = found
			witness = consumer
		}
	}
	exception := p.Clue.Exception
	isRepeated := p.Clue.HasException() && exception.Blame() == pinot.BlameUnknown && known.count(exception, witness.Offset) > 1
	if exception.Blame() == pinot.BlameRecord || isRepeated {
		p.Cause = health.BadRecord
		p.Also = ""
		p.Evidence = r.whereRecordLies(witness, isRepeated)
	}
}

// read is tried again after a failure. The route is optional, and a search of the log stands in for it.
func (f *finding) read(ctx context.Context, r *Reading, consumer pinot.Consumer) {
	exception, err := r.Pinot.ExceptionOf(ctx, r.watch.table, consumer)
	f.readsLeft--
	if err == nil {
		f.readsLeft = 0
	}
	if exception != (pinot.Exception{}) {
		f.exception = exception
	}
}

func (i inquest) count(exception pinot.Exception, offset pinot.Offset) (deaths int) {
	for d, found := range i {
		if d.offset == offset && found.exception.IsLike(exception) {
			deaths++
		}
	}
	return deaths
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
