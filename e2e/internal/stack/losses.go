package stack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// NameNewTopic makes a topic with that many of the table's numbered records, and has the config name it in place of the table's own.
func (t *Table) NameNewTopic(ctx context.Context, topic string, records int) error {
	source := &Table{TableSpec: TableSpec{Name: topic, Partitions: 1}, cluster: t.cluster}
	if err := source.createTopic(ctx); err != nil {
		return err
	}
	if err := t.ProduceTo(ctx, topic, records); err != nil {
		return err
	}
	const setting = `"stream.kafka.topic.name":%q`
	return t.EditConfig(ctx, fmt.Sprintf(setting, t.Name), fmt.Sprintf(setting, topic))
}

// HideDeepStoreCopy takes a finished segment's file out of the deep store.
func (t *Table) HideDeepStoreCopy(segment string) (Undo, error) {
	path := filepath.Join(t.cluster.deepStore(), t.Name, segment)
	aside := filepath.Join(t.cluster.dir, segment+".hidden")
	return func() error { return os.Rename(aside, path) }, os.Rename(path, aside)
}

// UploadDeleted uploads the copy that Pinot keeps of a deleted segment.
func (t *Table) UploadDeleted(ctx context.Context, segment string) error {
	var kept []byte
	pattern := filepath.Join(t.cluster.deepStore(), "Deleted_Segments", t.Name, segment+"*")
	if err := Await(ctx, time.Minute, func() error {
		files, err := filepath.Glob(pattern)
		if err != nil || len(files) == 0 {
			return errors.Join(err, fmt.Errorf("no file is %s", pattern))
		}
		kept, err = os.ReadFile(files[0])
		return err
	}); err != nil {
		return err
	}
	return t.postFile(ctx, "/v2/segments?tableType=REALTIME&tableName="+t.Name, segment, kept)
}

// MakeHybrid adds an offline table, and the config of the task that would fill it. That has no schedule, so LoadOffline stands in for it.
// The Undo drops the offline table.
func (t *Table) MakeHybrid(ctx context.Context) (Undo, error) {
	const (
		task    = `{"task": {"taskTypeConfigsMap": {"RealtimeToOfflineSegmentsTask": {"bufferTimePeriod": "1d"}}},`
		offline = `{"tableName": %q, "tableType": "OFFLINE", "tenants": {}, "metadata": {}, "tableIndexConfig": {},
		  "segmentsConfig": {"timeColumnName": "timestamp", "replication": "1"},
		  "ingestionConfig": {"batchIngestionConfig": {"segmentIngestionType": "APPEND", "segmentIngestionFrequency": "DAILY"}}}`
	)
	config, err := t.Config(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.call(ctx, http.MethodPut, "/tables/"+t.Name+"?validationTypesToSkip=TASK", strings.Replace(config, "{", task, 1)); err != nil {
		return nil, err
	}
	undo := func() error {
		return t.call(context.WithoutCancel(ctx), http.MethodDelete, "/tables/"+t.Name+"?type=offline", "")
	}
	return undo, t.call(ctx, http.MethodPost, "/tables", fmt.Sprintf(offline, t.Name))
}

// LoadOffline has the controller make one segment of the offline table out of some JSON records.
func (t *Table) LoadOffline(ctx context.Context, records []string) error {
	query := url.Values{"tableNameWithType": {t.Name + "_OFFLINE"}, "batchConfigMapStr": {`{"inputFormat":"json"}`}}
	return t.postFile(ctx, "/ingestFromFile?"+query.Encode(), "records.json", []byte(strings.Join(records, "\n")))
}

// UploadRecord adds a segment that belongs to no partition. The controller builds segments only for an offline table, so it makes one for a moment.
func (t *Table) UploadRecord(ctx context.Context, record string) error {
	dropOffline, err := t.MakeHybrid(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(t.LoadOffline(ctx, []string{record}), dropOffline()); err != nil {
		return err
	}
	return t.UploadDeleted(ctx, t.Name+"_")
}

func (t *Table) postFile(ctx context.Context, path, name string, content []byte) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", name)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, form.Close()); err != nil {
		return err
	}
	_, err = Call(ctx, http.MethodPost, t.cluster.ControllerURL+path, body.String(), "Authorization", adminLogin, "Content-Type", form.FormDataContentType())
	return err
}
