package ledger

import (
	"context"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A scan or a search finds its gaps without Kafka, and waits no longer than this for it.
const scanKafkaTimeout = 5 * time.Second

// Scan looks for new gaps between segments, and returns all of the table's.
func (k *Keeper) Scan(ctx context.Context, table string) ([]journal.Gap, error) {
	err := k.scan(ctx, k.world.Clients().Pinot, table)
	return k.Ledger(table).Gaps, err
}

func (k *Keeper) scan(ctx context.Context, client *pinot.Client, table string) error {
	scanning := k.stateOf(table).scanning
	if err := scanning.Acquire(ctx, 1); err != nil {
		return err
	}
	defer scanning.Release(1)
	r := tableReader{world: k.world, client: client, table: table}
	ledger := k.Ledger(table)
	// The end is read first, so that no gap which the segments do not show yet has a copy below it.
	backfillEnd, endKnown := r.backfillEnd(ctx)
	segments, remade, err := r.segmentsSince(ctx, ledger.Seen)
	if err != nil {
		return err
	}
	if remade {
		if err := k.startAgain(ctx, table, segments); err != nil {
			return err
		}
		ledger.Seen = nil
	}
	seams := newSeams(ledger, segments)
	gaps, err := r.findGaps(ctx, seams, ledger.BackfillEnd)
	if err != nil {
		return err
	}
	// The history of every table, at the first start, would drown the channel.
	onlyLogged := ledger.Seen == nil && !k.world.optedIn(table)
	err = k.Update(ctx, table, func(l *journal.Ledger) error {
		if l.Seen == nil {
			l.Seen = map[int]journal.Mark{}
		}
		for partition, list := range segments {
			l.Seen[partition] = mark(list[len(list)-1])
		}
		if endKnown && !lacksSuccessor(segments) {
			l.BackfillEnd = backfillEnd
		}
		for _, gap := range gaps {
			gap.Unannounced = !onlyLogged
			for _, added := range addGap(l, gap) {
				if onlyLogged {
					k.world.logGap("A gap is older than the ledger", added)
				}
			}
		}
		for _, s := range seams {
			s.stopRereadGaps(l)
		}
		// Only a search can tell whether a hole or a drop is still there.
		k.world.Dropping(prune(l, func(g journal.Gap) bool { return g.Is(journal.KindHole) || g.Is(journal.KindDropped) }))
		return nil
	})
	if err != nil {
		return err
	}
	return k.Announce(ctx, table)
}

// startAgain drops what a ledger knows of an earlier table of the same name.
func (k *Keeper) startAgain(ctx context.Context, table string, segments map[int][]pinot.Segment) error {
	return k.note(ctx, table, func(l *journal.Ledger) {
		*l = journal.Ledger{LastID: l.LastID, Gaps: l.Gaps}
		dropped := takeOut(l, func(g journal.Gap) bool { return !acceptedIn(segments, g) })
		k.world.announceDropped(dropped, "The table has been made again.")
	})
}

func mark(s pinot.Segment) journal.Mark { return journal.Mark{Segment: s.Name, Sequence: s.Sequence} }

// segmentsSince lists each partition's segments from the one before its mark. remade means that the table has been made again since.
func (r tableReader) segmentsSince(ctx context.Context, seen map[int]journal.Mark) (_ map[int][]pinot.Segment, remade bool, err error) {
	segments, err := r.client.Segments(ctx, r.table, func(partition, sequence int) bool { return sequence >= seen[partition].Sequence-1 })
	if err != nil || !madeAgain(seen, segments) {
		return segments, false, err
	}
	segments, err = r.client.Segments(ctx, r.table, func(int, int) bool { return true })
	return segments, true, err
}

// findGaps also fills in where each seam's right segment starts. backfillEnd is that of the scan before.
func (r tableReader) findGaps(ctx context.Context, seams []seam, backfillEnd journal.Position) ([]journal.Gap, error) {
	read, err := r.readSeams(ctx, seams)
	if err != nil {
		return nil, err
	}
	var gaps []journal.Gap
	readConfig := sync.OnceValues(func() (pinot.TableConfig, error) { return r.client.TableConfig(ctx, r.table) })
	ids := map[string]string{}
	for i, s := range seams {
		seams[i].start = read[s.right.Name].Start
		between, found := seams[i].gap(read)
		if !found {
			continue
		}
		config, err := readConfig()
		if err != nil {
			return nil, err
		}
		source := config.StreamOf(s.partition)
		wanted := r.world.optedIn(r.table) && policy.Backfillable(config).Refusal == ""
		if _, asked := ids[source.Topic]; wanted && !asked {
			ids[source.Topic] = r.topicID(ctx, source)
		}
		gap := journal.Gap{Table: r.table, Partition: s.partition, Topic: source.Topic, TopicID: ids[source.Topic], Range: between, Found: time.Now(), State: journal.GapReported}
		gap.Before = mark(s.right)
		if !s.predatesLedger {
			gap.Checked = backfillEnd
		}
		if wanted && !s.predatesLedger {
			gap.State = journal.GapOpen
		}
		gaps = append(gaps, gap)
	}
	return gaps, nil
}

// readSeams reads the segments on both sides of the seams.
func (r tableReader) readSeams(ctx context.Context, seams []seam) (metadataByName, error) {
	var segments []pinot.Segment
	for _, s := range seams {
		segments = append(segments, s.left, s.right)
	}
	mostSingly := allSingly
	if len(seams) > 0 && seams[0].predatesLedger {
		mostSingly = noneSingly
	}
	read := metadataByName{}
	return read, r.readMetadata(ctx, read, segments, mostSingly)
}

// topicID is empty if Kafka does not say. The copier then asks again.
func (r tableReader) topicID(ctx context.Context, s pinot.Stream) string {
	kafka := r.world.Clients().Kafka
	if kafka == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	topic, _ := kafka.Describe(ctx, s.Brokers, s.Topic)
	return topic.ID
}

// backfillEnd reads where a table's backfill topic ends. Where that is not known, an earlier end serves: it only makes the copier read more.
func (r tableReader) backfillEnd(ctx context.Context) (_ journal.Position, known bool) {
	kafka := r.world.Clients().Kafka
	if kafka == nil || !r.world.optedIn(r.table) {
		return journal.Position{}, false
	}
	config, err := r.client.TableConfig(ctx, r.table)
	if err != nil {
		return journal.Position{}, false
	}
	backfill, objection := policy.BackfillStream(r.table, config, r.world.Settings().For(r.table))
	if objection.Refusal != "" {
		return journal.Position{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, scanKafkaTimeout)
	defer cancel()
	topic, err := topics.Read(ctx, kafka, backfill)
	return topic.End(), err == nil
}
