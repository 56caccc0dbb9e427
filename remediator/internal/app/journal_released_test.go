package app

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// In these tests today's remediator takes over from a release that was killed in the middle of its work.
// Each sets the scene in which TestRecordScenes ran that release, and then does again what the release had done.

const snapshots = "../../../internal/release/testdata"

// The scenes, by the names of their files in a snapshot.
const (
	pauseScene            = "pause"
	uncommentedPauseScene = "pause-without-comment"
	restartScene          = "restart"
	copyScene             = "copy"
)

// effects are what a release had done outside its journal when it was killed.
type effects struct {
	Calls        []string   `json:"calls,omitempty"`        // to Pinot
	Transactions [][]copied `json:"transactions,omitempty"` // that the backfill topic had committed
}

type copied struct {
	Value   string             `json:"value"`
	Headers []kgo.RecordHeader `json:"headers,omitempty"`
}

// eachRelease runs a story for each release that has the scene. The site has that release's journal.
func eachRelease(t *testing.T, scene string, story func(*site, effects)) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(snapshots, "*", scene+".db.gz"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no release has the scene %s: %v", scene, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file)), func(t *testing.T) {
			s := newSite(t)
			s.unpackJournal(file)
			story(s, s.effectsOf(filepath.Dir(file), scene))
		})
	}
}

func (s *site) effectsOf(folder, scene string) effects {
	return decoded[effects](s.T, string(s.read(filepath.Join(folder, scene+".json"))))
}

func (s *site) unpackJournal(file string) []byte {
	unpacker, err := gzip.NewReader(bytes.NewReader(s.read(file)))
	s.must(err)
	stored, err := io.ReadAll(unpacker)
	s.must(errors.Join(err, os.WriteFile(s.journalPath(), stored, 0o600)))
	return stored
}

func (s *site) read(path string) []byte {
	s.Helper()
	text, err := os.ReadFile(path)
	s.must(err)
	return text
}

func (s *site) setPauseScene(scene string) {
	s.cluster.Old = scene == uncommentedPauseScene
	s.orders.TakeOffline(0)
	s.orders.TakeOffline(1)
}

func (s *site) pauseAgain(scene string, done effects) {
	s.setPauseScene(scene)
	for _, call := range done.Calls {
		method, target, _ := strings.Cut(call, " ")
		s.cluster.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(method, target, nil))
	}
	if !s.paused() {
		s.Fatalf("%q did not pause the table", done.Calls)
	}
}

// serveUntilResumed keeps the gates closed, as they do not stop a resume.
func (s *site) serveUntilResumed() {
	s.Helper()
	if s.cluster.Old { // it does not say where a stream ends, so no proof of the cure will come
		s.flags = append(s.flags, "--verify.timeout=1s")
	}
	s.serve().awaitHistory("pause-resume", "!repairing")
	if s.paused() {
		s.Error("the table is still paused")
	}
}

func TestAReleasesPauseIsLifted(t *testing.T) {
	t.Parallel()
	for _, scene := range []string{pauseScene, uncommentedPauseScene} {
		t.Run(scene, func(t *testing.T) {
			eachRelease(t, scene, func(s *site, done effects) {
				s.pauseAgain(scene, done)
				s.serveUntilResumed()
				if !s.cluster.Old {
					s.awaitHistory("healed")
				}
				s.changes(len(done.Calls) + 1)
			})
		})
	}
}

// eachOfFormat1 runs a story for each release whose journal needs the migration. released is that journal.
func eachOfFormat1(t *testing.T, scene string, story func(s *site, folder string, released []byte)) {
	t.Parallel()
	for _, release := range []string{"a1bfb9d", "97529ca"} {
		t.Run(release, func(t *testing.T) {
			s := newSite(t)
			folder := filepath.Join(snapshots, release)
			story(s, folder, s.unpackJournal(filepath.Join(folder, scene+".db.gz")))
		})
	}
}

func TestTheServiceMigratesAReleasesJournalAtItsStart(t *testing.T) {
	eachOfFormat1(t, "journal", func(s *site, _ string, released []byte) {
		s.serve().command("", "status", 2, "upgrade") // the reason of its hold
		clitest.Await(s.T, s.Log.String, "Migrated the journal", s.journalPath()+".format1")
		if !bytes.Equal(s.read(s.journalPath()+".format1"), released) {
			s.Error("the copy is not the release's journal")
		}
	})
}

// Only the journal shows that a pause with no comment is ours.
func TestAReleasesPauseIsLiftedThoughTheMigrationFails(t *testing.T) {
	eachOfFormat1(t, uncommentedPauseScene, func(s *site, folder string, released []byte) {
		s.pauseAgain(uncommentedPauseScene, s.effectsOf(folder, uncommentedPauseScene))
		obstacle := s.journalPath() + ".format1"
		s.must(os.Mkdir(obstacle, 0o700))
		s.serveUntilResumed()
		s.awaitSlack("The journal cannot be migrated", "keep a copy of it", "Check --storage.path")
		s.AwaitMetrics(s.T, "pinot_remediator_journal_writable 0")
		if !bytes.Equal(s.read(s.journalPath()), released) {
			s.Error("the journal was changed, and has no copy")
		}

		s.must(os.Remove(obstacle))
		s.command("", "hold --reason=upgrade", 0)
		s.Stop()
		s.serve().command("", "status", 2, "upgrade")
	})
}

func TestCommandsThatOnlyReadLeaveAReleasesJournalAlone(t *testing.T) {
	eachOfFormat1(t, "journal", func(s *site, _ string, released []byte) {
		s.orders.TakeOffline(0)
		alone := append([]string{"--web.listen-address=127.0.0.1:1"}, s.flags...)
		s.exactly("", append([]string{"explain", "orders"}, alone...), 0)
		s.exactly("", append([]string{"heal", "orders"}, alone...), 2, "on_hold", "upgrade") // only the journal has that hold
		if _, err := os.Stat(s.journalPath() + ".format1"); err == nil || !bytes.Equal(s.read(s.journalPath()), released) {
			s.Error("the journal was migrated")
		}
	})
}

func TestAReleasesRestartIsProvedAndNotSentAgain(t *testing.T) {
	t.Parallel()
	for outcome, server := range map[string]pinottest.ServerState{"healed": pinottest.Up, "failed": pinottest.Stopped} {
		t.Run(outcome, func(t *testing.T) {
			eachRelease(t, restartScene, func(s *site, _ effects) {
				users, restarts := s.withRestartWebhook(server)
				users.KillConsumers(0, 0)
				s.cluster.SetServer(0, pinottest.Stopped)
				s.cluster.SetServer(0, server)
				if server == pinottest.Up {
					s.serve(gatesOpen...)
				} else {
					s.serve(append([]string{"--verify.timeout=1s"}, gatesOpen...)...)
					s.AwaitMetrics(s.T, `pinot_remediator_restarts_stopped{server="Server_pinot-0_8098",table="users"} 1`)
				}
				s.awaitHistory("users", "restart-server", outcome)
				if restarts.Load() != 0 {
					s.Error("the server was restarted again")
				}
				s.changes(0)
			})
		})
	}
}

const (
	gapSize           = 30
	backfillTopic     = "orders-backfill"
	backfillPartition = 10000
)

// setCopyScene gives orders a backfill stream, and a gap in partition 1. Its Kafka is too old for topic ids, which would differ in each run.
func (s *site) setCopyScene(rate int) *kfake.Cluster {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_7_0()), kfake.SeedTopics(2, "orders"), kfake.SeedTopics(1, backfillTopic))
	s.must(err)
	s.Cleanup(kafka.Close)
	s.orders.Configure(0, "stream.kafka.broker.list", kafka.ListenAddrs()[0])
	s.orders.Configure(0, "stream.kafka.topic.name", "orders")
	client := pinottest.NewClient(s.cluster)
	table, err := client.TableConfig(s.Context(), "orders")
	s.must(err)
	s.must(client.Apply(s.Context(), pinot.AddBackfillStream("orders", table, backfillTopic)))
	s.must(client.Apply(s.Context(), pinot.RunValidation("orders", false)))

	var skipped []*kgo.Record
	for _, value := range skippedValues() {
		skipped = append(skipped, &kgo.Record{Topic: "orders", Partition: 1, Value: []byte(value)})
	}
	producer := s.kafkaClient(kafka, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	s.must(producer.ProduceSync(s.Context(), skipped...).FirstErr())
	s.orders.Freeze(1)
	s.orders.Produce(1, gapSize)
	s.orders.Jump(1)
	s.configure(fmt.Sprintf("remediation: {freshness: true, backfill_rate: %d}", rate))
	s.flags = append(s.flags, "--kafka.enabled")
	return kafka
}

func skippedValues() (values []string) {
	for offset := range gapSize {
		values = append(values, fmt.Sprint("record ", offset))
	}
	return values
}

func (s *site) kafkaClient(kafka *kfake.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(kafka.ListenAddrs()...))...)
	s.must(err)
	s.Cleanup(client.Close)
	return client
}

func backfillEnd(kafka *kfake.Cluster) int64 {
	return kafka.PartitionInfo(backfillTopic, 0).HighWatermark
}

// committed reads the backfill topic to its end.
func (s *site) committed(kafka *kfake.Cluster) (transactions [][]copied) {
	reader := s.kafkaClient(kafka, kgo.ConsumeTopics(backfillTopic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	var transaction []copied
	for next := int64(0); next < backfillEnd(kafka); {
		fetches := reader.PollFetches(s.Context())
		s.must(fetches.Err())
		for _, record := range fetches.Records() {
			next = record.Offset + 1
			if record.Attrs.IsControl() {
				transactions = append(transactions, transaction)
				transaction = nil
			} else {
				transaction = append(transaction, copied{string(record.Value), record.Headers})
			}
		}
	}
	return transactions
}

// Kafka has committed the release's last transaction, and its journal does not know that.
func TestAReleasesCopyGoesOnAndRepeatsNoRecord(t *testing.T) {
	eachRelease(t, copyScene, func(s *site, done effects) {
		kafka := s.setCopyScene(5000)
		writer := s.kafkaClient(kafka, kgo.TransactionalID("release"), kgo.DefaultProduceTopic(backfillTopic))
		for _, transaction := range done.Transactions {
			s.must(writer.BeginTransaction())
			for _, c := range transaction {
				s.must(writer.ProduceSync(s.Context(), &kgo.Record{Value: []byte(c.Value), Headers: c.Headers}).FirstErr())
			}
			s.must(writer.EndTransaction(s.Context(), kgo.TryCommit))
		}

		s.serve(gatesOpen...)
		var givenToPinot int64
		clitest.Await(s.T, func() string {
			end := backfillEnd(kafka)
			s.orders.Produce(backfillPartition, end-givenToPinot)
			givenToPinot = end
			_, gaps := s.call(http.MethodGet, "/api/v1/gaps", "")
			return gaps
		}, `"state":"closed"`, fmt.Sprintf(`"records_copied":%d,`, gapSize))

		var values []string
		for _, c := range slices.Concat(s.committed(kafka)...) {
			if c.Value != "" { // a spacer has none
				values = append(values, c.Value)
			}
		}
		if !slices.Equal(values, skippedValues()) {
			s.Errorf("the backfill topic has %q", values)
		}
	})
}
