//go:build e2e

// Trycopy makes each Kafka call of freshness setup and of a backfill, with no Pinot. It prints the first that fails.
// The tests in e2e/kafkalogin run it, because they may not import the remediator.
//
//	trycopy CONFIG_FILE SOURCE_TOPIC BACKFILL_TOPIC
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/internal/sleep"
	"github.com/pinot-guard/pinot-guard/remediator/internal/topics"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// The config file names the brokers.
const brokers = "${BROKERS}"

func main() {
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func run(configFile, source, backfill string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	settings, err := config.Load(configFile)
	if err != nil {
		return err
	}
	clusters, err := settings.Kafka.StreamClusters()
	if err != nil {
		return err
	}
	pool := stream.NewPool(clusters)
	defer pool.Close()
	kafka := topics.Through(pool)

	if _, err := kafka.Describe(ctx, brokers, source); err != nil {
		return fmt.Errorf("describe the source: %w", err)
	}
	records, _, err := kafka.Read(ctx, stream.Position{Brokers: brokers, Topic: source}, 1, 1)
	if err != nil || len(records) != 1 {
		return errors.Join(errors.New("read the source"), err)
	}
	if err := kafka.Create(ctx, brokers, topics.Spec{Name: backfill, Partitions: 1, Replicas: 1}); err != nil {
		return fmt.Errorf("create: %w", err)
	}
	if err := kafka.CheckWriter(ctx, brokers, backfill); err != nil {
		return fmt.Errorf("check the writer: %w", err)
	}
	writer, err := kafka.Writer(ctx, brokers, backfill)
	if err != nil {
		return fmt.Errorf("open the writer: %w", err)
	}
	defer writer.Close()
	if err := writer.Write(ctx, []*kgo.Record{{Value: records[0].Value}}, func(offsets.Range) error { return nil }); err != nil {
		return fmt.Errorf("write: %w", err)
	}
	if err := awaitCopy(ctx, kafka, backfill); err != nil {
		return fmt.Errorf("read the copy: %w", err)
	}
	return nil
}

// Kafka writes a transaction's marker after it has confirmed the commit.
func awaitCopy(ctx context.Context, kafka topics.Kafka, backfill string) error {
	for sleep.For(ctx, 100*time.Millisecond) {
		const afterSpacer = 1
		copies, _, err := kafka.Read(ctx, stream.Position{Brokers: brokers, Topic: backfill, Offset: afterSpacer, ReadCommitted: true}, afterSpacer+1, 1)
		if err != nil || len(copies) == 1 {
			return err
		}
	}
	return ctx.Err()
}
