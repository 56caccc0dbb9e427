package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/copymark"
	"github.com/pinot-guard/pinot-guard/internal/offsets"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

// A site is a simulated table "orders" of one partition, and its Kafka.
type site struct {
	*testing.T
	*pinottest.Table
	*pinottest.Cluster
	// failing is a part of the paths that Pinot refuses, or "kafka" for the reads of records.
	failing string
	// refusal is the status of those replies, by default 403.
	refusal int
	// record, if set, fills in a record that Kafka gives.
	record func(*kgo.Record)
	// compacted makes the topic a compacted one, and edit, if set, may change the body of a reply from Pinot.
	compacted bool
	edit      func(body string) string
	// answer, if set, may give the body of a reply in place of Pinot.
	answer   func(*http.Request) string
	accepted config.AcceptedLosses
	// lateRows are added to the real-time rows that are no newer than an offline half.
	lateRows int
	// requests counts those to Pinot, by the last part of their path.
	requests map[string]int
}

const recordBytes = 1 << 10

func (s *site) Read(_ context.Context, from stream.Position, to int64, most int) ([]*kgo.Record, int64, error) {
	if s.failing == "kafka" {
		return nil, 0, errors.New("not authorized")
	}
	var records []*kgo.Record
	for offset := from.Offset; offset < to && len(records) < most; offset++ {
		record := &kgo.Record{Topic: from.Topic, Offset: offset, Value: make([]byte, recordBytes)}
		s.stamp(record, from)
		if s.record != nil {
			s.record(record)
		}
		records = append(records, record)
	}
	return records, from.Offset + int64(len(records)), nil
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	s.requests[path.Base(r.URL.Path)]++
	if s.failing != "" && strings.Contains(r.URL.Path, s.failing) {
		return &http.Response{StatusCode: cmp.Or(s.refusal, http.StatusForbidden), Body: http.NoBody}, nil
	}
	if s.answer != nil {
		if body := s.answer(r); body != "" {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
		}
	}
	reply, err := s.Cluster.RoundTrip(r)
	if err != nil || s.edit == nil {
		return reply, err
	}
	body, err := io.ReadAll(reply.Body)
	reply.Body = io.NopCloser(strings.NewReader(s.edit(string(body))))
	return reply, err
}

func (s *site) Topic(ctx context.Context, brokers, name string) (stream.Topic, error) {
	topic, err := s.Cluster.Topic(ctx, brokers, name)
	if s.compacted {
		topic.Cleanup = stream.Compacted
	}
	return topic, err
}

func run(t *testing.T, name string, spec pinottest.TableSpec, story func(*site)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			spec.Name = "orders"
			spec.Partitions = 1
			spec.FlushRows = cmp.Or(spec.FlushRows, 1000)
			s := &site{T: t, Cluster: pinottest.New(), requests: map[string]int{}}
			s.Table = s.AddTable(spec)
			story(s)
			if changes := s.Changes(); len(changes) > 0 {
				t.Errorf("the audit changed Pinot: %q", changes)
			}
		})
	})
}

func (s *site) produce(n int64) {
	s.Produce(0, n)
	time.Sleep(2 * time.Minute)
}

func (s *site) audit(o Options, kafka Kafka) (out string, code int) {
	var text strings.Builder
	o.Table = cmp.Or(o.Table, "orders_REALTIME")
	o.MiBPerSecond = cmp.Or(o.MiBPerSecond, 10)
	sources := Sources{Pinot: pinottest.NewClient(s), Kafka: kafka, Limits: health.DefaultLimits(), Accepted: s.accepted}
	err := Run(s.Context(), sources, o, cli.IO{Out: &text, Err: io.Discard})
	if exit, ok := errors.AsType[cli.Exit](err); ok || err == nil {
		return text.String(), exit.Code
	}
	return text.String() + err.Error(), -1
}

// counts checks partition 0 of the JSON.
func (s *site) counts(o Options, kafka Kafka, code int, want account.Classes) {
	s.Helper()
	o.Output = "json"
	out, have := s.audit(o, kafka)
	var r report
	if err := json.Unmarshal([]byte(out), &r); err != nil || have != code || r.Partitions[0].Offsets != want {
		s.Errorf("want exit code %d and %+v, have %d and %s", code, want, have, out)
	}
}

func (s *site) says(o Options, kafka Kafka, code int, wants ...string) {
	s.Helper()
	if out, have := s.audit(o, kafka); have != code || clitest.Missing(out, wants...) != nil {
		s.Errorf("want exit code %d and %q, have %d and\n%s", code, clitest.Missing(out, wants...), have, out)
	}
}

// overtake has the consumers jump from offset 100 to 600. Kafka holds those from 500 on.
func (s *site) overtake() {
	s.produce(100)
	s.CutStream(true)
	s.Produce(0, 500)
	s.DeleteRecords(0, 500)
	s.CutStream(false)
	time.Sleep(time.Minute)
	s.produce(50)
}

func (s *site) skip(records int64) {
	s.CutStream(true)
	s.Produce(0, records)
	s.Jump(0)
	s.CutStream(false)
}

// copyFrom makes the backfill topic's records copies of partition 0, from an offset on.
func (s *site) copyFrom(first int64) {
	s.record = func(r *kgo.Record) {
		r.Headers = append(r.Headers, copymark.Mark{Topic: "orders/0", Range: offsets.Range{From: first + r.Offset, To: first + r.Offset + 1}}.Header())
	}
}

func TestAudit(t *testing.T) {
	run(t, "a table that has everything", pinottest.TableSpec{}, func(s *site) {
		s.produce(3500)
		s.failing = "/debug" // it is not asked
		s.counts(plain, nil, 3, account.Classes{InPinot: 3500})
		s.says(plain, s, 0, "orders: WELL: every offset is accounted for", "0          0 to 3499  3500", "!MISSING")
		s.Old = true
		s.counts(plain, s, 0, account.Classes{InPinot: 3500})
	})
	run(t, "a busy table", pinottest.TableSpec{Rate: 300}, func(s *site) {
		for range 30 {
			time.Sleep(time.Second)
			s.says(deep, s, 0, "every offset is accounted for")
		}
	})
	run(t, "a jump", pinottest.TableSpec{}, func(s *site) {
		s.overtake()
		s.counts(plain, s, 2, account.Classes{InPinot: 150, MissingExpired: 400, MissingRecoverable: 100})
		s.says(plain, s, 2, "queries lack some records", "Partition 0, jump:", "Offsets:  100 to 599", "100 missing, recoverable; 400 missing, expired")
		s.says(plain, nil, 3, "jump_unconfirmed", "100 to 599")
	})
	run(t, "a jump over only tombstones is none", pinottest.TableSpec{}, func(s *site) {
		s.overtake()
		s.compacted = true
		s.says(plain, s, 2, "Partition 0, jump:")
		s.record = func(r *kgo.Record) { r.Value = nil }
		s.says(plain, s, 3, "rows_short", "!Partition 0, jump:")
	})
	run(t, "replicas whose jumps overlap lack only what the jumps have in common", pinottest.TableSpec{KeepOneIn: 2}, func(s *site) {
		s.overtake()
		s.edit = func(body string) string {
			return strings.Replace(body, "startOffset: 100 batchFirstOffset: 600", "startOffset: 200 batchFirstOffset: 620", 1)
		}
		s.says(plain, s, 2, "Partition 0, jump:", "Offsets:  200 to 599")
	})
	run(t, "a gap before the audited time", pinottest.TableSpec{}, func(s *site) {
		s.produce(100)
		s.skip(400)
		time.Sleep(2 * time.Hour)
		s.produce(10)
		for _, s.Old = range []bool{false, true} {
			s.counts(Options{Scope: Scope{Since: 3 * time.Hour}}, s, 2, account.Classes{InPinot: 110, MissingRecoverable: 400})
			s.counts(Options{Scope: Scope{Since: time.Hour}}, s, 0, account.Classes{InPinot: 10})
		}
	})
	run(t, "a backfilled gap", pinottest.TableSpec{Topics: 2}, func(s *site) {
		s.Configure(1, "realtime.segment.isBackfillTopic", "true")
		s.produce(100)
		s.skip(400)
		s.copyFrom(100)
		s.Produce(10000, 300)
		time.Sleep(2 * time.Minute)
		s.says(plain, s, 3, "maybe_backfilled")
		s.counts(deep, s, 2, account.Classes{InPinot: 400, MissingRecoverable: 100})
		s.Produce(10000, 100)
		time.Sleep(2 * time.Minute)
		s.counts(deep, s, 0, account.Classes{InPinot: 500})
	})
	run(t, "dropped records that were backfilled", pinottest.TableSpec{Topics: 2}, func(s *site) {
		s.Configure(1, "realtime.segment.isBackfillTopic", "true")
		s.produce(200)
		s.PrefixRecords(0, 1)
		s.produce(100)
		s.says(deep, s, 1, "rows_dropped", "pinot-remediator recover orders")
		s.copyFrom(200)
		s.Produce(10000, 100)
		time.Sleep(2 * time.Minute)
		s.says(deep, s, 0, "WELL")
	})
	run(t, "a backfilled hole", pinottest.TableSpec{Topics: 2}, func(s *site) {
		s.Configure(1, "realtime.segment.isBackfillTopic", "true")
		s.produce(2500)
		s.DeleteSegment(0, 1)
		s.counts(plain, s, 2, account.Classes{InPinot: 1500, MissingRecoverable: 1000})
		s.copyFrom(1000)
		s.Produce(10000, 1000)
		time.Sleep(2 * time.Minute)
		s.says(plain, s, 3, "maybe_backfilled")
		s.counts(deep, s, 0, account.Classes{InPinot: 2500})
	})
	run(t, "records that become no row", pinottest.TableSpec{DropAllRows: true, FlushRows: 1 << 20}, func(s *site) {
		s.produce(10 << 10)
		s.counts(plain, s, 3, account.Classes{NotKnown: 10 << 10})
		started := time.Now()
		s.counts(Options{Deep: true, MiBPerSecond: 0.5}, s, 1, account.Classes{DroppedOtherwise: 10 << 10})
		if took := time.Since(started); took < 20*time.Second {
			s.Errorf("10 MiB were read in %s", took)
		}
		s.record = func(r *kgo.Record) { r.Value = nil }
		s.counts(deep, s, 0, account.Classes{NotARecord: 10 << 10})
	})
	run(t, "a filter", pinottest.TableSpec{KeepOneIn: 10, FlushRows: 100}, func(s *site) {
		s.produce(2500)
		for _, s.Old = range []bool{false, true} {
			s.counts(plain, s, 3, account.Classes{InPinot: 250, NotKnown: 2250})
		}
	})
	run(t, "a segment that no server has", pinottest.TableSpec{}, func(s *site) {
		s.produce(1500)
		s.FailOldSegment(0)
		s.says(plain, s, 1, "replica_failed")
		s.FailOldSegment(1)
		s.says(plain, nil, 2, "segments_unreachable", "0 to 999", "delete the segment", "!Accept:")
		s.accept(0, 999) // queries would still fail
		s.counts(plain, s, 2, account.Classes{InPinot: 500, MissingRecoverable: 1000})
	})
	run(t, "a silent server", pinottest.TableSpec{Replicas: 1}, func(s *site) {
		s.Before15 = true
		s.BreakBuilds(true)
		s.produce(1500)
		s.counts(plain, s, 3, account.Classes{NotKnown: 1500})
	})
}

func TestAFailedReadProvesNothing(t *testing.T) {
	run(t, "a read that it can go on without", pinottest.TableSpec{KeepOneIn: 2}, func(s *site) {
		s.overtake()
		for _, s.failing = range []string{"/sql", "/debug", "kafka"} {
			if out, code := s.audit(Options{Deep: true}, s); code == 0 || !strings.Contains(out, "The audit cannot read") {
				s.Errorf("without %s: exit code %d\n%s", s.failing, code, out)
			}
		}
	})
	run(t, "a proxy that hides the route of the jumps", pinottest.TableSpec{KeepOneIn: 2}, func(s *site) {
		s.overtake()
		s.failing = "/debug"
		s.refusal = http.StatusNotFound
		s.says(Options{}, s, 3, "The audit cannot read the jumps")
	})
	run(t, "a read that it needs", pinottest.TableSpec{}, func(s *site) {
		for _, s.failing = range []string{"/idealstate", "/externalview", "/zkmetadata", "/consumingSegmentsInfo"} {
			s.says(Options{Output: "json"}, s, -1, `"partitions":[],"errors":["`, "check the controller's credentials")
		}
	})
	run(t, "Kafka is down", pinottest.TableSpec{}, func(s *site) {
		s.CutStream(true)
		s.says(Options{}, s, 3, "The audit cannot read topic orders/0")
	})
}

func TestWhatCannotBeAudited(t *testing.T) {
	run(t, "Kinesis", pinottest.TableSpec{StreamType: "kinesis"}, func(s *site) {
		s.says(Options{}, nil, -1, "only tables that read Kafka can be audited")
		s.says(Options{Table: "ordres"}, nil, -1, "did you mean orders?")
		s.says(Options{Deep: true}, nil, -1, "add --kafka.enabled")
	})
}

func TestARemovedTopicGetsNoAllClearAndNoFalseLoss(t *testing.T) {
	run(t, "the first of two", pinottest.TableSpec{Topics: 2}, func(s *site) {
		s.produce(100)
		s.Produce(10000, 5000)
		time.Sleep(2 * time.Minute)
		s.DeleteRecords(10000, 4000)
		s.RemoveTopic(0)
		s.says(Options{}, nil, exitUnknown, "no longer in the table's config")
		s.says(Options{Deep: true}, s, exitUnknown, "no longer in the table's config")
	})
}
