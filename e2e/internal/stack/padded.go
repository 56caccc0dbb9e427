package stack

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// PaddedBytes is about the size of a padded record.
const PaddedBytes = 1000

// paddedRecords have a field of random hex digits, which zstd halves and snappy does not shrink.
func (t *Table) paddedRecords(partition, n int) []*kgo.Record {
	records := t.nextRecords(partition, n)
	noise := make([]byte, PaddedBytes/2)
	for _, r := range records {
		_, _ = rand.Read(noise) // it never fails
		r.Value = fmt.Appendf(bytes.TrimSuffix(r.Value, []byte("}")), `, "padding": "%x"}`, noise)
	}
	return records
}

// ProduceZstd sends n padded records in small batches that are compressed with zstd.
func (t *Table) ProduceZstd(ctx context.Context, partition, n int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	options := append(t.cluster.kafkaOptions(), kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(100*PaddedBytes))
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(ctx, t.paddedRecords(partition, n)...).FirstErr()
}

// ProduceAborted sends n padded records in a transaction that is rolled back. The table is not to have them.
func (t *Table) ProduceAborted(ctx context.Context, partition, n int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lost = append(t.lost, [2]int{t.produced + 1, t.produced + n})
	return t.cluster.Transact(ctx, t.paddedRecords(partition, n), kgo.TryAbort)
}

// ConfigureTopic changes one setting of a topic.
func (c *Cluster) ConfigureTopic(ctx context.Context, topic, key, value string) error {
	replies, err := kadm.NewClient(c.Kafka).AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: key, Value: &value}}, topic)
	if err != nil {
		return err
	}
	return replies[0].Err
}
