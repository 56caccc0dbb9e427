package stack

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Format turns a record's JSON into what the producer sends. It gets the record's number too.
type Format func(number int, plain []byte) []byte

// SetFormat is for the records that are produced from now on. nil is plain JSON.
func (t *Table) SetFormat(format Format) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.format = format
}

// WithField adds a field, in JSON, which outranks one of the same name.
func WithField(field string) Format {
	return func(_ int, plain []byte) []byte {
		return slices.Concat(bytes.TrimSuffix(plain, []byte("}")), []byte(", "+field+"}"))
	}
}

// Prefixed is JSON as a schema registry's serializer writes it.
func Prefixed(_ int, plain []byte) []byte { return append([]byte{0, 0, 0, 0, 7}, plain...) }

// OneIn gives one record in so many the first format, and the others the second, which may be nil.
func OneIn(n int, odd, usual Format) Format {
	return func(number int, plain []byte) []byte {
		switch {
		case number%n == 0:
			return odd(number, plain)
		case usual != nil:
			return usual(number, plain)
		}
		return plain
	}
}

// The two Avro schemas. The old one ends with one more field, so its reader fails on a new record, and the new one's reads both.
const (
	avroFields = `{"type":"record","name":"order","fields":[{"name":"id","type":"long"},{"name":"key","type":"long"},` +
		`{"name":"amount","type":"long"},{"name":"timestamp","type":"long"}`
	AvroNote  = `,{"name":"note","type":"string"}`
	OldSchema = avroFields + AvroNote + "]}"
)

// NewAvro writes the four numbers, which Avro encodes as Go's varints are.
func NewAvro(_ int, plain []byte) (record []byte) {
	var order struct{ ID, Key, Amount, Timestamp int64 }
	_ = json.Unmarshal(plain, &order) // it is our own
	for _, field := range []int64{order.ID, order.Key, order.Amount, order.Timestamp} {
		record = binary.AppendVarint(record, field)
	}
	return record
}

// OldAvro adds an empty note.
func OldAvro(number int, plain []byte) []byte { return append(NewAvro(number, plain), 0) }

// ProduceTombstones sends n records that have no value. They have no numbers.
func (t *Table) ProduceTombstones(ctx context.Context, partition, n int) error {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: t.Name, Partition: int32(partition), Key: []byte("gone")}
	}
	return t.cluster.Kafka.ProduceSync(ctx, records...).FirstErr()
}

// FillDisk has every server find no space when it packs a segment that it has built.
func (t *Table) FillDisk(segment string) (err error) {
	for _, s := range t.cluster.Servers {
		archive := filepath.Join(s.dir, "data", t.Name+"_REALTIME", segment+".tar.compressed")
		err = errors.Join(err, os.MkdirAll(filepath.Dir(archive), 0o755), os.Symlink("/dev/full", archive))
	}
	return err
}
