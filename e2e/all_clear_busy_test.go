//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	busyTenant = "busy"
	// busyRate is the records a second in each partition. No key is replaced within a second, as Pinot may break such a tie either way.
	busyRate = 10
	hotKeys  = 5 * busyRate

	compactionTask = "UpsertCompactionTask"
	offlineTask    = "RealtimeToOfflineSegmentsTask"
)

// A busyKind is a kind of table, and the records that it gets.
type busyKind struct {
	spec stack.TableSpec
	// key numbers the key of the record at an offset, within its partition.
	key func(offset, flushRows int) int
	// merges means that the records of a key become one row. keepsOne means that only one of their amounts counts.
	merges, keepsOne bool
	// past is how far back the events go that the table has at its start.
	past time.Duration
}

func busyKinds() []busyKind {
	const (
		inOrder   = `{"ingestionConfig": {"streamIngestionConfig": {"enforceConsumptionInOrder": true}}}`
		pruned    = `{"routing": {"segmentPrunerTypes": ["partition"]}}`
		rolledUp  = `{"tableIndexConfig": {"aggregateMetrics": true, "noDictionaryColumns": ["amount"]}}`
		compacted = `{"upsertConfig": {"snapshot": "ENABLE"},
		  "task": {"taskTypeConfigsMap": {"` + compactionTask + `": {"bufferTimePeriod": "0d", "invalidRecordsThresholdPercent": "30"}}}}`
		movedHourly = `{"task": {"taskTypeConfigsMap": {"` + offlineTask + `": {"bucketTimePeriod": "1h", "bufferTimePeriod": "1h"}}}}`
	)
	return []busyKind{
		{spec: stack.TableSpec{Name: "plain"}, key: newKeys},
		{spec: stack.TableSpec{Name: "partitioned", Partitioned: true, Overlays: []string{pruned}}, key: fewKeys},
		{spec: stack.TableSpec{Name: "upsert", Upsert: "FULL", Overlays: []string{compacted}}, key: someLastingKeys, merges: true, keepsOne: true},
		{spec: stack.TableSpec{Name: "partial", Upsert: "PARTIAL", Overlays: []string{inOrder}}, key: fewKeys, merges: true},
		{spec: stack.TableSpec{Name: "dedup", Dedup: true, Overlays: []string{inOrder}}, key: someKeysTwice, merges: true, keepsOne: true},
		{spec: stack.TableSpec{Name: "rollup", Overlays: []string{rolledUp}}, key: someKeysTwice, merges: true},
		{spec: stack.TableSpec{Name: "hybrid", Overlays: []string{movedHourly}}, key: newKeys, past: 8 * time.Hour},
	}
}

func newKeys(offset, _ int) int { return offset }

func fewKeys(offset, _ int) int { return offset % hotKeys }

// someKeysTwice repeats the key of one record in five, within the same second.
func someKeysTwice(offset, _ int) int {
	if offset%5 == 4 {
		return offset - 1
	}
	return offset
}

// someLastingKeys gives two segments in five some keys that never come again, so that compaction rewrites them.
// It deletes the others, and the first is one of those.
func someLastingKeys(offset, flushRows int) int {
	const inARow = 20
	if (offset+flushRows)%(5*flushRows/2) < inARow {
		return hotKeys + offset
	}
	return offset % hotKeys
}

// A busyTable gets records all the time. Each key lies in the partition that Pinot's Modulo function gives.
type busyTable struct {
	*stack.Table
	kind busyKind

	// The feed owns these until it is stopped. They are the same for each partition.
	offset int
	keys   map[int]bool

	stop func() error
}

func startBusy(t *testing.T, kind busyKind, flushRows int) *busyTable {
	spec := kind.spec
	spec.Name = "busy_" + spec.Name
	spec.FlushRows = flushRows
	spec.Overlays = append(spec.Overlays, fmt.Sprintf(`{"tenants": {"broker": "DefaultTenant", "server": %q}}`, busyTenant))
	b := &busyTable{Table: newTable(t, spec), kind: kind, keys: map[int]bool{}}
	if kind.past > 0 {
		undoLater(t, got(b.AddOfflineHalf(t.Context()))(t))
		records := 3 * flushRows
		must(t, b.send(records, time.Now().Add(-kind.past), kind.past/time.Duration(records)))
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- b.feed(ctx) }()
	b.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() {
		if err := b.stop(); err != nil {
			t.Errorf("the feed of %s: %v", b.Name, err)
		}
	})
	return b
}

func (b *busyTable) feed(ctx context.Context) error {
	for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
		if err := b.send(busyRate, time.Now(), 0); err != nil {
			return err
		}
	}
	return nil
}

// send gives each partition n records. Two of one key and one time are equal, so that a rollup joins them.
func (b *busyTable) send(n int, first time.Time, apart time.Duration) error {
	var records []*kgo.Record
	for i := range n {
		number := b.kind.key(b.offset, b.FlushRows)
		b.keys[number] = true
		b.offset++
		event := first.Add(time.Duration(i) * apart)
		for partition := range b.Partitions {
			key := number*b.Partitions + partition
			value := fmt.Appendf(nil, `{"id": %d, "key": %[1]d, "amount": 1, "timestamp": %d}`, key, event.UnixMilli())
			records = append(records, &kgo.Record{Topic: b.Name, Partition: int32(partition), Value: value})
		}
	}
	// A send that was cancelled half-way would leave the counts in doubt.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return cluster.Kafka.ProduceSync(ctx, records...).FirstErr()
}

// answersRightly is for a table whose feed is stopped. The broker alternates between replicas, so several answers in a row must be right.
func (b *busyTable) answersRightly(ctx context.Context) error {
	records := b.offset * b.Partitions
	amount := records
	if b.kind.keepsOne {
		amount = len(b.keys) * b.Partitions
	}
	for range 4 * b.Replicas {
		answer, err := cluster.Query(ctx, "SELECT COUNT(*), SUM(amount) FROM "+b.Name)
		if err != nil {
			return err
		}
		rows, sum := int(answer[0][0]), int(answer[0][1])
		if isMerged := rows < records; sum != amount || isMerged != b.kind.merges {
			return fmt.Errorf("%s got %d records, whose amounts should come to %d; it answers with %d rows and %d", b.Name, records, amount, rows, sum)
		}
	}
	return nil
}
