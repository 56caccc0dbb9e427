//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	pinotsJSON = "org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder"
	allDropped = "PinotAllRecordsDropped"
)

func dropCases() []badRecordCase {
	plain := stack.TableSpec{Stream: map[string]string{"stream.kafka.decoder.class.name": pinotsJSON}}
	avro := stack.TableSpec{Stream: map[string]string{
		"stream.kafka.decoder.class.name":  "org.apache.pinot.plugin.inputformat.avro.SimpleAvroMessageDecoder",
		"stream.kafka.decoder.prop.schema": stack.OldSchema,
	}}
	wrongType := stack.WithField(`"amount": "` + privateValue + `"`)
	const prefix, schema = "five-byte prefix", "compare the producer's"
	return []badRecordCase{
		{"bad_type_replayed", plain, func(o *onCall) {
			o.startsWith(nil)
			o.dropsAll(wrongType, "column amount")
			must(o, o.table.EditConfig(o.Context(), `"continueOnError":false`, `"continueOnError":true`))
			o.recovers("is read again", "The dropped records are back.")
		}},
		{"bad_json_replayed", plain, func(o *onCall) {
			o.startsWith(nil)
			o.commits(1)
			o.dropsAll(stack.Prefixed, prefix)
			o.runs("y\n", "pinot-remediator recover TABLE", 2, "Correct the table's decoder")
			o.runs("n\n", "pinot-remediator heal TABLE --partition=0", 2, "records became no row in what would be committed", "Nothing was changed.")
			o.readsPrefix()
			o.recovers("is read again", "The dropped records are back.")
		}},
		{"bad_avro_replayed", avro, func(o *onCall) {
			o.startsWith(stack.OldAvro)
			o.commits(1)
			o.dropsAll(stack.NewAvro, schema)
			o.readsNewSchema()
			o.recovers("is read again", "The dropped records are back.")
		}},
		{"bad_copy_json", plain, func(o *onCall) {
			o.startsWith(nil)
			o.dropsAll(stack.Prefixed, prefix)
			o.commitsAmidDrop()
			o.readsPrefix()
			o.runs("y\n", "pinot-remediator recover TABLE", 2, "is read again", "Healed by reset", "freshness setup")
			o.runs("", "pinot-remediator freshness setup TABLE --yes", 0, "is set up")
			o.recovers("The service is copying them.")
		}},
		{"bad_copy_avro", avro, func(o *onCall) {
			o.startsWith(stack.OldAvro)
			o.dropsAll(stack.NewAvro, schema)
			o.commitsAmidDrop()
			o.readsNewSchema()
			o.runs("", "pinot-remediator freshness setup TABLE --yes", 0, "is set up")
			o.recovers("is read again", "The service is copying them.")
		}},
		{"bad_copy_beside_rows", avro, func(o *onCall) {
			o.startsWith(stack.OldAvro)
			o.dropsAll(stack.NewAvro, schema)
			o.readsNewSchema()
			o.runs("", "pinot-remediator freshness setup TABLE --yes", 0, "is set up")
			o.recovers("is committed and then backfilled", "The service is copying them.")
		}},
		{"blind_avro", avro, func(o *onCall) {
			o.startsWith(stack.OldAvro)
			o.table.SetFormat(stack.NewAvro)
			struck := time.Now()
			stop := feed(o, o.table, 5)
			o.isTold(allDropped, struck, 3*time.Minute, "Failed to decode StreamMessage")
			o.runs("", "pinot-exporter check TABLE", 2, "DROPPING_RECORDS", "!HEALTHY")
			stop()
			o.serverLogHas("Failed to decode StreamMessage")
			o.readsNewSchema()
			o.commitsNothingAndReplays()
		}},
		{"bad_json_partly", plain, func(o *onCall) {
			o.startsWith(nil)
			o.dropsSome(stack.OneIn(10, stack.Prefixed, nil), prefix)
			o.readsPrefix()
			o.recovers("is read again", "The dropped records are back.")
		}},
		{"bad_copy_avro_partly", avro, func(o *onCall) {
			o.startsWith(stack.OldAvro)
			o.dropsSome(stack.OneIn(10, stack.NewAvro, stack.OldAvro), schema)
			o.commits(1)
			o.readsNewSchema()
			o.runs("", "pinot-remediator freshness setup TABLE --yes", 0, "is set up")
			rows := got(o.table.Rows(o.Context()))(o)
			o.runs("", "pinot-remediator recover TABLE --yes", 2, "cannot be told from the good records", "!copying")
			o.runs("", "pinot-remediator freshness backfill TABLE 1 --yes", 1, "cannot be told from the good records")
			must(o, same("rows", got(o.table.Rows(o.Context()))(o), rows))
		}},
		{"bad_filter_falls", stack.TableSpec{KeepOneIn: 2, FlushRows: 1000}, func(o *onCall) {
			must(o, o.table.Produce(o.Context(), 0, 2400))
			awaitSequence(o, o.table, 1)
			o.table.SetFormat(stack.Prefixed)
			struck := time.Now()
			feed(o, o.table, 5)
			o.isTold("PinotRowsDropped", struck, 11*time.Minute, "fewer rows than is usual")
		}},
	}
}

func (o *onCall) startsWith(format stack.Format) {
	o.table.SetFormat(format)
	produced(o, o.table, 300)
	awaitHealthy(o, o.guard, o.table)
}

func (o *onCall) commits(sequence int) {
	must(o, o.table.Post(o.Context(), "forceCommit"))
	awaitSequence(o, o.table, sequence)
	must(o, o.table.AwaitConsuming(o.Context()))
}

// dropsAll leaves the producer running.
func (o *onCall) dropsAll(format stack.Format, why string) {
	o.table.SetFormat(format)
	struck := time.Now()
	o.stopFeeding = feed(o, o.table, 5)
	o.isTold(allDropped, struck, 3*time.Minute, why, "Search the log of Server_")
	o.runs("", "pinot-exporter check TABLE --kafka.enabled --window=4s", 2, "DROPPING_RECORDS", why, "!HEALTHY")
	must(o, o.guard.AwaitSeries(o.Context(), `pinot_remediator_dropped_expiry_timestamp_seconds{table=%q} > time()`, o.table.Name))
	o.runs("", "pinot-remediator freshness gaps TABLE", 0, " 300-", "They became no row", "Kafka may delete the first of them in")
	sent(o, o.guard, o.table)
}

func (o *onCall) dropsSome(format stack.Format, why string) {
	o.table.SetFormat(format)
	struck := time.Now()
	stop := feed(o, o.table, 10)
	o.isTold("PinotRowsDropped", struck, 6*time.Minute, why)
	neverFired(o, o.guard, allDropped, o.table.Name)
	stop()
}

// commitsAmidDrop leaves a segment that ends in dropped records, one that has only such, and a consuming one.
func (o *onCall) commitsAmidDrop() {
	for sequence := 1; sequence <= 2; sequence++ {
		o.commits(sequence)
		time.Sleep(5 * time.Second) // for the producer
	}
}

func (o *onCall) readsPrefix() {
	must(o, o.table.EditConfig(o.Context(), pinotsJSON, "PrefixedDecoder"))
}

func (o *onCall) readsNewSchema() {
	must(o, o.table.EditConfig(o.Context(), strings.Trim(strconv.Quote(stack.AvroNote), `"`), ""))
}

func (o *onCall) recovers(wants ...string) {
	o.runs("y\ny\n", "pinot-remediator recover TABLE", 0, wants...)
	o.stopFeeding()
	o.hasEveryRecord()
	eventually(o, func() error {
		out, err := o.guard.Command(o.Context(), "pinot-exporter", "audit", "--deep", "--kafka.enabled", o.table.Name, "--pinot.controller-url="+cluster.ControllerURL).CombinedOutput()
		if err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	})
	o.runs("", "pinot-remediator recover TABLE", 0, "No dropped records are known")
}

// commitsNothingAndReplays is the runbook's way without Kafka access.
func (o *onCall) commitsNothingAndReplays() {
	o.runs("n\n", "pinot-remediator heal TABLE --partition=0", 2, "records became no row in what would be committed")
	o.runs("", "pinot-remediator heal TABLE --partition=0 --remedy=reset --yes", 0, "Healed by reset")
	o.hasEveryRecord()
}

func (o *onCall) serverLogHas(words string) {
	if !strings.Contains(cluster.Servers[0].Log(20_000), words) {
		o.Errorf("the server's log lacks %q", words)
	}
}

func harmlessCases() []badRecordCase {
	tombstones := func(ctx context.Context, table *stack.Table) error { return table.ProduceTombstones(ctx, 0, 20) }
	transactions := func(end kgo.TransactionEndTry) func(context.Context, *stack.Table) error {
		return func(ctx context.Context, table *stack.Table) error { return table.ProduceTransaction(ctx, 0, 2, end) }
	}
	plain := func(ctx context.Context, table *stack.Table) error { return table.Produce(ctx, 0, 20) }
	readCommitted := map[string]string{"stream.kafka.isolation.level": "read_committed"}
	compacts := map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("5000"), "min.cleanable.dirty.ratio": new("0.01")}
	return []badRecordCase{
		{"bad_tombstones", stack.TableSpec{}, staysQuiet(tombstones)},
		{"blind_tombstones", stack.TableSpec{Upsert: "FULL"}, staysQuiet(tombstones)},
		{"bad_markers", stack.TableSpec{}, staysQuiet(transactions(kgo.TryCommit))},
		{"blind_markers", stack.TableSpec{}, staysQuiet(transactions(kgo.TryCommit))},
		{"bad_aborted", stack.TableSpec{Stream: readCommitted}, staysQuiet(transactions(kgo.TryAbort))},
		{"bad_compacted", stack.TableSpec{Topic: compacts, Upsert: "FULL"}, staysQuiet(func(ctx context.Context, table *stack.Table) error {
			return errors.Join(plain(ctx, table), tombstones(ctx, table))
		})},
		{"bad_steady_filter", stack.TableSpec{KeepOneIn: 10, FlushRows: 100}, staysQuiet(plain)},
		{"bad_stray", stack.TableSpec{}, func(o *onCall) {
			produced(o, o.table, 300)
			awaitHealthy(o, o.guard, o.table)
			must(o, o.table.ProduceUnreadable(o.Context(), 0, 1))
			time.Sleep(quietForBadRecords)
			neverFired(o, o.guard, "Pinot.*", o.table.Name)
		}},
	}
}

const quietForBadRecords = 6 * time.Minute

// Without Kafka access, markers and tombstones may raise a warning.
func staysQuiet(produce func(context.Context, *stack.Table) error) func(*onCall) {
	return func(o *onCall) {
		must(o, o.table.Produce(o.Context(), 0, 300))
		for began := time.Now(); time.Since(began) < quietForBadRecords; time.Sleep(2 * time.Second) {
			must(o, produce(o.Context(), o.table))
		}
		alerts := "Pinot.*"
		if strings.HasPrefix(o.table.Name, "blind_") {
			alerts = allDropped + "|PinotPartitionDown"
		}
		neverFired(o, o.guard, alerts, o.table.Name)
		sent(o, o.guard, o.table)
	}
}
