package audit

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pinot-guard/pinot-guard/internal/account"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
	"github.com/pinot-guard/pinot-guard/shared/stream"
)

const day = 24 * time.Hour

var (
	plain    = Options{}
	deep     = Options{Deep: true}
	trusting = Options{Deep: true, Scope: Scope{AcceptsConfigDrops: true}}
)

func (s *site) accept(first, last int64) {
	s.accepted = append(s.accepted, config.AcceptedLoss{Table: "orders", Partition: new(0), Offsets: &config.Offsets{First: first, Last: last}})
}

// writeJSON gives each record the event time that the simulator gives its row, less an age.
func (s *site) writeJSON(age time.Duration) {
	s.record = func(r *kgo.Record) {
		r.Value = fmt.Appendf(nil, `{"timestamp": %d}`, r.Timestamp.Add(-age).UnixMilli())
	}
}

func TestWithoutKafkaThereIsNoAllClear(t *testing.T) {
	run(t, "a new partition", pinottest.TableSpec{}, func(s *site) {
		s.produce(100)
		s.AddPartition()
		s.says(plain, s, 0, "orders: WELL")
		s.Produce(1, 500)
		s.says(plain, nil, 3, "orders: CANNOT TELL: Kafka was not asked", "Add --kafka.enabled")
		s.says(plain, s, 2, "orders: AT FAULT", "Partition 1, partition_unread", "500 missing, recoverable")
		s.Resume()
		time.Sleep(time.Minute)
		s.says(plain, s, 0, "orders: WELL")
	})
}

func TestWhatAFilterMayHaveDroppedIsNotKnown(t *testing.T) {
	run(t, "nine in ten are not JSON", pinottest.TableSpec{KeepOneIn: 10}, func(s *site) {
		s.produce(1000)
		s.record = func(r *kgo.Record) {
			if r.Offset%10 == 0 {
				r.Value = []byte("{}")
			}
		}
		s.says(plain, s, 3, "CANNOT TELL", "maybe_dropped", "900 not known", "--deep", "--accept-config-drops")
		s.says(deep, s, 3, "maybe_dropped", "!records_undecodable") // another decoder may read them
		s.Configure(0, "stream.kafka.decoder.class.name", "org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder")
		s.counts(trusting, s, 2, account.Classes{InPinot: 100, DroppedOtherwise: 900})
		s.says(deep, s, 2, "AT FAULT", "records_undecodable", `{table: "orders", partition: 0, offsets: 1 to 999}`, "!maybe_dropped")
		s.accept(1, 999)
		s.says(deep, s, 0, "WELL", "apart from what you have accepted", "!no record is lost")
		s.produce(10)
		s.says(deep, s, 2, "909 dropped otherwise")
	})
	run(t, "all are JSON", pinottest.TableSpec{KeepOneIn: 10}, func(s *site) {
		s.Configure(0, "stream.kafka.decoder.class.name", "org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder")
		s.produce(1000)
		s.writeJSON(0)
		s.says(deep, s, 3, "maybe_dropped")
		s.says(trusting, s, 0, "apart from what you have accepted")
	})
}

func TestTheOldestSegments(t *testing.T) {
	deleteTwo := func(s *site) {
		s.produce(3500)
		s.DeleteSegment(0, 0)
		s.DeleteSegment(0, 1)
	}
	run(t, "with no retention", pinottest.TableSpec{}, func(s *site) {
		deleteTwo(s)
		for _, s.Old = range []bool{false, true} {
			s.counts(plain, s, 2, account.Classes{InPinot: 1500, MissingRecoverable: 2000})
		}
		s.says(plain, s, 2, "oldest_deleted", "the table has no retention")
		s.says(Options{Scope: Scope{Since: time.Minute}}, s, 0, "in the segments of the last 1m")
		s.DeleteRecords(0, 500)
		s.says(plain, s, 2, "Offsets:  500 to 1999", "offsets: 0 to 1999}")
		s.DeleteRecords(0, 2000)
		s.says(plain, s, 3, "oldest_unknown", "offsets: 0 to 1999}")
		s.accept(0, 1999)
		s.says(plain, s, 0)
	})
	run(t, "of a table that began at the largest offset", pinottest.TableSpec{FromLargest: true}, func(s *site) {
		deleteTwo(s)
		s.says(deep, s, 3, "oldest_unknown", "!MISSING")
	})
	run(t, "of a table with a task", pinottest.TableSpec{Task: "MergeRollupTask"}, func(s *site) {
		deleteTwo(s)
		s.says(deep, s, 3, "segments_replaced", "!MISSING")
		s.says(trusting, s, 0)
	})
	run(t, "of a hybrid table", pinottest.TableSpec{}, func(s *site) {
		s.addOfflineHalf("{}", "[1.0, 30], [2.0, 70]", "")
		deleteTwo(s)
		s.says(deep, s, 3, "segments_replaced", "!MISSING")
	})
	run(t, "as they grow old", pinottest.TableSpec{KeepFor: time.Hour}, func(s *site) {
		s.produce(3500)
		time.Sleep(time.Hour)
		s.DeleteSegment(0, 0)
		s.says(deep, s, 0, "WELL", "no record is lost")
	})
	run(t, "whose events were too old", pinottest.TableSpec{KeepFor: day}, func(s *site) {
		deleteTwo(s)
		s.says(plain, s, 2, "oldest_deleted", "keep events for 1d, which explains this only if these were older")
		s.writeJSON(0)
		s.says(plain, s, 2, "oldest_deleted", "keep events for 1d, and these are younger")
		s.writeJSON(2 * day)
		s.says(plain, s, 2, "retention_took_new", "retentionTimeValue and retentionTimeUnit keep events for 1d, and these were older. Pinot will do so again")
	})
	follow(t, "in the exporter", pinottest.TableSpec{}, func(f *followed) {
		f.produce(3500)
		f.staysQuiet(10 * time.Minute)
		f.DeleteSegment(0, 0)
		f.misses(missing(account.OldestDeleted, 0, 1000, 1000))
		f.addOfflineHalf("{}", "[1.0, 30], [2.0, 70]", "")
		f.restart()
		f.misses()
	})
	follow(t, "whose events were too old, in the exporter", pinottest.TableSpec{KeepFor: day}, func(f *followed) {
		f.writeJSON(2 * day)
		deleteTwo(f.site)
		f.misses(missing(account.RetentionTookNew, 0, 2000, 2000))
		f.failing = "kafka" // it does not ask again
		f.misses(missing(account.RetentionTookNew, 0, 2000, 2000))
	})
	follow(t, "beyond those that the exporter follows", pinottest.TableSpec{FlushRows: 10}, func(f *followed) {
		f.Old = true
		f.produce(10*mostOneByOne + 55)
		f.staysQuiet(10 * time.Minute)
	})
}

// changeTopic leaves the table paused at offset 500, with a new topic.
func (s *site) changeTopic(records int64) {
	s.writeJSON(0)
	s.produce(500)
	s.Pause(pinot.ReasonAdministrative, "")
	time.Sleep(time.Minute)
	s.ChangeTopic()
	s.produce(records)
}

func TestAChangeOfTopic(t *testing.T) {
	spec := pinottest.TableSpec{FlushRows: 300}
	run(t, "at the same offset", spec, func(s *site) {
		s.changeTopic(2000)
		s.Resume()
		time.Sleep(2 * time.Minute)
		s.counts(plain, s, 2, account.Classes{InPinot: 1500, MissingRecoverable: 500})
		s.says(plain, s, 2, "topic_start_skipped", "Offsets:  0 to 499", "orders__0__1__20260101T0000Z is the last of the earlier topic")
		s.failing = "/zk/"
		s.says(plain, s, 2, "topic_start_skipped")
		s.accept(0, 499)
		s.says(plain, s, 0)
	})
	run(t, "to a shorter one", spec, func(s *site) {
		s.changeTopic(200)
		s.Resume()
		time.Sleep(2 * time.Minute)
		s.counts(plain, s, 2, account.Classes{MissingRecoverable: 200})
		var rows int64
		for _, more := range []int64{50, 50, 300} { // the last of these go beyond the old offset, and a commit
			s.produce(more)
			rows += more
			s.counts(plain, s, 2, account.Classes{InPinot: rows, MissingRecoverable: 200})
			s.says(plain, s, 2, "topic_start_skipped", "Offsets:  0 to 199", "!rewind")
		}
	})
	for _, records := range []int64{200, 2000} {
		run(t, fmt.Sprint("by the book, to one of ", records), spec, func(s *site) {
			s.changeTopic(records)
			s.counts(plain, s, 0, account.Classes{NotYetRead: records})
			s.ResumeFromSmallest()
			time.Sleep(2 * time.Minute)
			s.counts(deep, s, 0, account.Classes{InPinot: records})
			s.says(plain, s, 0, "WELL", "topic_changed", "!overlap")
			s.DeleteRecords(0, min(records, 1000))
			s.says(plain, s, 0, "WELL", "topic_changed", "!overlap")
		})
	}
	run(t, "whose records show nothing", spec, func(s *site) {
		s.changeTopic(2000)
		s.Resume()
		time.Sleep(2 * time.Minute)
		s.record = nil
		s.says(deep, s, 3, "CANNOT TELL", "topic_unknown")
	})
	run(t, "is not any edit, nor a second reading", spec, func(s *site) {
		s.produce(500)
		s.AddIndex()
		s.says(deep, s, 0, "WELL", "!topic_")
		s.writeJSON(0)
		s.says(deep, s, 0, "WELL", "!topic_")
		s.Pause(pinot.ReasonAdministrative, "")
		time.Sleep(time.Minute)
		s.ResumeFromSmallest()
		time.Sleep(2 * time.Minute)
		s.counts(deep, s, 1, account.Classes{Repeated: 500})
	})
	follow(t, "in the exporter", spec, func(f *followed) {
		f.poll()
		f.changeTopic(2000)
		f.staysQuiet(30 * time.Minute)
		f.Resume()
		f.misses(missing(account.TopicSkipped, 0, 500, 500))
		f.pollFor(RereadHistoryEvery)
		f.misses(missing(account.TopicSkipped, 0, 500, 500))
		f.restart()
		f.misses(missing(account.TopicSkipped, 0, 500, 500))
		f.pollFor(RereadHistoryEvery)
		f.misses(missing(account.TopicSkipped, 0, 500, 500))
	})
	follow(t, "whose records show nothing, in the exporter", spec, func(f *followed) {
		f.changeTopic(2000)
		f.Resume()
		time.Sleep(2 * time.Minute)
		f.record = nil
		f.pollFor(3 * noticedWithin)
		f.finds(account.TopicUnknown, true)
	})
}

// addOfflineHalf takes the settings of the task, and the hybrid table's counts: by the hour, and of the oldest moments.
func (s *site) addOfflineHalf(task, byHour, oldest string) {
	s.answer = func(r *http.Request) string {
		if r.URL.Path == "/tables/orders" && r.URL.RawQuery == "" {
			return `{"OFFLINE": {}, "REALTIME": {"task": {"taskTypeConfigsMap": {"RealtimeToOfflineSegmentsTask": ` + task + `}}}}`
		}
		if r.Body == nil {
			return ""
		}
		sql, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(sql))
		for from, rows := range map[string]string{
			`SELECT COUNT(*) FROM \"orders_OFFLINE\"`:                                       "[900]",
			`SELECT COUNT(*) FROM \"orders_REALTIME\" WHERE \"timestamp\" \u003c= 10800000`: fmt.Sprintf("[%d]", 100+s.lateRows),
			`SELECT DISTINCT `: "[3600001.0], [3600002.0], [7200000.0]",
			`FROM \"orders_REALTIME\" WHERE \"timestamp\" IN (3600001, 3600002) `:  "[3600001.0, 10], [3600002.0, 20]",
			`FROM \"orders\" WHERE \"timestamp\" IN (3600001, 3600002) `:           oldest,
			`MAX(\"timestamp\") FROM \"orders_OFFLINE\"`:                           "[1.08E7]",
			`COUNT(*) FROM \"orders_REALTIME\" WHERE \"timestamp\" \u003e= 0 AND `: "[1.0, 30], [2.0, 70]",
			`COUNT(*) FROM \"orders\" WHERE \"timestamp\" \u003e= 3600000 AND `:    byHour,
		} {
			if strings.Contains(string(sql), from) {
				return `{"resultTable": {"rows": [` + rows + `]}, "numServersQueried": 1, "numServersResponded": 1}`
			}
		}
		return ""
	}
}

func TestTheTimeBoundary(t *testing.T) {
	run(t, "late rows", pinottest.TableSpec{}, func(s *site) {
		s.produce(100)
		const oldest = "[3600001.0, 15], [3600002.0, 20]"
		s.addOfflineHalf("{}", "[1.0, 900], [2.0, 70]", oldest)
		s.says(plain, s, 0, "WELL")
		s.addOfflineHalf("{}", "[1.0, 900], [2.0, 20]", oldest)
		s.says(trusting, s, 2, "rows_hidden", "finds 50 fewer rows than one for orders_REALTIME, among the events from 1970-01-01T02:00:00Z to 1970-01-01T03:00:00Z", "bufferTimePeriod")
		s.addOfflineHalf("{}", "[1.0, 900], [2.0, 70]", "[3600001.0, 15]")
		s.says(plain, s, 2, "finds 20 fewer rows", "from 1970-01-01T01:00:00Z to 1970-01-01T02:00:00Z")
		s.addOfflineHalf(`{"mergeType": "rollup"}`, "[1.0, 900], [2.0, 20]", oldest)
		s.says(plain, s, 3, "maybe_hidden")
		s.addOfflineHalf("{}", `["x"]`, oldest)
		s.says(plain, s, 3, "cannot read the rows on each side of the time boundary")
	})
	follow(t, "in the exporter", pinottest.TableSpec{}, func(f *followed) {
		const oldest = "[3600001.0, 15], [3600002.0, 20]"
		const lookedWithin = roundsPerBoundary * noticedWithin
		f.produce(100)
		f.pollFor(noticedWithin)
		f.addOfflineHalf("{}", "[1.0, 900], [2.0, 70]", oldest)
		f.pollFor(2 * lookedWithin)
		f.finds(account.RowsHidden, false)

		f.addOfflineHalf("{}", `["a scan would fail"]`, oldest)
		f.pollFor(2 * lookedWithin)
		if len(f.account.Failures) > 0 {
			f.Errorf("rows were scanned, though nothing has changed: %q", f.account.Failures)
		}
		f.lateRows = 50
		f.pollFor(2 * lookedWithin)
		if len(f.account.Failures) == 0 {
			f.Error("a scan that fails gives an all-clear")
		}

		f.addOfflineHalf("{}", "[1.0, 900], [2.0, 20]", oldest)
		f.pollFor(noticedWithin)
		f.finds(account.RowsHidden, true)
		f.restart()
		f.pollFor(noticedWithin)
		f.finds(account.RowsHidden, true)
		f.addOfflineHalf("{}", "[1.0, 900], [2.0, 70]", oldest)
		f.pollFor(lookedWithin)
		f.finds(account.RowsHidden, false)
	})
}

func (f *followed) finds(kind account.Kind, want bool) {
	f.Helper()
	have := slices.ContainsFunc(f.partition().Findings, func(found account.Finding) bool { return found.Kind == kind })
	if have != want || len(f.account.Failures) > 0 {
		f.Errorf("want %s to be %t, have %+v", kind, want, f.account)
	}
}

func TestACommitIsNoDoubt(t *testing.T) {
	run(t, "a server is silent while it builds", pinottest.TableSpec{Rate: 50, CommitTime: 10 * time.Second}, func(s *site) {
		s.Before15 = true
		for range 40 {
			time.Sleep(time.Second)
			s.says(plain, s, 0, "WELL")
		}
	})
	run(t, "a pauseless segment is not built yet", pinottest.TableSpec{Pauseless: true}, func(s *site) {
		s.BreakDeepStore(true)
		s.produce(1500)
		s.counts(plain, s, 0, account.Classes{InPinot: 1500})
	})
}

// stamp gives a record the time at which the simulator has it.
func (s *site) stamp(r *kgo.Record, at stream.Position) {
	at.Offset = r.Offset
	next, _ := s.NextRecord(s.Context(), at) // zero for an offset that the simulator lacks
	r.Timestamp = next.Time
}

func TestAFollowerSaysWhatHasBeenAccepted(t *testing.T) {
	follow(t, "a filter's drops", pinottest.TableSpec{KeepOneIn: 10, FlushRows: 100}, func(f *followed) {
		f.produce(2500)
		for _, f.follower.AcceptsConfigDrops = range []bool{false, true} {
			f.pollFor(noticedWithin)
			if p := f.partition(); slices.Contains(p.Accepted, account.MaybeDropped) != f.follower.AcceptsConfigDrops {
				f.Errorf("%+v", p)
			}
		}
	})
}
