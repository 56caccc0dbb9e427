package observe

import (
	"context"
	"maps"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// inferIdealState brings the last ideal state up to date without reading it, which it can if exactly the
// replicas that consumed then consume now. Any pause, failure or move shows as a difference.
func (w *Watch) inferIdealState(consumers pinot.Consumers) bool {
	expected := 0
	for _, segment := range w.ideal.Newest {
		expected += segment.Count(pinot.Consuming)
	}
	if len(consumers.List) != expected {
		return false
	}
	newest := w.ideal.Newest
	copied := false
	for i, c := range consumers.List {
		segment := newest[c.Partition]
		hasPeer := i > 0 && consumers.List[i-1].Partition == c.Partition
		differsFromPeer := hasPeer && c.Segment != segment.Name
		unexpected := segment.Replicas[c.Server] != pinot.Consuming || c.Sequence < segment.Sequence
		if unexpected || differsFromPeer {
			return false
		}
		if c.Segment == segment.Name {
			continue
		}
		if !copied { // earlier looks still hold the old map
			newest = maps.Clone(newest)
			copied = true
		}
		newest[c.Partition] = pinot.Segment{Name: c.Segment, Sequence: c.Sequence, Replicas: segment.Replicas}
	}
	w.ideal.Newest = newest
	return true
}

func (w *Watch) readIdealState(ctx context.Context, client *pinot.Client, l *Look) (err error) {
	if l.Pause, err = client.Pause(ctx, w.table); err != nil {
		return err
	}
	unchanged := !w.Thorough && drained(l.Pause) && drained(w.pause)
	if !l.Pause.Disabled && !unchanged {
		if l.Ideal, err = client.IdealState(ctx, w.table); err != nil {
			return err
		}
	}
	if w.hasNewTopic(l.Ideal) {
		if err := w.readConfig(ctx, client); err != nil {
			return err
		}
		l.Config = w.config
	}
	w.ideal = l.Ideal
	w.pause = l.Pause
	w.idealRead = time.Now()
	w.calm = false
	return nil
}

func drained(pause pinot.Pause) bool { return pause.Active && len(pause.Consuming) == 0 }

// hasNewTopic reports whether there are new partitions of a topic that the last config did not have.
// By that config, their ids would leave thousands missing in between.
func (w *Watch) hasNewTopic(ideal pinot.View) bool {
	if len(ideal.Newest) <= len(w.ideal.Newest) {
		return false
	}
	firstUnknownID := w.config.PartitionID(len(w.config.Streams), 0)
	for id := range ideal.Newest {
		if id >= firstUnknownID {
			return true
		}
	}
	return false
}
