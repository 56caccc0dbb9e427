package observe

import (
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/pausenote"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// RereadEvery is how often a healthy table's config, pause status and ideal state are read.
const RereadEvery = 10 * time.Minute

// A Watch follows one table. It is not safe for concurrent use, so two looks at a table never overlap.
type Watch struct {
	// Thorough reads everything at every look. Otherwise a healthy table costs about one request.
	Thorough bool

	cluster *Cluster
	table   string
	history health.History

	config     pinot.TableConfig
	configRead time.Time
	ideal      pinot.View
	idealRead  time.Time
	pause      pinot.Pause
	calm       bool // the last look left no doubt
	suspicious bool
	segments   map[string]pinot.SegmentMetadata
	records    map[health.Probe]stream.Record
}

// A Look is an observation and the verdict on it.
type Look struct {
	health.Observation
	Verdict health.Table
	Gone    bool // the table does not exist
	// Gap is the failure of a read that the verdict can do without, but a repair cannot.
	Gap        error
	probeError error
	// StreamLatency is how long the reads that reach the stream took.
	StreamLatency time.Duration
}

// Watch starts following a table.
func (c *Cluster) Watch(table string) *Watch {
	return &Watch{cluster: c, table: table}
}

// Look observes the table and judges it. A failure is part of the verdict.
func (w *Watch) Look(ctx context.Context) *Look {
	sources := w.cluster.Sources()
	look := &Look{}
	if err := w.observe(ctx, sources, look); err != nil {
		w.calm, w.configRead = false, time.Time{}
		look = &Look{Observation: health.Observation{Time: time.Now(), Failure: reasonFor(err), Error: err.Error()}}
		look.Gone = errors.Is(err, errGone)
	}
	look.Verdict = w.history.Judge(&look.Observation, sources.Limits)
	return look
}

// lane makes a table that gave no doubt wait its turn at the request cap, up to the read of its consumers. What
// follows goes first: it may be a new fault's evidence, and reads that are far apart in time do not fit together.
func (w *Watch) lane(client *pinot.Client) *pinot.Client {
	if w.suspicious || w.Thorough {
		return client
	}
	return client.Routine()
}

// due reports whether something has been read too long ago. Each table has its own
// moment in the period, or all would read their ideal states together, as they did at the start.
func (w *Watch) due(read time.Time) bool {
	phase := time.Duration(crc32.ChecksumIEEE([]byte(w.table))) * time.Millisecond
	return !time.Now().Add(phase).Truncate(RereadEvery).Equal(read.Add(phase).Truncate(RereadEvery))
}

var errGone = errors.New("the table does not exist")

func reasonFor(err error) health.Reason {
	switch {
	case errors.Is(err, pinot.ErrUnreachable):
		return health.ControllerUnreachable
	case errors.Is(err, pinot.ErrDenied):
		return health.AccessDenied
	}
	return health.ReadFailed
}

func (w *Watch) observe(ctx context.Context, s Sources, l *Look) (err error) {
	if _, skipping := pausenote.OfSkip(w.config); skipping || w.Thorough || w.due(w.configRead) {
		if err := w.readConfig(ctx, w.lane(s.Pinot)); err != nil {
			return err
		}
	}
	l.Config = w.config
	if l.Consumers, err = w.lane(s.Pinot).Consumers(ctx, w.table); err != nil {
		return err
	}
	l.Time, l.StreamLatency = time.Now(), l.Consumers.Took

	inferred := !w.Thorough && w.calm && !w.due(w.idealRead) && w.inferIdealState(l.Consumers)
	if l.Ideal, l.Pause = w.ideal, w.pause; !inferred {
		if err := w.readIdealState(ctx, s.Pinot, l); err != nil || l.Pause.Disabled {
			return err
		}
	}
	if l.Config.Pauseless {
		if l.Committing, err = s.Pinot.CommittingSegments(ctx, w.table); err != nil {
			l.Gap = err
		}
	}
	w.readKafka(ctx, s, l)

	var doubts []int
	if !l.Pause.Active {
		doubts = w.history.Doubts(&l.Observation, s.Limits)
	}
	w.suspicious = len(doubts) > 0
	w.calm = !w.suspicious && !l.Pause.Active && len(l.Ideal.Newest) > 0
	if !w.suspicious && !w.Thorough {
		return nil
	}
	if inferred {
		if err := w.readIdealState(ctx, s.Pinot, l); err != nil || l.Pause.Disabled {
			return err
		}
	}
	return w.readDetails(ctx, s.Pinot, l, doubts, s.Limits)
}

func (w *Watch) readConfig(ctx context.Context, client *pinot.Client) (err error) {
	if w.config, err = client.TableConfig(ctx, w.table); errors.Is(err, pinot.ErrNotFound) {
		return errGone
	} else if err == nil {
		w.configRead = time.Now()
	}
	return err
}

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
	newest, copied := w.ideal.Newest, false
	for i, c := range consumers.List {
		segment := newest[c.Partition]
		peer := i > 0 && consumers.List[i-1].Partition == c.Partition
		if segment.Replicas[c.Server] != pinot.Consuming || c.Sequence < segment.Sequence || peer && c.Segment != segment.Name {
			return false
		}
		if c.Segment != segment.Name {
			if !copied { // earlier looks still hold the old map
				newest, copied = maps.Clone(newest), true
			}
			newest[c.Partition] = pinot.Segment{Name: c.Segment, Sequence: c.Sequence, Replicas: segment.Replicas}
		}
	}
	w.ideal.Newest = newest
	return true
}

func (w *Watch) readIdealState(ctx context.Context, client *pinot.Client, l *Look) (err error) {
	drained := func(p pinot.Pause) bool { return p.Active && len(p.Consuming) == 0 }
	if l.Pause, err = client.Pause(ctx, w.table); err != nil {
		return err
	}
	if !l.Pause.Disabled && (w.Thorough || !drained(l.Pause) || !drained(w.pause)) {
		if l.Ideal, err = client.IdealState(ctx, w.table); err != nil {
			return err
		}
	}
	// New partitions may be those of a new topic. By the old config, their ids would leave thousands missing in between.
	if len(l.Ideal.Newest) > len(w.ideal.Newest) && slices.Max(slices.Collect(maps.Keys(l.Ideal.Newest))) >= w.config.PartitionID(len(w.config.Streams), 0) {
		if err := w.readConfig(ctx, client); err != nil {
			return err
		}
		l.Config = w.config
	}
	w.ideal, w.pause, w.idealRead, w.calm = l.Ideal, l.Pause, time.Now(), false
	return nil
}

func (w *Watch) readDetails(ctx context.Context, client *pinot.Client, l *Look, doubts []int, limits health.Limits) (err error) {
	// A table that no server has taken up yet has no external view.
	if l.External, err = client.ExternalView(ctx, w.table); err != nil && !errors.Is(err, pinot.ErrNotFound) {
		return err
	}
	servers := map[string]bool{}
	sealed := false
	for id, segment := range l.Ideal.Newest {
		if w.Thorough || slices.Contains(doubts, id) {
			sealed = sealed || segment.Count(pinot.Online) == len(segment.Replicas)
			for server := range segment.Replicas {
				servers[server] = true
			}
		}
	}
	if l.Servers, err = w.cluster.serverStates(ctx, client, slices.Collect(maps.Keys(servers))); err != nil {
		l.Gap = err
	}
	if l.Jobs, err = client.Jobs(ctx, w.table); err != nil && !errors.Is(err, pinot.ErrNotFound) {
		l.Gap = err
	}
	if !w.Thorough {
		doubts = w.beyondDownServers(l.Observation, doubts, limits)
	}
	w.readSegments(ctx, client, l, w.Thorough, doubts)
	if sealed && !l.Pause.Active {
		if topics, err := client.PausedTopics(ctx, w.table); err == nil {
			l.PausedTopics = map[int]bool{}
			for _, index := range topics {
				l.PausedTopics[index] = true
			}
		}
	}
	return nil
}

// beyondDownServers leaves out the doubts that a server which is down accounts for.
// Otherwise its loss would cost a request for each of its partitions, of every table, at every poll.
func (w *Watch) beyondDownServers(o health.Observation, doubts []int, limits health.Limits) []int {
	o.Ideal.Newest = maps.Clone(o.Ideal.Newest)
	for id, segment := range o.Ideal.Newest {
		segment.Replicas = maps.Clone(segment.Replicas)
		maps.DeleteFunc(segment.Replicas, func(server string, state pinot.State) bool {
			return state == pinot.Consuming && o.Servers[server].Down
		})
		o.Ideal.Newest[id] = segment
	}
	left := w.history.Doubts(&o, limits)
	return slices.DeleteFunc(left, func(id int) bool { return !slices.Contains(doubts, id) })
}

// readSegments reads the metadata of the doubted partitions' segments afresh, and with all set, any other that is not yet known.
func (w *Watch) readSegments(ctx context.Context, client *pinot.Client, l *Look, all bool, doubts []int) {
	l.Segments = map[string]pinot.SegmentMetadata{}
	for id, newest := range l.Ideal.Newest {
		doubted := slices.Contains(doubts, id)
		for _, name := range append([]string{newest.Name}, l.Committing[id]...) {
			metadata, known := w.segments[name]
			// A drained pause leaves the newest segment sealed, with no doubt to say so.
			outdated := metadata.Status == pinot.InProgress && newest.Count(pinot.Online) > 0
			if doubted || all && (!known || outdated) {
				var err error
				if metadata, err = client.SegmentMetadata(ctx, w.table, name); err != nil {
					l.Gap = err
				}
				known = err == nil
			}
			if known {
				l.Segments[name] = metadata
			}
		}
	}
	w.segments = l.Segments
}

func (w *Watch) readKafka(ctx context.Context, s Sources, l *Look) {
	if s.Kafka == nil {
		return
	}
	started := time.Now()
	l.Topics = make([]health.Topic, len(l.Config.Streams))
	for i, config := range l.Config.Streams {
		if !config.IsKafka() {
			continue
		}
		var err error
		if l.Topics[i].Topic, err = s.Kafka.Topic(ctx, config.Brokers, config.Topic); err != nil {
			l.Topics[i].Error = err.Error()
		}
	}
	l.StreamLatency = max(l.StreamLatency, time.Since(started))
	w.readSegments(ctx, s.Pinot, l, true, nil)

	l.Records = map[health.Probe]stream.Record{}
	for _, probe := range w.history.Probes(&l.Observation, s.Limits) {
		record := w.records[probe]
		if !record.Found { // a record that is there stays there
			config := l.Config.StreamOf(probe.Partition)
			_, partition := l.Config.Locate(probe.Partition)
			var err error
			record, err = s.Kafka.NextRecord(ctx, stream.Position{
				Brokers: config.Brokers, Topic: config.Topic, Partition: partition, Offset: probe.Offset, ReadCommitted: config.ReadCommitted,
			})
			if err != nil {
				l.probeError = err
				break // the rest would fail as slowly
			}
		}
		l.Records[probe] = record
	}
	w.records = l.Records
}

// KafkaError says what went wrong, if anything, in reading Kafka.
func (l *Look) KafkaError() string {
	for _, topic := range l.Topics {
		if topic.Error != "" {
			return topic.Error
		}
	}
	if l.probeError != nil {
		return l.probeError.Error()
	}
	return ""
}
