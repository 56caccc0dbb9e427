//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

const contractTable = "orders"

// A pinotUnderTest is the real cluster or the simulator, with a table of two partitions and two replicas.
type pinotUnderTest struct {
	*testing.T
	client      *pinot.Client
	produce     func(partition, n int)
	takeOffline func(partition int)
	// scene marks a moment whose replies are worth keeping as fixtures.
	scene func(name string)
}

// TestContract holds the simulator to the real cluster, by asking the same of both.
func TestContract(t *testing.T) {
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		table := newTable(t, stack.TableSpec{Name: contractTable})
		controllers := []*url.URL{got(pinot.ParseAddress(cluster.ControllerURL))(t)}
		pinotUnderTest{
			t, got(pinot.NewClient(pinot.Options{Controllers: controllers}))(t),
			func(partition, n int) { must(t, table.Produce(t.Context(), partition, n)) },
			func(partition int) { must(t, table.TakeOffline(t.Context(), partition, cluster.Servers...)) },
			func(name string) { recordScene(t, table, name) },
		}.check()

		direct := got(pinot.NewClient(pinot.Options{Controllers: controllers, Broker: got(pinot.ParseAddress(cluster.BrokerURL))(t)}))(t)
		eventually(t, func() error {
			contents, err := direct.Contents(t.Context(), contractTable, pinot.TimeColumn{})
			return errors.Join(err, same("rows by the broker", contents.Rows, 30))
		})
	})
	t.Run("simulator", func(t *testing.T) {
		t.Parallel()
		simulator := pinottest.New()
		simulator.Old = !givesOffsets()
		simulator.Before15 = goesSilent()
		table := simulator.AddTable(pinottest.TableSpec{Name: contractTable})
		pinotUnderTest{
			t, pinottest.NewClient(simulator),
			func(partition, n int) { table.Produce(partition, int64(n)) }, func(partition int) { table.TakeOffline(partition) }, func(string) {},
		}.check()
	})
	t.Run("a failed build", testFailedBuild)
	t.Run("dates", testDates)
	t.Run("digests", testDigests)
}

// From 1.0 to 1.4 the server says nothing of a dead thread, and only the broker still sees its segment.
func testFailedBuild(t *testing.T) {
	t.Parallel()
	const name, rows = "builds", 100
	table := newTable(t, stack.TableSpec{Name: name, Partitions: 1, Replicas: 1, FlushRows: rows})
	killThread(t, table)
	simulator := pinottest.New()
	simulator.Old = !givesOffsets()
	simulator.Before15 = goesSilent()
	simulated := simulator.AddTable(pinottest.TableSpec{Name: name, Partitions: 1, Replicas: 1, FlushRows: rows})
	simulated.BreakBuilds(true)
	simulated.Produce(0, rows+50)

	for _, client := range []*pinot.Client{realClient(t), pinottest.NewClient(simulator)} {
		segment := got(client.IdealState(t.Context(), name))(t).Newest[0].Name
		eventually(t, func() error {
			consumers, err1 := client.Consumers(t.Context(), name)
			copies, err2 := client.Copies(t.Context(), name, pinot.CopyQuery{Segments: []string{segment}})
			dead := len(consumers.List) == 1 && consumers.List[0].Dead
			return errors.Join(err1, err2, same("silent", len(consumers.List) == 0, goesSilent()), same("dead", dead, !goesSilent()), same("rows", copies[segment].Rows, rows))
		})
	}
	recordScene(t, table, "build_failed")
}

func realClient(t *testing.T) *pinot.Client {
	return got(pinot.NewClient(pinot.Options{Controllers: []*url.URL{got(pinot.ParseAddress(cluster.ControllerURL))(t)}}))(t)
}

func testDates(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		stack.TextTime
		unit time.Duration
	}{
		{stack.TextTime{DataType: "STRING", Format: "1:MILLISECONDS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm:ss", Pattern: "yyyy-MM-dd HH:mm:ss", Zone: "UTC"}, time.Second},
		{stack.TextTime{DataType: "STRING", Format: "1:SECONDS:SIMPLE_DATE_FORMAT:yyyy-MM-dd'T'HH:mm:ss tz(Asia/Tokyo)", Pattern: "yyyy-MM-dd'T'HH:mm:ss", Zone: "Asia/Tokyo"}, time.Second},
		{stack.TextTime{DataType: "STRING", Format: "SIMPLE_DATE_FORMAT|yyyy-MM-dd HH:mm|America/New_York", Pattern: "yyyy-MM-dd HH:mm", Zone: "America/New_York"}, time.Minute},
		{stack.TextTime{DataType: "INT", Format: "1:DAYS:SIMPLE_DATE_FORMAT:yyyyMMdd", Pattern: "yyyyMMdd", Zone: "UTC"}, 24 * time.Hour},
	} {
		table := newTable(t, stack.TableSpec{Name: fmt.Sprint("dates_", i), Partitions: 1, Replicas: 1, TextTime: &c.TextTime})
		before := time.Now().Truncate(c.unit)
		must(t, table.Produce(t.Context(), 0, 5))
		after := time.Now()
		client := realClient(t)
		column := got(client.TimeColumn(t.Context(), table.Name, "date"))(t)
		eventually(t, func() error {
			contents, err := client.Contents(t.Context(), table.Name, column)
			if err == nil && (contents.Latest.Before(before) || contents.Latest.After(after)) {
				err = fmt.Errorf("%s: want the newest event at %s, have %s", c.Format, before, contents.Latest)
			}
			return err
		})
	}
}

func same[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s: want %v, have %v", what, want, got)
	}
	return nil
}

// consumersAre takes partition/sequence@offset for each consumer.
func (p pinotUnderTest) consumersAre(want string) []pinot.Consumer {
	p.Helper()
	var consumers pinot.Consumers
	eventually(p, func() (err error) {
		consumers, err = p.client.Consumers(p.Context(), contractTable)
		var all []string
		for _, c := range consumers.List {
			all = append(all, fmt.Sprintf("%d/%d@%s", c.Partition, c.Sequence, c.Offset))
		}
		return errors.Join(err, same("consumers", fmt.Sprint(all), want))
	})
	return consumers.List
}

// newest is of partition 0.
func (p pinotUnderTest) newest() pinot.Segment {
	return got(p.client.IdealState(p.Context(), contractTable))(p).Newest[0]
}

func (p pinotUnderTest) apply(change pinot.Change) {
	p.Helper()
	must(p, p.client.Apply(p.Context(), change))
}

func (p pinotUnderTest) check() {
	p.checkReads()
	p.checkOffline()
	p.checkCommitAndPause()
}

func (p pinotUnderTest) checkReads() {
	ctx := p.Context()
	config := got(p.client.TableConfig(ctx, contractTable+"_REALTIME"))(p)
	column := got(p.client.TimeColumn(ctx, contractTable, config.TimeColumn))(p)
	_, noConfig := p.client.TableConfig(ctx, "absent")
	_, noConsumers := p.client.Consumers(ctx, "absent")
	_, noPause := p.client.Pause(ctx, "absent")
	_, noView := p.client.ExternalView(ctx, "absent")
	_, noJobs := p.client.Jobs(ctx, "absent")
	_, noSegment := p.client.SegmentMetadata(ctx, contractTable, "absent")
	_, noInstance := p.client.Restarting(ctx, "Server_absent_1")
	_, noSession := p.client.SessionOf(ctx, "Server_absent_1")
	for _, err := range []error{noPause, noView, noJobs, noSegment, noInstance, noSession} {
		must(p, same(fmt.Sprintf("%v is Pinot's own 404", err), errors.Is(err, pinot.ErrNotFound), true))
	}
	must(p, errors.Join(
		same("listed", slices.Contains(got(p.client.Tables(ctx))(p), contractTable), true),
		same("one Kafka stream from the smallest offset", len(config.Streams) == 1 && config.Streams[0].IsKafka() && config.Streams[0].FromSmallest, true),
		same("time column", column, pinot.TimeColumn{Name: "timestamp", Unit: time.Millisecond}),
		same("an absent table's config is not found", errors.Is(noConfig, pinot.ErrNotFound), true),
		same("an absent table's consumers fail otherwise", noConsumers != nil && !errors.Is(noConsumers, pinot.ErrNotFound), true),
	))

	p.produce(0, 25)
	consumers := p.consumersAre("[0/0@25 0/0@25 1/0@0 1/0@0]")
	busy, idle := consumers[0], consumers[2]
	eventually(p, func() error {
		contents, err := p.client.Contents(ctx, contractTable, column)
		return errors.Join(err, same("rows", contents.Rows, 25), same("a recent event", time.Since(contents.Latest).Abs() < time.Hour, true))
	})
	must(p, errors.Join(
		same("Pinot gives the stream's end", busy.Upstream == "25", givesOffsets()),
		same("and the last row's time", !busy.LastRow.IsZero() && busy.AvailabilityLag != nil && idle.NoRowYet, givesOffsets()),
		same("the server is live", slices.Contains(got(p.client.LiveInstances(ctx))(p), busy.Server), true),
		same("it is restarting", got(p.client.Restarting(ctx, busy.Server))(p), false),
		same("a rebalance", got(p.client.Jobs(ctx, contractTable))(p).RebalanceHeartbeat.IsZero(), true),
		same("paused topics", len(got(p.client.PausedTopics(ctx, contractTable))(p)), 0),
	))
	p.checkCopies(busy.Segment, idle.Segment, column)
	p.scene("consuming")
}

// checkCopies takes a segment that has 25 rows, and one that has none.
func (p pinotUnderTest) checkCopies(full, empty string, column pinot.TimeColumn) {
	count := func(query pinot.CopyQuery) map[string]pinot.Copy {
		query.Segments = []string{full, empty}
		query.Column = column
		return got(p.client.Copies(p.Context(), contractTable, query))(p)
	}
	all := count(pinot.CopyQuery{})
	_, emptyIsCounted := all[empty]
	must(p, errors.Join(
		same("rows of the segment", all[full].Rows, 25),
		same("a segment with no rows has a count of 0", emptyIsCounted && all[empty].Rows == 0, true),
		same("its first rows", count(pinot.CopyQuery{FirstRows: 10})[full].Rows, 10),
		same("rows up to the newest", count(pinot.CopyQuery{Until: all[full].Newest})[full].Rows, 25),
		same("rows before the oldest", count(pinot.CopyQuery{Until: all[full].Oldest.Add(-time.Millisecond)})[full].Rows, 0),
	))

	shape := got(p.client.Shape(p.Context(), contractTable))(p)
	revisions := got(p.client.Revisions(p.Context(), contractTable, shape.Schema))(p)
	hosts := map[string]bool{}
	hashes := map[string]bool{}
	for range 12 {
		query := pinot.SampleQuery{Segments: []string{full, empty}, Columns: shape.SteadyColumns, Positions: []int64{0, 24, 25}}
		samples := got(p.client.Samples(p.Context(), contractTable, query))(p)
		must(p, same("rows in the samples", fmt.Sprint(len(samples[full].Hashes), len(samples[empty].Hashes)), "2 0"))
		hosts[samples[full].Host] = true
		hashes[fmt.Sprint(samples[full].Hashes)] = true
	}
	manyNames := append(slices.Repeat([]string{empty}, 12), full)
	must(p, errors.Join(
		same("hosts that answer", len(hosts), 2),
		same("different samples", len(hashes), 1),
		same("a count names its host", hosts[count(pinot.CopyQuery{ByHost: true})[full].Host], true),
		same("rows among many names", got(p.client.Copies(p.Context(), contractTable, pinot.CopyQuery{Segments: manyNames}))(p)[full].Rows, 25),
		same("a function that is not repeatable", shape.Unrepeatable, ""),
		same("the config is recent", time.Since(revisions[0].Written).Abs() < time.Hour, true),
	))
}

func (p pinotUnderTest) checkOffline() {
	p.takeOffline(0)
	p.consumersAre("[1/0@0 1/0@0]")
	dead := p.newest()
	eventually(p, func() error {
		external, err := p.client.ExternalView(p.Context(), contractTable)
		return errors.Join(err, same("OFFLINE in both views", dead.Count(pinot.Offline)+external.Newest[0].Count(pinot.Offline), 4))
	})
	p.scene("offline")
	for server := range dead.Replicas { // accepted, and to no effect
		p.apply(pinot.ResetReplica(contractTable, dead.Name, server))
		p.apply(pinot.TakeOffline(dead.Name, server, "0"))
		must(p, same("restarted", got(p.client.RestartedSince(p.Context(), contractTable, dead.Name, server))(p), false))
	}
	must(p, same("still OFFLINE", p.newest().Count(pinot.Offline), 2))

	p.apply(pinot.RunValidation(contractTable, false))
	p.consumersAre("[0/1@25 0/1@25 1/0@0 1/0@0]")
	metadata := got(p.client.SegmentMetadata(p.Context(), contractTable, p.newest().Name))(p)
	must(p, same("the successor starts where the dead segment did", fmt.Sprint(metadata.Status, " ", metadata.Start, metadata.End), "IN_PROGRESS 0"))
}

func (p pinotUnderTest) checkCommitAndPause() {
	ctx, committed := p.Context(), p.newest().Name
	p.apply(pinot.ForceCommit(contractTable, committed))
	other := 0
	if !cluster.AtLeast(1, 1) {
		other++
	}
	p.consumersAre(fmt.Sprintf("[0/2@25 0/2@25 1/%d@0 1/%[1]d@0]", other))

	p.apply(pinot.PauseTable(contractTable, "a & b"))
	p.consumersAre("[]")
	pause := got(p.client.Pause(ctx, contractTable))(p)
	metadata := got(p.client.SegmentMetadata(ctx, contractTable, p.newest().Name))(p)
	must(p, errors.Join(
		same("drained", pause.Active && len(pause.Consuming) == 0 && p.newest().Count(pinot.Online) == 2, true),
		same("sealed", fmt.Sprint(metadata.Status, " ", metadata.End), "DONE 25"),
		same("comments are kept", pause.KeepsComments && pause.Comment == "a & b" && pause.Reason == pinot.ReasonAdministrative, cluster.AtLeast(1, 3)),
	))
	p.scene("paused")

	p.produce(0, 5)
	p.apply(pinot.ResumeTable(contractTable))
	p.consumersAre(fmt.Sprintf("[0/3@30 0/3@30 1/%d@0 1/%[1]d@0]", other+1))
	must(p, same("paused", got(p.client.Pause(ctx, contractTable))(p).Active, false))
	must(p, same("segments made", got(p.client.SegmentsMade(ctx))(p)[contractTable], 4+other+2))
}
