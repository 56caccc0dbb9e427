package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Keys is the number of distinct primary keys in each partition.
const Keys = 10

// Produce sends n uniquely numbered records to a partition.
func (t *Table) Produce(ctx context.Context, partition, n int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A send that was cancelled half-way would leave the count in doubt.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if t.Kinesis {
		return t.putRecords(ctx, t.nextRecords(partition, n))
	}
	return t.cluster.Kafka.ProduceSync(ctx, t.nextRecords(partition, n)...).FirstErr()
}

// ProduceUnreadable sends n records that are not JSON. They have no numbers.
func (t *Table) ProduceUnreadable(ctx context.Context, partition, n int) error {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: t.Name, Partition: int32(partition), Value: []byte("<order/>")}
	}
	return t.cluster.Kafka.ProduceSync(ctx, records...).FirstErr()
}

// ProduceText sends one record as it is written. It has no number.
func (t *Table) ProduceText(ctx context.Context, partition int, text string) error {
	return t.cluster.Kafka.ProduceSync(ctx, &kgo.Record{Topic: t.Name, Partition: int32(partition), Value: []byte(text)}).FirstErr()
}

// ProduceTransaction sends them in one transaction.
func (t *Table) ProduceTransaction(ctx context.Context, partition, n int, end kgo.TransactionEndTry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.cluster.Transact(ctx, t.nextRecords(partition, n), end)
}

func (t *Table) nextRecords(partition, n int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		t.produced++
		key := partition*Keys + t.produced%Keys
		t.latest[key] = t.produced
		written := time.Now().Add(-t.RecordAge)
		var more string
		if !t.NoEventTime {
			more = fmt.Sprintf(`, "timestamp": %d`, written.UnixMilli())
		}
		if t.Unnest {
			more += `, "items": [{"n": 1}, {"n": 2}, {"n": 3}]`
		}
		value := fmt.Appendf(nil, `{"id": %d, "key": %d, "amount": 1%s}`, t.produced, key, more)
		if t.format != nil {
			value = t.format(t.produced, value)
		}
		records[i] = &kgo.Record{Topic: t.Name, Partition: int32(partition), Value: value, Timestamp: written}
		if _, mayCompact := t.Topic["cleanup.policy"]; mayCompact {
			records[i].Key = fmt.Append(nil, key)
		}
	}
	return records
}

// Feed sends that many records a second to each partition, for an hour at most.
// The function that it returns stops it and reports any failure.
func (t *Table) Feed(ctx context.Context, perSecond int) (stop func() error) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		for tick := time.Tick(time.Second); ctx.Err() == nil && err == nil; <-tick {
			for partition := 0; partition < t.Partitions && err == nil; partition++ {
				err = t.Produce(ctx, partition, perSecond)
			}
		}
	}()
	return func() error {
		cancel()
		<-done
		return err
	}
}

// Produced is the number of records sent so far.
func (t *Table) Produced() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.produced
}

// Ask runs SQL on the broker and returns its whole reply.
func (c *Cluster) Ask(ctx context.Context, sql string) ([]byte, error) {
	return Call(ctx, http.MethodPost, c.BrokerURL+"/query/sql", fmt.Sprintf(`{"sql": %q}`, sql), "Authorization", adminLogin)
}

// Query runs SQL on the broker and returns its rows.
func (c *Cluster) Query(ctx context.Context, sql string) ([][]float64, error) {
	reply, err := c.Ask(ctx, sql)
	if err != nil {
		return nil, err
	}
	var result struct {
		Exceptions  []json.RawMessage
		ResultTable struct{ Rows [][]float64 }
	}
	if err := json.Unmarshal(reply, &result); err != nil || len(result.Exceptions) > 0 || len(result.ResultTable.Rows) == 0 {
		return nil, fmt.Errorf("%s: %.400s", sql, reply)
	}
	return result.ResultTable.Rows, nil
}

// Rows counts the table's rows.
func (t *Table) Rows(ctx context.Context) (int, error) {
	rows, err := t.cluster.Query(ctx, "SELECT COUNT(*) FROM "+t.Name)
	if err != nil {
		return 0, err
	}
	return int(rows[0][0]), nil
}

// Lose says that the table is not to have the records with the numbers from first to last.
func (t *Table) Lose(first, last int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lost = append(t.lost, [2]int{first, last})
}

// expected returns how many records the table should have, and the sum of their numbers.
func (t *Table) expected() (count, sum float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	step := max(t.KeepOneIn, 1)
	for id := step; id <= t.produced; id += step {
		if !slices.ContainsFunc(t.lost, func(run [2]int) bool { return run[0] <= id && id <= run[1] }) {
			count++
			sum += float64(id)
		}
	}
	return count, sum
}

// AwaitExactlyOnce waits until Pinot holds each record produced and not lost, and no other. The broker
// alternates between replicas, so several answers in a row must agree.
func (t *Table) AwaitExactlyOnce(ctx context.Context) error {
	return Await(ctx, 3*time.Minute, func() error {
		for range 2 * t.Replicas {
			rows, err := t.cluster.Query(ctx, "SELECT COUNT(*), DISTINCTCOUNT(id), SUM(id) FROM "+t.Name+" OPTION(skipUpsert=true)")
			if err != nil {
				return err
			}
			count, sum := t.expected()
			if got := rows[0]; got[0] != count || got[1] != count || got[2] != sum {
				return fmt.Errorf("%s: want %v records whose ids add up to %v; Pinot has %v rows with %v distinct ids, which add up to %v", t.Name, count, sum, got[0], got[1], got[2])
			}
			if err := t.checkKeys(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

// checkKeys looks, on an upsert table, for each key's latest record and no other. With partial upsert, each record has added 1.
func (t *Table) checkKeys(ctx context.Context) error {
	if t.Upsert == "" {
		return nil
	}
	rows, err := t.cluster.Query(ctx, `SELECT "key", id, amount FROM `+t.Name+" LIMIT 10000")
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && len(rows) != len(t.latest) {
		return fmt.Errorf("%s: %d rows for %d keys", t.Name, len(rows), len(t.latest))
	}
	total := 0
	for _, row := range rows {
		total += int(row[2])
		if want := t.latest[int(row[0])]; int(row[1]) != want {
			return fmt.Errorf("%s: key %v has record %v, not %d", t.Name, row[0], row[1], want)
		}
	}
	if err == nil && t.Upsert == "PARTIAL" && total != t.produced {
		return fmt.Errorf("%s: the amounts add up to %d, not %d", t.Name, total, t.produced)
	}
	return err
}
