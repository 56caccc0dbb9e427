package stack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// An Undo removes what caused a fault. The damage stays until something repairs it.
type Undo func() error

// TakeOffline sends the controller what a server sends when its consumer has failed for good.
func (t *Table) TakeOffline(ctx context.Context, partition int, servers ...*Server) error {
	ideal, err := t.IdealState(ctx)
	if err != nil {
		return err
	}
	segment, _ := ideal.Newest(partition)
	offset := "0"
	if t.Kinesis {
		offset = fmt.Sprintf(`{"shardId-%012d": "0"}`, partition)
	}
	for _, s := range servers {
		query := url.Values{"name": {segment}, "instance": {s.Instance}, "offset": {"0"}, "streamPartitionMsgOffset": {offset}, "reason": {"injected"}}
		reply, err := t.cluster.Get(ctx, "/segmentStoppedConsuming?"+query.Encode())
		if err != nil {
			return err
		}
		if !strings.Contains(string(reply), "PROCESSED") {
			return fmt.Errorf("take %s offline on %s: %s", segment, s.Instance, reply)
		}
	}
	return nil
}

// BreakBuilds makes segment builds fail on those servers, which ends the consumer thread at its next commit.
func (t *Table) BreakBuilds(servers ...*Server) (Undo, error) {
	return obstruct(servers, func(s *Server) string { return filepath.Join(s.dir, "data", t.Name+"_REALTIME", "_tmp") })
}

// BreakDecoder keeps new consumers from starting on those servers.
func (t *Table) BreakDecoder(servers ...*Server) (Undo, error) {
	return obstruct(servers, func(s *Server) string { return filepath.Join(s.dir, "faults", t.Name+".fail-init") })
}

// BlockConsumers makes the consumer threads on those servers hang at their next record.
func (t *Table) BlockConsumers(servers ...*Server) (Undo, error) {
	return obstruct(servers, func(s *Server) string { return filepath.Join(s.dir, "faults", t.Name+".block") })
}

// HangConsumers is like BlockConsumers, but a thread that has been caught stays so after the Undo, until it is interrupted.
func (t *Table) HangConsumers(servers ...*Server) (Undo, error) {
	return obstruct(servers, func(s *Server) string { return filepath.Join(s.dir, "faults", t.Name+".hang") })
}

// SlowConsumers makes each record take a tenth of a second on those servers, until the Undo.
func (t *Table) SlowConsumers(servers ...*Server) (Undo, error) {
	return obstruct(servers, func(s *Server) string { return filepath.Join(s.dir, "faults", t.Name+".slow") })
}

// SlowBuilds holds the segment builds on those servers up until the Undo.
func (t *Table) SlowBuilds(servers ...*Server) (Undo, error) {
	return obstruct(servers, func(s *Server) string { return filepath.Join(s.dir, "faults", t.Name+".slow-build") })
}

// BreakDeepStore makes the table's commits fail.
func (t *Table) BreakDeepStore() (Undo, error) {
	return plainFile(filepath.Join(t.cluster.deepStore(), t.Name))
}

func obstruct(servers []*Server, path func(*Server) string) (Undo, error) {
	var undos []Undo
	for _, s := range servers {
		undo, err := plainFile(path(s))
		if err != nil {
			return nil, err
		}
		undos = append(undos, undo)
	}
	return func() (err error) {
		for _, undo := range undos {
			err = errors.Join(err, undo())
		}
		return err
	}, nil
}

// plainFile puts a file at path, and keeps aside any folder that was there. Its Undo may be called twice.
func plainFile(path string) (Undo, error) {
	// A server that hosts none of the table has no folder for it.
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	aside := path + ".aside"
	if err := os.Rename(path, aside); err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	undo := func() error {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return nil //nolint:nilerr // already undone, or the table is gone
		}
		if err := os.Remove(path); err != nil {
			return err
		}
		if err := os.Rename(aside, path); !os.IsNotExist(err) {
			return err
		}
		return nil
	}
	return undo, os.WriteFile(path, nil, 0o644)
}

// PauseAndDrain pauses the table as an operator would, and waits until no replica consumes.
func (t *Table) PauseAndDrain(ctx context.Context) error {
	if err := t.Post(ctx, "pauseConsumption"); err != nil {
		return err
	}
	for partition := range t.Partitions {
		if err := t.AwaitState(ctx, partition, "CONSUMING", 0); err != nil {
			return err
		}
	}
	return nil
}

// DeleteSegments deletes a partition's segments from a sequence number on.
func (t *Table) DeleteSegments(ctx context.Context, partition, from int) error {
	ideal, err := t.IdealState(ctx)
	if err != nil {
		return err
	}
	for sequence, segment := range ideal.Segments(partition) {
		if sequence < from {
			continue
		}
		if err := t.DeleteSegment(ctx, segment); err != nil {
			return err
		}
	}
	return nil
}

// DeleteSegment deletes one segment, as an operator would.
func (t *Table) DeleteSegment(ctx context.Context, segment string) error {
	if err := t.call(ctx, http.MethodDelete, "/segments/"+t.Name+"_REALTIME/"+segment, ""); err != nil {
		return err
	}
	// Pinot deletes the metadata a little later, and would bring the partition back from it.
	return Await(ctx, time.Minute, func() error {
		if _, err := t.cluster.Get(ctx, "/segments/"+t.Name+"_REALTIME/"+segment+"/metadata"); err == nil {
			return fmt.Errorf("%s still has metadata", segment)
		}
		return nil
	})
}

// AddPartitions grows the topic. Pinot notices only at its next validation run.
func (t *Table) AddPartitions(ctx context.Context, n int) error {
	replies, err := kadm.NewClient(t.cluster.Kafka).CreatePartitions(ctx, n, t.Name)
	if err := errors.Join(err, replies.Error()); err != nil {
		return err
	}
	// The client would go on with the partitions that it knows.
	defer t.cluster.Kafka.PurgeTopicsFromClient(t.Name)
	return Await(ctx, time.Minute, func() error {
		t.cluster.Kafka.PurgeTopicsFromClient(t.Name)
		offsets, err := kadm.NewClient(t.cluster.Kafka).ListEndOffsets(ctx, t.Name)
		if len(offsets[t.Name]) < t.Partitions+n {
			return errors.Join(err, errors.New("the new partitions have no leader yet"))
		}
		return errors.Join(err, offsets.Error())
	})
}

// DeleteRecords does what retention does: it removes a partition's records below an offset.
func (t *Table) DeleteRecords(ctx context.Context, partition int, below int64) error {
	var offsets kadm.Offsets
	offsets.AddOffset(t.Name, int32(partition), below, -1)
	replies, err := kadm.NewClient(t.cluster.Kafka).DeleteRecords(ctx, offsets)
	return errors.Join(err, replies.Error())
}

// RecreateTopic deletes the topic and makes an empty one of the same name.
func (t *Table) RecreateTopic(ctx context.Context) error {
	if _, err := kadm.NewClient(t.cluster.Kafka).DeleteTopic(ctx, t.Name); err != nil {
		return err
	}
	t.cluster.Kafka.PurgeTopicsFromClient(t.Name)
	return t.createTopic(ctx)
}

// RunValidation starts Pinot's own repair run for the table.
func (t *Table) RunValidation(ctx context.Context) error {
	_, err := t.cluster.Get(ctx, "/periodictask/run?taskname=RealtimeSegmentValidationManager&type=REALTIME&tableName="+t.Name)
	return err
}

// RunRetention has the controller delete the table's segments that are too old.
func (t *Table) RunRetention(ctx context.Context) error {
	_, err := t.cluster.Get(ctx, "/periodictask/run?taskname=RetentionManager&type=REALTIME&tableName="+t.Name)
	return err
}

// Reset resets one replica, as an operator would.
func (t *Table) Reset(ctx context.Context, segment string, server *Server) error {
	return t.call(ctx, http.MethodPost, "/segments/"+t.Name+"_REALTIME/"+segment+"/reset?targetInstance="+server.Instance, "")
}

// RemoveLocalCopy deletes a finished segment from the disk of a server that is down.
func (t *Table) RemoveLocalCopy(segment string, server *Server) error {
	return os.RemoveAll(filepath.Join(server.dir, "data", t.Name+"_REALTIME", segment))
}

// Download reloads a finished segment, as an operator would.
func (t *Table) Download(ctx context.Context, segment string) error {
	return t.call(ctx, http.MethodPost, "/segments/"+t.Name+"_REALTIME/"+segment+"/reload", "")
}
