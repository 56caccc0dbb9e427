//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// Pinot ties partitions to positions in the list of streams, and lets a topic be taken out of it.
func TestNoHarmRemovedTopic(t *testing.T) {
	if !cluster.AtLeast(1, 5) {
		return
	}
	stories := map[string]func(topics){"first": topics.firstIsPutBack, "last": topics.lastCommits, "stuck": topics.lastIsDeleted, "third": topics.twoAreLeft}
	for access, withKafka := range map[string]bool{"alone": false, "kafka": true} {
		g := startGuard(t, stack.GuardSpec{Tables: "removed_" + access + "_.*", Live: true, Kafka: withKafka, Config: noBrakes})
		for name, story := range stories {
			t.Run(access+"_"+name, func(t *testing.T) {
				t.Parallel()
				table := newTable(t, stack.TableSpec{Name: "removed_" + access + "_" + name, Partitions: 1})
				story(topics{t, g, table, withKafka})
			})
		}
	}
}

// topics is a table that reads several.
type topics struct {
	*testing.T
	guard     *stack.Guard
	table     *stack.Table
	withKafka bool
}

// read gives each topic fewer records than the one before, so that the offsets of one do not fit the next.
func (s topics) read(count int) (names []string) {
	for i := range count {
		name := s.table.Name + strings.Repeat("-next", i)
		if i > 0 {
			must(s, s.table.AddTopic(s.Context(), name))
			must(s, s.table.AwaitState(s.Context(), i*10000, "CONSUMING", s.table.Replicas))
		}
		must(s, s.table.ProduceTo(s.Context(), name, 100*(count-i)))
		names = append(names, name)
	}
	must(s, s.table.AwaitExactlyOnce(s.Context()))
	return names
}

func (s topics) exporterSays(command string, wants ...string) {
	s.Helper()
	args := append(strings.Fields(command), s.table.Name, "--pinot.controller-url="+cluster.ControllerURL, fmt.Sprint("--kafka.enabled=", s.withKafka))
	cmd := s.guard.Command(s.Context(), "pinot-exporter", args...)
	out, _ := cmd.CombinedOutput()
	s.Log(string(out))
	wantText(s.T, fmt.Sprintf("%sexit %d", out, cmd.ProcessState.ExitCode()), wants...)
}

func (s topics) cannotBeTold() {
	s.Helper()
	s.exporterSays("check --window=4s", "UNKNOWN", "Put the topic back", "!partition_missing", "exit 3")
	s.exporterSays("audit", "no longer in the table's config", "exit 3")
	healWith(s.T, s.guard, "--yes "+s.table.Name, "", "Refused (topic_removed)", "exit 2")
	healWith(s.T, s.guard, "--yes --partition=10000 --remedy=reset "+s.table.Name, "", "Refused (topic_removed)", "exit 2")
}

func (s topics) commitsForGood(partition int) {
	must(s, s.table.Post(s.Context(), "forceCommit?segments="+newestSegment(s, s.table, partition)))
	must(s, s.table.AwaitState(s.Context(), partition, "ONLINE", s.table.Replicas))
}

func (s topics) firstIsPutBack() {
	ctx, table := s.Context(), s.table
	names := s.read(2)
	before := got(table.Config(ctx))(s)
	must(s, table.RemoveTopic(ctx, names[0]))
	s.cannotBeTold()

	must(s, table.TakeOffline(ctx, 0, cluster.Servers[0]))
	got(s.guard.AwaitOutcome(ctx, stack.Patience, table.Name, "refused", "topic_removed"))(s)
	must(s, s.guard.AwaitSeries(ctx, `pinot_table_unknown{table=%q, reason="topic_removed"}`, table.Name))
	must(s, s.guard.AwaitSeries(ctx, `count(pinot_partition_replicas_expected{table=%q}) == 2`, table.Name))
	sent(s, s.guard, table)

	must(s, table.EditConfig(ctx, got(table.Config(ctx))(s), before))
	got(s.guard.AwaitOutcome(ctx, stack.Patience, table.Name, "healed", ""))(s)
	commitPartition(s.T, table, 10000)
	for _, name := range names {
		must(s, table.ProduceTo(ctx, name, 10))
	}
	must(s, table.AwaitExactlyOnce(ctx))
	awaitHealthy(s, s.guard, table)
}

func (s topics) lastCommits() {
	ctx, table := s.Context(), s.table
	must(s, table.RemoveTopic(ctx, s.read(2)[1]))
	s.cannotBeTold()
	s.commitsForGood(10000)
	s.exporterSays("check --window=4s --consuming-only", "HEALTHY", "exit 0")

	must(s, table.TakeOffline(ctx, 0, cluster.Servers[0]))
	got(s.guard.AwaitOutcome(ctx, stack.Patience, table.Name, "healed", ""))(s)
	must(s, table.Produce(ctx, 0, 10))
	must(s, table.AwaitExactlyOnce(ctx))
	awaitHealthy(s, s.guard, table)
}

func (s topics) lastIsDeleted() {
	ctx, table := s.Context(), s.table
	must(s, table.RemoveTopic(ctx, s.read(2)[1]))
	must(s, table.TakeOffline(ctx, 10000, cluster.Servers...))
	segment := newestSegment(s, table, 10000)
	refused := got(s.guard.AwaitOutcome(ctx, stack.Patience, table.Name, "refused", "topic_removed"))(s)
	wantText(s.T, refused.Detail, "delete "+segment)
	sent(s, s.guard, table)

	must(s, table.DeleteSegment(ctx, segment))
	table.Lose(table.Produced()-99, table.Produced())
	must(s, table.AwaitExactlyOnce(ctx))
	awaitHealthy(s, s.guard, table)
}

// Pinot can neither validate nor resume such a table until the third topic's segments are gone.
func (s topics) twoAreLeft() {
	ctx, table := s.Context(), s.table
	must(s, table.RemoveTopic(ctx, s.read(3)[2]))
	s.commitsForGood(20000)
	cycle := "--yes --partition=0 --remedy=pause-resume " + table.Name
	healWith(s.T, s.guard, cycle, "", "Refused (topic_removed)", "exit 2")
	sent(s, s.guard, table)

	must(s, table.DeleteSegments(ctx, 20000, 0))
	table.Lose(table.Produced()-99, table.Produced())
	healWith(s.T, s.guard, cycle, "", "Healed by pause-resume", "exit 0")
	must(s, table.AwaitExactlyOnce(ctx))
}
