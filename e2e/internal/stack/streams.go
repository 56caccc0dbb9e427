package stack

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

// AddTopic has the table also read a new topic with one partition, at the end of its list of streams.
func (t *Table) AddTopic(ctx context.Context, topic string) error {
	source := &Table{TableSpec: TableSpec{Name: topic, Partitions: 1}, cluster: t.cluster}
	if err := source.createTopic(ctx); err != nil {
		return err
	}
	settings := t.config().Ingestion.Stream.Maps[0]
	settings["stream.kafka.topic.name"] = topic
	err := t.editStreams(ctx, func(streams []map[string]string) []map[string]string { return append(streams, settings) })
	if err != nil {
		return err
	}
	return t.RunValidation(ctx)
}

// RemoveTopic takes a topic out of the table's list of streams.
func (t *Table) RemoveTopic(ctx context.Context, topic string) error {
	return t.editStreams(ctx, func(streams []map[string]string) []map[string]string {
		return slices.DeleteFunc(streams, func(settings map[string]string) bool { return settings["stream.kafka.topic.name"] == topic })
	})
}

// editStreams writes the config that the table was made with, but for its streams.
func (t *Table) editStreams(ctx context.Context, edit func([]map[string]string) []map[string]string) error {
	text, err := t.Config(ctx)
	var current tableConfig
	if err := errors.Join(err, json.Unmarshal([]byte(text), &current)); err != nil {
		return err
	}
	config := t.config()
	config.Ingestion.Stream.Maps = edit(current.Ingestion.Stream.Maps)
	body, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return t.call(ctx, http.MethodPut, "/tables/"+t.Name, string(body))
}

// ProduceTo sends n of the table's numbered records to the first partition of one of its topics.
func (t *Table) ProduceTo(ctx context.Context, topic string, n int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	records := t.nextRecords(0, n)
	for _, record := range records {
		record.Topic = topic
	}
	return t.cluster.Kafka.ProduceSync(ctx, records...).FirstErr()
}
