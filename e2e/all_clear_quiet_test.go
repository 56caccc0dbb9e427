//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

var quietFor = flag.Duration("quiet-for", 20*time.Minute, "how long TestAllClearQuiet watches its tables")

const (
	// quietSteps divides the run. A partition commits about once in each step.
	quietSteps = 20
	// shortestSegment keeps a short run from committing twice between two polls.
	shortestSegment = 20 * time.Second

	notHeartbeat = `alertname!="PinotGuardHeartbeat"`
)

// TestAllClearQuiet has a live guard with the shipped settings watch sound tables through a cluster's routine.
// It stops no server that has another test's tables, so it runs beside the other parallel tests.
func TestAllClearQuiet(t *testing.T) {
	if !cluster.AtLeast(1, 5) {
		t.Skip("the minion is fetched from Pinot 1.5 on")
	}
	t.Parallel()
	q := startQuietRun(t)
	for _, event := range []struct {
		step   int
		happen func()
	}{
		{2, q.moveToOffline},
		{5, q.compact},
		{8, q.rebalance},
		{11, q.reloadWithIndex},
		{13, q.moveToOffline},
		{14, q.compact},
	} {
		time.Sleep(time.Until(q.began.Add(time.Duration(event.step) * q.step)))
		event.happen()
	}
	// The last event's false alarm needs a round of the account, and then its own wait.
	time.Sleep(max(time.Until(q.began.Add(*quietFor)), 5*q.step))

	q.noneIsAtFault()
	q.haveCommitted()
	q.wereChecked()
	q.raisedNothing()
	q.answerRightly()
}

type quietRun struct {
	*testing.T
	guard  *stack.Guard
	tables map[string]*busyTable // by kind
	spare  *stack.Server
	began  time.Time

	step, segmentTime time.Duration
	offlineRows       int // that the hybrid table's offline half served after the last move
}

func startQuietRun(t *testing.T) *quietRun {
	q := &quietRun{T: t, tables: map[string]*busyTable{}, step: *quietFor / quietSteps}
	q.segmentTime = max(q.step, shortestSegment)

	minion := got(cluster.StartMinion(t.Context()))(t)
	q.spare = got(cluster.StartSpareServer(t.Context()))(t)
	t.Cleanup(func() {
		minion.Stop(syscall.SIGKILL)
		if t.Failed() {
			t.Logf("--- minion ---\n%s\n--- spare server ---\n%s", minion.Log(60), q.spare.Log(60))
		}
		must(t, cluster.LeaveTenant(context.Background(), busyTenant, q.spare))
	})
	for _, server := range cluster.Servers {
		must(t, cluster.JoinTenant(t.Context(), busyTenant, server))
	}
	for _, kind := range busyKinds() {
		q.tables[kind.spec.Name] = startBusy(t, kind, busyRate*int(q.segmentTime.Seconds()))
	}

	q.guard = startGuard(t, stack.GuardSpec{Tables: "busy_.*", Live: true, Shipped: true, Kafka: true})
	q.began = time.Now()
	q.logSigns()
	return q
}

func (q *quietRun) say(format string, args ...any) {
	q.Helper()
	q.Logf("%s (%s) %s", time.Now().Format(time.TimeOnly), time.Since(q.began).Round(time.Second), fmt.Sprintf(format, args...))
}

// each does something to all tables at once. A failure does not end the run, as the rest still has something to show.
func (q *quietRun) each(do func(*busyTable) error) {
	var all sync.WaitGroup
	for _, table := range q.tables {
		all.Go(func() {
			if err := do(table); err != nil {
				q.Errorf("%s: %v", table.Name, err)
			}
		})
	}
	all.Wait()
}

// repeat does something until it shows, as an operator's schedule would.
func (q *quietRun) repeat(do, shows func() error) error {
	return stack.Await(q.Context(), stack.Patience, func() error {
		failure := do()
		if err := stack.Await(q.Context(), 20*time.Second, shows); err != nil {
			return errors.Join(failure, err)
		}
		return nil
	})
}

func (q *quietRun) repeatTask(table *busyTable, task string, shows func() error) {
	run := func() error {
		q.say("%s of %s begins", task, table.Name)
		subtasks, err := table.RunTask(q.Context(), task)
		q.say("%s of %s has ended: %v, error %v", task, table.Name, slices.Sorted(maps.Values(subtasks)), err)
		return err
	}
	if err := q.repeat(run, shows); err != nil {
		q.Errorf("%s of %s: %v", task, table.Name, err)
	}
}

// Each run of the task moves one hour. The time boundary lies an hour before the newest offline row, so the first is not enough.
func (q *quietRun) moveToOffline() {
	table := q.tables["hybrid"]
	q.repeatTask(table, offlineTask, func() error {
		rows, err := table.OfflineRows(q.Context())
		if err != nil || rows <= q.offlineRows {
			return errors.Join(err, fmt.Errorf("the offline half serves %d rows, and served %d", rows, q.offlineRows))
		}
		q.offlineRows = rows
		q.say("the offline half of %s serves %d rows", table.Name, rows)
		return nil
	})
}

// The task deletes a segment that has no valid row, and rewrites one that has few.
func (q *quietRun) compact() {
	table := q.tables["upsert"]
	mostRows := map[string]int{}
	whole := func(segment string) bool { return mostRows[segment] >= table.FlushRows }
	shows := func() error {
		rows, rowsErr := table.RowsBySegment(q.Context())
		ideal, idealErr := table.IdealState(q.Context())
		if err := errors.Join(rowsErr, idealErr); err != nil {
			return err
		}
		for segment, n := range rows {
			mostRows[segment] = max(mostRows[segment], n)
		}
		var rewritten, deleted []string
		for segment := range mostRows {
			switch {
			case ideal[segment] == nil:
				deleted = append(deleted, segment)
			case whole(segment) && 0 < rows[segment] && rows[segment] < table.FlushRows/2:
				rewritten = append(rewritten, segment)
			}
		}
		if len(rewritten) == 0 || len(deleted) == 0 {
			return fmt.Errorf("%q are rewritten and %q deleted; the rows are %v", rewritten, deleted, rows)
		}
		q.say("compaction has rewritten %q, and deleted %q", rewritten, deleted)
		return nil
	}
	_ = shows() // it notes the rows before the task
	q.repeatTask(table, compactionTask, shows)
}

// The spare server takes the place of another, as when a machine is retired.
func (q *quietRun) rebalance() {
	retired := cluster.Servers[1]
	q.say("the rebalance from %s to %s begins", retired.Instance, q.spare.Instance)
	must(q, cluster.JoinTenant(q.Context(), busyTenant, q.spare))
	must(q, cluster.LeaveTenant(q.Context(), busyTenant, retired))
	q.each(func(table *busyTable) error {
		before, err := table.ExternalView(q.Context())
		if err != nil {
			return err
		}
		finished := before.On(retired, "ONLINE")
		if finished == 0 {
			return fmt.Errorf("there is no finished segment to move: %v", before)
		}
		if err := table.Rebalance(q.Context()); err != nil {
			return err
		}
		return stack.Await(q.Context(), stack.Patience, func() error {
			view, err := table.ExternalView(q.Context())
			hasLeft := view.On(retired, "ONLINE")+view.On(retired, "CONSUMING") == 0
			hasArrived := view.On(q.spare, "ONLINE") >= finished && view.On(q.spare, "CONSUMING") == table.Partitions
			if err != nil || !hasLeft || !hasArrived {
				return errors.Join(err, fmt.Errorf("the segments have not moved: %v", view))
			}
			q.say("%s has moved, with %d finished segments", table.Name, finished)
			return nil
		})
	})
}

// A reload also commits the consuming segments, but for those of a partial upsert table.
func (q *quietRun) reloadWithIndex() {
	const column, index, section = "id", "bloom_filter", `"tableIndexConfig":{`
	q.say("the reload begins")
	q.each(func(table *busyTable) error {
		with, all, err := table.Indexed(q.Context(), column, index)
		if err != nil || with > 0 || all == 0 {
			return errors.Join(err, fmt.Errorf("before the reload, %d of %d replicas have the index", with, all))
		}
		if err := table.EditConfig(q.Context(), section, section+`"bloomFilterColumns":["`+column+`"],`); err != nil {
			return err
		}
		reload := func() error { return table.ReloadAll(q.Context()) }
		return q.repeat(reload, func() error {
			with, all, err := table.Indexed(q.Context(), column, index)
			if err != nil || with == 0 || with < all {
				return errors.Join(err, fmt.Errorf("%d of %d replicas have the new index", with, all))
			}
			q.say("all %d replicas of %s's finished segments have the new index", all, table.Name)
			return nil
		})
	})
}

func (q *quietRun) noneIsAtFault() {
	const well, cannotTell = 0, 3
	q.each(func(table *busyTable) error {
		var failures []error
		for _, command := range [][]string{{"check"}, {"audit", "--deep"}} {
			args := slices.Concat(command, []string{table.Name, "--kafka.enabled", "--pinot.controller-url=" + cluster.ControllerURL})
			cmd := q.guard.Command(q.Context(), "pinot-exporter", args...)
			out, _ := cmd.CombinedOutput() // the exit code is judged
			code := cmd.ProcessState.ExitCode()
			q.say("%s %s exits with %d:\n%s", strings.Join(command, " "), table.Name, code, out)
			mayBeInDoubt := table != q.tables["plain"]
			if isRight := code == well || (code == cannotTell && mayBeInDoubt); !isRight {
				failures = append(failures, fmt.Errorf("%s exits with %d", command[0], code))
			}
		}
		return errors.Join(failures...)
	})
}

// A table that drops one record in five fills its segments more slowly.
func (q *quietRun) haveCommitted() {
	fewest := int(*quietFor/q.segmentTime) * 2 / 3
	q.each(func(table *busyTable) error {
		ideal, err := table.IdealState(q.Context())
		for partition := range table.Partitions {
			if _, commits := ideal.Newest(partition); commits < fewest {
				err = errors.Join(err, fmt.Errorf("partition %d has committed %d times, and not %d", partition, commits, fewest))
			}
		}
		return err
	})
}

// wereChecked is what makes the silence mean something. A round may fail while segments move, and the next is minutes later.
func (q *quietRun) wereChecked() {
	const (
		leastShare = 2.0 / 3
		isChecked  = `(pinot_table_account_success{table=%[1]q} * (time() - pinot_table_account_timestamp_seconds{table=%[1]q} < bool 300))`
		every      = 15
	)
	seconds := int(time.Since(q.began).Seconds())
	q.each(func(table *busyTable) error {
		checked := fmt.Sprintf(isChecked, table.Name)
		series, err := q.guard.Series(q.Context(), withValues(fmt.Sprintf("sum_over_time(%s[%ds:%ds])", checked, seconds, every)))
		if err != nil || len(series) == 0 {
			return errors.Join(err, errors.New("it never had an account"))
		}
		times, err := strconv.Atoi(series[0]["value"])
		share := float64(times*every) / float64(seconds)
		q.say("%s had a whole and fresh account for %.0f%% of the run", table.Name, 100*share)
		if err != nil || share < leastShare {
			return errors.Join(err, fmt.Errorf("it had a whole and fresh account for only %.0f%% of the run", 100*share))
		}
		return q.guard.AwaitSeries(q.Context(), "%s == 1", checked)
	})
	must(q, q.guard.AwaitSeries(q.Context(), "pinot_remediator_live == 1 and changes(pinot_remediator_last_heartbeat_timestamp_seconds[%ds]) > 0", seconds))
}

func (q *quietRun) raisedNothing() {
	query := fmt.Sprintf(`max_over_time(ALERTS{%s, alertstate="firing"}[1d])`, notHeartbeat)
	if alerts := got(q.guard.Series(q.Context(), query))(q); len(alerts) > 0 {
		q.Errorf("false alarms: %v", alerts)
	}
	if messages := q.guard.Slack.Messages(); len(messages) > 0 {
		q.Errorf("Slack was told: %s", messages)
	}
	if calls := q.guard.Tap.Changes(); len(calls) > 0 {
		q.Errorf("the remediator sent %q", calls)
	}
}

// answerRightly tells a false alarm from a true one.
func (q *quietRun) answerRightly() {
	q.each(func(table *busyTable) error {
		if err := table.stop(); err != nil {
			return err
		}
		return stack.Await(q.Context(), time.Minute, func() error { return table.answersRightly(q.Context()) })
	})
}
