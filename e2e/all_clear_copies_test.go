//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	copiesMissing = "PinotCopiesMissing"
	rowsMisplaced = "PinotRowsMisplaced"

	peerDownload = `{"segmentsConfig": {"peerSegmentDownloadScheme": "http"}}`
)

// From 1.6 a replica mostly throws away a copy of its own that differs from the committed one, unless the table is pauseless.
func onlyPauselessKeepsOwnCopies() bool { return cluster.AtLeast(1, 6) }

// TestAllClearCopies has a live guard with the shipped settings watch tables whose copies go wrong.
func TestAllClearCopies(t *testing.T) {
	t.Parallel()
	g := startGuard(t, stack.GuardSpec{Tables: "copies_.*", Live: true, Shipped: true, Kafka: true})
	pauseless := onlyPauselessKeepsOwnCopies()
	for name, c := range map[string]struct {
		spec  stack.TableSpec
		story func(copied)
	}{
		"short":          {stack.TableSpec{Pauseless: pauseless}, copied.shortCopy},
		"short_upsert":   {stack.TableSpec{Pauseless: pauseless, Upsert: "FULL"}, copied.shortUpsertCopy},
		"failed":         {stack.TableSpec{}, copied.failedDownload},
		"not_uploaded":   {stack.TableSpec{Overlays: []string{peerDownload}}, copied.lostUpload},
		"store_down":     {stack.TableSpec{Overlays: []string{peerDownload}}, copied.deepStoreStaysDown},
		"short_no_store": {stack.TableSpec{Pauseless: pauseless, Overlays: []string{peerDownload}}, copied.shortCopyAndLostUpload},
		"scattered":      {stack.TableSpec{Upsert: "FULL", Replicas: 1}, copied.scatteredPartition},
		"mispartitioned": {stack.TableSpec{Partitions: 2, Partitioned: true, Overlays: []string{`{"routing": {"segmentPrunerTypes": ["partition"]}}`}}, copied.wrongPartition},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.spec.Name = "copies_" + name
			c.story(newCopied(t, g, c.spec))
		})
	}
}

// A copied table has one partition, which commits at 120 rows, unless its spec says otherwise.
type copied struct{ audited }

func newCopied(t *testing.T, g *stack.Guard, spec stack.TableSpec) copied {
	spec.Partitions = max(1, spec.Partitions)
	if spec.FlushRows == 0 {
		spec.FlushRows = 120
	}
	c := copied{audited{T: t, watchers: watchers{guard: g}, table: newTable(t, spec)}}
	c.awaitRound(g)
	return c
}

func (c copied) send(n int) { must(c, c.table.Produce(c.Context(), 0, n)) }

func (c copied) first() string { return got(c.table.IdealState(c.Context()))(c).Segments(0)[0] }

// answersAre waits until a query, put to every replica, gives exactly these answers.
func (c copied) answersAre(selection string, want ...float64) {
	c.Helper()
	must(c, stack.Await(c.Context(), 2*time.Minute, func() error {
		answers := map[float64]bool{}
		for range 12 {
			rows, err := cluster.Query(c.Context(), fmt.Sprintf(selection, c.table.Name))
			if err != nil {
				return err
			}
			answers[rows[0][0]] = true
		}
		return same(selection, fmt.Sprint(slices.Sorted(maps.Keys(answers))), fmt.Sprint(want))
	}))
}

const (
	countOfRows  = "SELECT COUNT(*) FROM %s"
	sumOfAmounts = "SELECT SUM(amount) FROM %s"
)

// bothSay waits for check and audit --deep to end with a code, and returns what check printed.
func (c copied) bothSay(code int, texts ...string) (printed string) {
	c.Helper()
	for _, command := range [][2]string{{"audit", "--deep"}, {"check", "--window=2s"}} {
		must(c, stack.Await(c.Context(), time.Minute, func() error {
			out, have := c.run(command[0], command[1]+" --kafka.enabled")
			printed = string(out)
			if have != code {
				return fmt.Errorf("%s: want exit code %d, have %d and\n%s", command[0], code, have, out)
			}
			return nil
		}))
		wantText(c.T, printed, texts...)
	}
	c.Log(printed)
	return printed
}

func (c copied) alertsWithinFiveMinutes(struck time.Time, alert string, causes ...string) {
	c.Helper()
	c.alerts(c.guard, alert, causes...)
	took := time.Since(struck).Round(time.Second)
	c.Logf("%s fired after %s.", alert, took)
	if took > 5*time.Minute {
		c.Error("that is more than five minutes")
	}
}

// Copies are repaired one table at a time, and a repair that fails takes three minutes.
const turnComesWithin = 8 * time.Minute

func (c copied) ends(outcome, refusal string) stack.Incident {
	c.Helper()
	incident := got(c.guard.AwaitOutcome(c.Context(), turnComesWithin, c.table.Name, outcome, refusal))(c)
	c.Logf("%s %s: %q %s%s", outcome, refusal, incident.Calls, incident.Proof, incident.Detail)
	return incident
}

func (c copied) isWellAgain(alert string, rows float64) {
	c.Helper()
	c.answersAre(countOfRows, rows)
	c.bothSay(0)
	c.stopsAlerting(alert)
}

// The hung replica is interrupted at its peer's commit, drops the record in hand, and builds its own copy.
func (c copied) hangBeforeCommit() (struck time.Time) {
	c.send(100)
	c.answersAre("SELECT MAX(id) FROM %s", 100)
	undo := undoLater(c, got(c.table.HangConsumers(cluster.Servers[0]))(c))
	c.send(1)
	c.answersAre("SELECT MAX(id) FROM %s", 100, 101)
	time.Sleep(2 * time.Second) // until the thread has taken the record
	must(c, undo())
	c.send(20)
	struck = time.Now()
	awaitSequence(c, c.table, 1)
	return struck
}

func (c copied) shortCopy() {
	struck := c.hangBeforeCommit()
	c.answersAre(countOfRows, 120, 121)
	c.bothSay(1, "119 on server-0", "120 on server-1")
	c.alertsWithinFiveMinutes(struck, replicasDiverged, "differ by 1 rows")
	c.ends("healed", "")
	sent(c, c.guard, c.table, "/reload")
	c.isWellAgain(replicasDiverged, 121)
}

func (c copied) shortUpsertCopy() {
	struck := c.hangBeforeCommit()
	c.alertsWithinFiveMinutes(struck, replicasDiverged, "differ by 1 rows")
	c.ends("healed", "")
	c.answersAre("SELECT SUM(id) FROM %s", 112+113+114+115+116+117+118+119+120+121)
	c.isWellAgain(replicasDiverged, stack.Keys)
}

func (c copied) failedDownload() {
	c.send(250)
	awaitSequence(c, c.table, 2)
	c.awaitRound(c.guard) // so that the fault waits longest for the next
	segment := c.first()
	undo := undoLater(c, got(c.table.BreakDeepStore())(c))
	must(c, c.table.RemoveLocalCopy(segment, cluster.Servers[0]))
	must(c, c.table.Reset(c.Context(), segment, cluster.Servers[0]))
	eventually(c, func() error {
		view, err := c.table.ExternalView(c.Context())
		return errors.Join(err, same("state", view[segment][cluster.Servers[0].Instance], "ERROR"))
	})
	struck := time.Now()
	must(c, undo())
	c.bothSay(1, "is in ERROR on "+cluster.Servers[0].Instance)
	c.alertsWithinFiveMinutes(struck, copiesMissing, "replica_failed")
	watching := c.everySecond(func() error {
		rows, err := c.table.Rows(c.Context())
		return errors.Join(err, same("rows during the repair", rows, 250))
	})
	c.ends("healed", "")
	watching()
	c.isWellAgain(copiesMissing, 250)
}

func (c copied) commitWithoutDeepStore() (restore stack.Undo, struck time.Time) {
	if !cluster.AtLeast(1, 5) {
		c.Skip("Pinot can be asked for an upload from 1.5 on")
	}
	restore = undoLater(c, got(c.table.BreakDeepStore())(c))
	c.send(250)
	awaitSequence(c, c.table, 2)
	return restore, time.Now()
}

func (c copied) deepStoreHas(segment string) {
	c.Helper()
	if file := got(cluster.Get(c.Context(), "/segments/"+c.table.Name+"/"+segment))(c); len(file) == 0 {
		c.Errorf("the deep store's copy of %s is empty", segment)
	}
}

func (c copied) lostUpload() {
	restore, struck := c.commitWithoutDeepStore()
	must(c, restore())
	c.bothSay(1, "has no download address")
	c.alertsWithinFiveMinutes(struck, copiesMissing, "deep_store_copy_missing")
	c.ends("healed", "")
	sent(c, c.guard, c.table, "/uploadFromServerToDeepstore")
	c.deepStoreHas(c.first())
	c.isWellAgain(copiesMissing, 250)
}

func (c copied) deepStoreStaysDown() {
	restore, _ := c.commitWithoutDeepStore()
	wantText(c.T, c.ends("failed", "no_cure_left").Detail, "pinot-remediator heal "+c.table.Name)
	c.answersAre(countOfRows, 250)
	must(c, restore())
	c.runsHeal()
	c.deepStoreHas(c.first())
	c.isWellAgain(copiesMissing, 250)
}

// The service may be looking at the table just then, or may get there first.
func (c copied) runsHeal() {
	c.Helper()
	must(c, stack.Await(c.Context(), time.Minute, func() error {
		out, err := c.guard.Command(c.Context(), "pinot-remediator", "heal", c.table.Name, "--yes").CombinedOutput()
		c.Logf("%s", out)
		return err
	}))
}

var printedCurl = regexp.MustCompile(`(curl .*?)[.,](?:\s|$)`)

// runsCurls runs the commands of some advice as they are printed.
func (c copied) runsCurls(advice string, want int) {
	c.Helper()
	commands := printedCurl.FindAllStringSubmatch(advice, -1)
	must(c, same("commands in "+advice, len(commands), want))
	dir := c.TempDir()
	for _, command := range commands {
		shell := exec.CommandContext(c.Context(), "sh", "-c", command[1]+" -sS")
		shell.Dir = dir
		out, err := shell.CombinedOutput()
		c.Logf("%s\n%.300s", command[1], out)
		must(c, err)
	}
}

func (c copied) shortCopyAndLostUpload() {
	restore := undoLater(c, got(c.table.BreakDeepStore())(c))
	c.hangBeforeCommit()
	c.answersAre(countOfRows, 120, 121)
	must(c, restore())
	advice := c.ends("refused", "no_safe_cure").Detail
	sent(c, c.guard, c.table)
	wantText(c.T, advice, "the server on server-1")
	c.runsCurls(strings.ReplaceAll(advice, "SERVER:ADMIN_PORT", cluster.Servers[1].AdminAddress()), 2)
	c.runsHeal()
	c.isWellAgain(replicasDiverged, 121)
	c.deepStoreHas(c.first())
}

func (c copied) scatteredPartition() {
	c.send(120)
	awaitSequence(c, c.table, 1)
	view := got(c.table.IdealState(c.Context()))(c)
	consuming, _ := view.Newest(0)
	elsewhere := slices.IndexFunc(cluster.Servers, func(s *stack.Server) bool { return view[consuming][s.Instance] == "" })
	must(c, c.table.MoveSegment(c.Context(), consuming, "CONSUMING", cluster.Servers[elsewhere]))
	eventually(c, func() error {
		view, err := c.table.ExternalView(c.Context())
		return errors.Join(err, same("replicas", fmt.Sprint(view[consuming]), fmt.Sprint(map[string]string{cluster.Servers[elsewhere].Instance: "CONSUMING"})))
	})
	c.send(stack.Keys)
	c.answersAre(countOfRows, 2*stack.Keys)
	advice := c.bothSay(1, "is not on the same servers as")
	must(c, c.guard.AwaitSeries(c.Context(), `pinot_partition_faulty_segments{table=%q}`, c.table.Name))
	c.alerts(c.guard, rowsMisplaced, "partition_scattered")
	c.runsCurls(advice, 1)
	c.isWellAgain(rowsMisplaced, stack.Keys)
}

// The producer puts the keys 0 to 9 into partition 0, and the config puts the odd ones into partition 1.
func (c copied) wrongPartition() {
	const byKey = `SELECT COUNT(*) FROM %s WHERE "key" = 1`
	c.send(140)
	awaitSequence(c, c.table, 1)
	c.answersAre(countOfRows, 140)
	c.answersAre(byKey, 12)
	c.bothSay(1, "has rows that the config puts into partition 1")
	c.alerts(c.guard, rowsMisplaced, "rows_mispartitioned")
	must(c, c.table.EditConfig(c.Context(), `"segmentPrunerTypes":["partition"]`, `"segmentPrunerTypes":[]`))
	c.answersAre(byKey, 14)
	c.bothSay(0)
}

// TestAllClearValues restarts the servers, so it runs alone.
func TestAllClearValues(t *testing.T) {
	g := startGuard(t, stack.GuardSpec{Tables: "values_.*", Live: true, Shipped: true, Kafka: true})
	spoil := func(name string, pauseless bool) copied {
		spec := stack.TableSpec{Name: name, Partitions: 1, FlushRows: 500, Upsert: "PARTIAL", Pauseless: pauseless}
		c := copied{audited{T: t, watchers: watchers{guard: g}, table: newTable(t, spec)}}
		c.send(700)
		awaitSequence(t, c.table, 1)
		c.answersAre(sumOfAmounts, 700)
		return c
	}
	idle := spoil("values_idle", false)
	committed := spoil("values_committed", onlyPauselessKeepsOwnCopies())
	idle.bothSay(0)
	for _, c := range []copied{idle, committed} {
		must(t, g.AwaitSeries(t.Context(), `pinot_table_account_success{table=%q} == 1`, c.table.Name))
	}
	struck := time.Now()
	for _, c := range []copied{idle, committed} {
		must(t, c.table.Reset(t.Context(), newestSegment(t, c.table, 0), cluster.Servers[0]))
		c.answersAre(sumOfAmounts, 200, 700)
	}
	committed.send(300)
	awaitSequence(t, committed.table, 2)
	committed.answersAre(sumOfAmounts, 500, 1000)
	for _, c := range []copied{idle, committed} {
		c.bothSay(1, "different values or valid keys", "restart the servers one at a time")
	}
	for _, c := range []copied{idle, committed} {
		c.alertsWithinFiveMinutes(struck, replicasDiverged, "have different values")
	}

	for _, server := range cluster.Servers {
		restart(t, server, func() {})
		must(t, idle.table.AwaitConsuming(t.Context()))
	}
	idle.answersAre(sumOfAmounts, 700)
	// Either replica may have committed. If the wrong one did, the advice goes on to send the right values again.
	sum := got(cluster.Query(t.Context(), fmt.Sprintf(sumOfAmounts, committed.table.Name)))(t)[0][0]
	t.Logf("After the restarts, the table that had committed has the sum %v of 1000.", sum)
	for key := range stack.Keys {
		missing := (1000 - int(sum)) / stack.Keys
		must(t, committed.table.ProduceText(t.Context(), 0, fmt.Sprintf(`{"id": 0, "key": %d, "amount": %d, "timestamp": %d}`, key, missing, time.Now().UnixMilli())))
	}
	committed.answersAre(sumOfAmounts, 1000)
	for _, c := range []copied{idle, committed} {
		c.bothSay(0)
		sent(t, g, c.table)
	}
}
