//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// Each of these harms partition 0, unless it says otherwise. Those that a repair can cure remove their own cause again.

func undoLater(t testing.TB, undo stack.Undo) stack.Undo {
	t.Cleanup(func() { _ = undo() })
	return undo
}

func fill(t testing.TB, table *stack.Table, partition int) {
	must(t, table.Produce(t.Context(), partition, table.FlushRows+50))
}

func killThread(t testing.TB, table *stack.Table) {
	undo := undoLater(t, got(table.BreakBuilds(cluster.Servers...))(t))
	fill(t, table, 0)
	eventually(t, func() error {
		if (goesSilent() || table.Kinesis) && slices.ContainsFunc(cluster.Servers, func(s *stack.Server) bool { return buildHasFailed(s, table) }) {
			return nil
		}
		reply, err := cluster.Get(t.Context(), "/tables/"+table.Name+"/consumingSegmentsInfo")
		if err == nil && !strings.Contains(string(reply), "NOT_CONSUMING") {
			err = fmt.Errorf("no thread has died: %s", reply)
		}
		return err
	})
	must(t, undo())
}

func buildHasFailed(server *stack.Server, table *stack.Table) bool {
	return strings.Contains(server.Log(math.MaxInt), "Could not build segment for "+table.Name+"__0__")
}

// dying is for the tables of killThread. Where a dead thread is silent, Pinot lets its peer commit before it can be told from a slow build.
func dying(spec stack.TableSpec) stack.TableSpec {
	if goesSilent() {
		return alone(spec)
	}
	return spec
}

func alone(spec stack.TableSpec) stack.TableSpec {
	spec.Replicas = 1
	return spec
}

func failStart(t testing.TB, table *stack.Table) {
	undo := undoLater(t, got(table.BreakDecoder(cluster.Servers...))(t))
	fill(t, table, 0)
	must(t, table.AwaitState(t.Context(), 0, "ERROR", table.Replicas))
	must(t, undo())
}

func takeAllOffline(t testing.TB, table *stack.Table) {
	must(t, table.TakeOffline(t.Context(), 0, cluster.Servers...))
}

func takeOneOffline(t testing.TB, table *stack.Table) {
	must(t, table.TakeOffline(t.Context(), 0, cluster.Servers[0]))
}

// hangThread catches every partition that has records coming, so it needs a table of one.
func hangThread(t testing.TB, table *stack.Table) {
	undo := undoLater(t, got(table.HangConsumers(cluster.Servers[0]))(t))
	must(t, table.Produce(t.Context(), 0, 50))
	time.Sleep(5 * time.Second) // nothing shows when the thread has been caught
	must(t, undo())
}

func failCommits(t testing.TB, table *stack.Table) {
	undoLater(t, got(table.BreakDeepStore())(t))
	fill(t, table, 0)
}

func awaitSequence(t testing.TB, table *stack.Table, want int) {
	const partition = 0
	eventually(t, func() error {
		view, err := table.ExternalView(t.Context())
		if _, sequence := view.Newest(partition); err == nil && (sequence < want || view.Count(partition, "CONSUMING") < table.Replicas) {
			err = fmt.Errorf("partition %d is not consuming segment %d: %v", partition, want, view)
		}
		return err
	})
}

func removeSuccessor(t testing.TB, table *stack.Table) {
	fill(t, table, 0)
	awaitSequence(t, table, 1)
	must(t, table.DeleteSegments(t.Context(), 0, 1))
}

// removeMiddlePartition needs three partitions.
func removeMiddlePartition(t testing.TB, table *stack.Table) {
	if cluster.AtLeast(1, 6) { // a resume would bring it back
		must(t, table.DeleteSegments(t.Context(), 1, 0))
		return
	}
	must(t, table.PauseAndDrain(t.Context()))
	must(t, table.DeleteSegments(t.Context(), 1, 0))
	must(t, table.Post(t.Context(), "resumeConsumption"))
}

func addPartition(t testing.TB, table *stack.Table) {
	must(t, table.AddPartitions(t.Context(), 1))
	must(t, table.Produce(t.Context(), table.Partitions, 50))
}

// recreateTopic needs a table that is not being fed.
func recreateTopic(t testing.TB, table *stack.Table) {
	must(t, table.Produce(t.Context(), 0, 100))
	must(t, table.AwaitExactlyOnce(t.Context()))
	must(t, table.RecreateTopic(t.Context()))
}

// expireRecords deletes records that a blocked consumer has yet to read.
func expireRecords(t testing.TB, table *stack.Table) {
	undoLater(t, got(table.BlockConsumers(cluster.Servers...))(t))
	must(t, table.Produce(t.Context(), 0, 2000))
	must(t, table.DeleteRecords(t.Context(), 0, 1900))
}

var slowConsumer = map[string]string{"topic.consumption.rate.limit": "200", "max.poll.records": "20"}

func burst(t testing.TB, table *stack.Table) { must(t, table.Produce(t.Context(), 0, 40_000)) }

// failPauselessBuild leaves a segment COMMITTING, with no copy on any server.
func failPauselessBuild(t testing.TB, table *stack.Table) {
	undo := undoLater(t, got(table.BreakBuilds(cluster.Servers...))(t))
	fill(t, table, 0)
	awaitSequence(t, table, 1)
	time.Sleep(10 * time.Second) // the build comes just after the successor has started
	must(t, undo())
}

// halfFinishCommit needs a table that reaches Kafka through the proxy. The controller records
// the commit, and is killed while it waits for the stream, before it starts the successor.
func halfFinishCommit(t testing.TB, table *stack.Table) {
	must(t, table.Produce(t.Context(), 0, 50))
	must(t, table.AwaitExactlyOnce(t.Context()))
	segment := newestSegment(t, table, 0)
	cluster.KafkaProxy.Cut(true)
	defer cluster.KafkaProxy.Cut(false)
	must(t, table.Post(t.Context(), "forceCommit"))
	eventually(t, func() error {
		reply, err := cluster.Get(t.Context(), "/segments/"+table.Name+"_REALTIME/"+segment+"/metadata")
		if err == nil && !strings.Contains(string(reply), "DONE") {
			err = fmt.Errorf("not DONE: %s", reply)
		}
		return err
	})
	cluster.Controller.Stop(syscall.SIGKILL)
	must(t, cluster.Controller.Start())
	must(t, cluster.AwaitController(t.Context()))
	must(t, table.Produce(t.Context(), 0, 50))
}

// slowStreamBlocksCommits is where validation asks the stream about each partition in turn, and holds the commits up for minutes.
func slowStreamBlocksCommits() bool { return cluster.AtLeast(1, 5) && !cluster.AtLeast(1, 6) }

// blockCommits makes a table whose commits queue behind a validation run that waits for a slow stream.
func blockCommits(t testing.TB, g *stack.Guard, name string) *stack.Table {
	table := newTable(t, stack.TableSpec{Name: name, Partitions: 16, Replicas: 1, FlushRows: 100, ViaProxy: true})
	awaitHealthy(t, g, table)
	ideal := got(table.IdealState(t.Context()))(t)
	segment, _ := ideal.Newest(7)
	for _, s := range cluster.Servers {
		if ideal[segment][s.Instance] != "" {
			must(t, table.TakeOffline(t.Context(), 7, s)) // so that validation has a segment to create
		}
	}
	cluster.KafkaProxy.Delay(1200 * time.Millisecond)
	t.Cleanup(func() { cluster.KafkaProxy.Delay(0) })
	must(t, table.RunValidation(t.Context()))
	for partition := range 4 {
		fill(t, table, partition)
	}
	return table
}

func awaitRows(t testing.TB, table *stack.Table, want int) {
	t.Helper()
	eventually(t, func() error {
		rows, err := table.Rows(t.Context())
		return errors.Join(err, same("rows", rows, want))
	})
}
