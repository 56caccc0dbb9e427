//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// TestAllClearRecords holds check and audit to their headlines and exit codes, and follows their advice to the all-clear.
func TestAllClearRecords(t *testing.T) {
	t.Parallel()
	bin := got(stack.Binaries())(t)
	ownDecoder := map[string]string{"stream.kafka.decoder.class.name": "org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder"}
	fromLargest := map[string]string{"stream.kafka.consumer.prop.auto.offset.reset": "largest"}
	short := stack.TableSpec{FlushRows: 200}
	latest := [2]int{1, 5}
	for _, c := range []struct {
		fault
		story func(*headlined)
	}{
		{fault{name: "plain", table: stack.TableSpec{Partitions: 2, FlushRows: 200}}, (*headlined).busy},
		{fault{name: "upsert", table: stack.TableSpec{Partitions: 2, FlushRows: 200, Upsert: "FULL"}}, (*headlined).busy},
		{fault{name: "aged", table: stack.TableSpec{FlushRows: 200, KeepDays: 20}}, (*headlined).aged},
		{fault{name: "filtered", table: stack.TableSpec{KeepOneIn: 10, Stream: ownDecoder}}, (*headlined).filtered},
		{fault{name: "not_json_filter", table: stack.TableSpec{Filter: "amount < 0", Stream: ownDecoder}}, (*headlined).notJSON},
		{fault{name: "not_json_rollup", table: stack.TableSpec{Stream: ownDecoder}}, (*headlined).notJSONWithRollup},
		{fault{name: "not_json_unnest", table: stack.TableSpec{Unnest: true, Stream: ownDecoder}}, (*headlined).notJSON},
		{fault{name: "oldest_deleted", table: short, since: latest}, (*headlined).oldestDeleted},
		{fault{name: "oldest_of_largest", table: stack.TableSpec{FlushRows: 200, Stream: fromLargest}}, (*headlined).oldestOfLargest},
		{fault{name: "new_partition"}, (*headlined).newPartition},
		{fault{name: "hole", table: short}, (*headlined).hole},
		{fault{name: "old_events", table: stack.TableSpec{FlushRows: 500, KeepDays: 1, RecordAge: 48 * time.Hour}, since: latest}, (*headlined).oldEvents},
		{fault{name: "late_rows", since: latest}, (*headlined).lateRows},
		{fault{name: "longer_topic", since: latest}, (*headlined).longerTopic},
		{fault{name: "shorter_topic", since: latest}, (*headlined).shorterTopic},
		{fault{name: "topic_by_the_book", since: latest}, (*headlined).topicByTheBook},
		{fault{name: "unserved", table: short, since: latest}, (*headlined).unservedAndKept},
		{fault{name: "unserved_and_lost", table: short, since: latest}, (*headlined).unservedAndLost},
	} {
		if !c.runs() {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.table.Name = "clear_" + c.name
			c.table.Partitions = max(1, c.table.Partitions)
			h := &headlined{T: t, table: newTable(t, c.table), program: filepath.Join(bin, "pinot-exporter"), config: filepath.Join(t.TempDir(), "guard.yml")}
			must(t, os.WriteFile(h.config, []byte("{}"), 0o600))
			c.story(h)
		})
	}
}

// A headlined is a table, and someone who runs check and audit on it.
type headlined struct {
	*testing.T
	table           *stack.Table
	program, config string
	// printed is the last output that was as wanted.
	printed string
}

const (
	plainCheck = "check --window=2s"
	fullCheck  = plainCheck + " --kafka.enabled"
	deepAudit  = "audit --deep --kafka.enabled"
)

var resultWords = [...]string{"WELL", "AT FAULT", "AT FAULT", "CANNOT TELL"}

// try runs a command once.
func (h *headlined) try(command string, code int, wants ...string) error {
	args := append(strings.Fields(command), h.table.Name, "--pinot.controller-url="+cluster.ControllerURL, "--config.file="+h.config)
	cmd := exec.CommandContext(h.Context(), h.program, args...)
	out, _ := cmd.CombinedOutput() // the exit code is judged
	wants = append([]string{fmt.Sprintf("%s: %s: ", h.table.Name, resultWords[code])}, wants...)
	if code != 0 {
		wants = append(wants, "!HEALTHY", "!no record is lost")
	}
	if missing := clitest.Missing(string(out), wants...); cmd.ProcessState.ExitCode() != code || missing != nil {
		return fmt.Errorf("%s: want exit code %d and %q, have %d and\n%s", command, code, missing, cmd.ProcessState.ExitCode(), out)
	}
	h.printed = string(out)
	return nil
}

func (h *headlined) says(command string, code int, wants ...string) {
	h.Helper()
	must(h, stack.Await(h.Context(), time.Minute, func() error { return h.try(command, code, wants...) }))
	h.Logf("%s\n%s", command, h.printed)
}

func (h *headlined) bothSay(code int, wants ...string) {
	h.Helper()
	h.says(deepAudit, code, wants...)
	h.says(fullCheck, code, wants...)
}

func (h *headlined) isWell() {
	h.Helper()
	h.bothSay(0, "no record is lost")
}

var acceptLine = regexp.MustCompile(`accepted_losses in the config file: (.*)`)

// accepts copies into the config file what the last output has offered.
func (h *headlined) accepts() {
	h.Helper()
	config := "accepted_losses:\n"
	for _, match := range acceptLine.FindAllStringSubmatch(h.printed, -1) {
		config += "  - " + match[1] + "\n"
	}
	must(h, os.WriteFile(h.config, []byte(config), 0o600))
}

func (h *headlined) acceptsAndIsWell() {
	h.Helper()
	h.accepts()
	h.bothSay(0, "apart from what you have accepted", "!no record is lost")
}

// fill returns the names of the segments, by sequence.
func (h *headlined) fill(records int) map[int]string {
	produced(h, h.table, records)
	awaitSequence(h, h.table, records/h.table.FlushRows)
	return got(h.table.IdealState(h.Context()))(h).Segments(0)
}

func (h *headlined) awaitRows(want int) {
	h.Helper()
	awaitRows(h, h.table, want)
}

// A segment commits every four seconds, and no run gets a second try.
func (h *headlined) busy() {
	h.fill(250)
	feed(h, h.table, 50)
	for range 5 {
		must(h, errors.Join(h.try(fullCheck, 0, "HEALTHY", "no record is lost"), h.try(deepAudit, 0, "no record is lost")))
	}
}

func (h *headlined) awaitRetention(segments ...string) {
	eventually(h, func() error {
		ideal, err := h.table.IdealState(h.Context())
		for _, segment := range segments {
			if ideal[segment] != nil {
				return errors.Join(h.table.RunRetention(h.Context()), fmt.Errorf("%s is still there", segment))
			}
		}
		return err
	})
}

func (h *headlined) aged() {
	must(h, h.table.EditConfig(h.Context(), `"DAYS"`, `"SECONDS"`))
	segments := h.fill(650)
	h.awaitRetention(segments[0], segments[1])
	h.isWell()
}

func (h *headlined) filtered() {
	produced(h, h.table, 1000)
	h.bothSay(3, "900", "--accept-config-drops")
	h.says(fullCheck+" --consuming-only", 0, "Only consumption was checked")
	h.says(fullCheck+" --accept-config-drops", 0, "apart from what you have accepted")
	h.says(deepAudit+" --accept-config-drops", 0, "apart from what you have accepted")
}

func (h *headlined) notJSON() {
	must(h, h.table.Produce(h.Context(), 0, 100))
	must(h, h.table.ProduceUnreadable(h.Context(), 0, 900))
	h.says(deepAudit, 2, "records_undecodable", "900 dropped otherwise")
	h.says("audit --kafka.enabled", 3, "--deep")
	h.says(fullCheck, 2, "records are not JSON", "900 of the offsets 100 to 999")
	if !h.table.Unnest {
		h.acceptsAndIsWell()
		return
	}
	h.accepts()
	h.bothSay(3, "a record becomes several rows")
	h.says(fullCheck+" --accept-config-drops", 0, "apart from what you have accepted")
}

func (h *headlined) notJSONWithRollup() {
	must(h, h.table.EditConfig(h.Context(), `"aggregateMetrics":false`, `"aggregateMetrics":true,"noDictionaryColumns":["amount"]`))
	wantText(h.T, got(h.table.Config(h.Context()))(h), `"aggregateMetrics":true`)
	h.notJSON()
}

func (h *headlined) delete(segments ...string) {
	for _, segment := range segments {
		must(h, h.table.DeleteSegment(h.Context(), segment))
	}
}

func (h *headlined) uploadsAndIsWell(segments ...string) {
	for _, segment := range segments {
		must(h, h.table.UploadDeleted(h.Context(), segment))
	}
	must(h, h.table.AwaitExactlyOnce(h.Context()))
	h.isWell()
}

func (h *headlined) oldestDeleted() {
	segments := h.fill(650)
	h.delete(segments[0], segments[1])
	h.bothSay(2, "oldest_deleted", "0 to 399", "the table has no retention", "Deleted_Segments")
	h.uploadsAndIsWell(segments[0], segments[1])
}

func (h *headlined) oldestOfLargest() {
	h.delete(h.fill(650)[0])
	h.bothSay(3, "oldest_unknown")
	h.acceptsAndIsWell()
}

func (h *headlined) newPartition() {
	produced(h, h.table, 100)
	must(h, h.table.AddPartitions(h.Context(), 1))
	must(h, h.table.Produce(h.Context(), 1, 500))
	h.says(plainCheck, 3, "Kafka was not asked", "Add --kafka.enabled")
	h.says("audit", 3, "Kafka was not asked", "Add --kafka.enabled")
	if givesOffsets() {
		h.says(plainCheck+" --consuming-only", 0, "nor whether the stream has a new partition")
	}
	h.bothSay(2, "of which Pinot has no segment", "0 to 499")
	must(h, h.table.RunValidation(h.Context()))
	must(h, h.table.AwaitExactlyOnce(h.Context()))
	h.isWell()
}

func (h *headlined) hole() {
	h.delete(h.fill(650)[1])
	h.bothSay(2, "hole", "200 to 399")
	h.acceptsAndIsWell()
}

// Retention spares a partition's last finished segment.
func (h *headlined) oldEvents() {
	segments := h.fill(2200)
	h.awaitRetention(segments[0], segments[1], segments[2])
	h.bothSay(2, "retention_took_new", "0 to 1499", "retentionTimeValue and retentionTimeUnit keep events for 1d", "will do so again")
	must(h, h.table.EditConfig(h.Context(), `"retentionTimeValue":"1"`, `"retentionTimeValue":"7"`))
	h.uploadsAndIsWell(segments[0], segments[1], segments[2])
}

// produceAged returns the records that it has sent.
func (h *headlined) produceAged(n int, age time.Duration) (records []string) {
	for id := range n {
		record := fmt.Sprintf(`{"id": %d, "key": 1, "amount": 1, "timestamp": %d}`, id, time.Now().Add(-age).UnixMilli())
		must(h, h.table.ProduceText(h.Context(), 0, record))
		records = append(records, record)
	}
	return records
}

// The time boundary is a day before the newest offline row, so 60 hours ago.
func (h *headlined) lateRows() {
	undoLater(h.T, got(h.table.MakeHybrid(h.Context()))(h))
	moved := append(h.produceAged(100, 72*time.Hour), h.produceAged(100, 36*time.Hour)...)
	must(h, h.table.LoadOffline(h.Context(), moved))
	eventually(h, func() error {
		_, err := stack.Call(h.Context(), "GET", cluster.BrokerURL+"/debug/timeBoundary/"+h.table.Name, "")
		return err
	})
	h.awaitRows(200)
	h.isWell()
	g := h.startGuard()
	h.heartbeatHas(g, "")

	late := h.produceAged(50, 71*time.Hour)
	h.bothSay(2, "rows_hidden", "finds 50 fewer rows", "bufferTimePeriod")
	h.heartbeatHas(g, "records_missing")
	must(h, h.table.LoadOffline(h.Context(), late))
	h.awaitRows(250)
	h.isWell()
	h.heartbeatHas(g, "")
}

func (h *headlined) startGuard() *stack.Guard {
	return startGuard(h, stack.GuardSpec{Tables: h.table.Name, Kafka: true})
}

// heartbeatHas waits for a finding about the table, which takes the page's green away. With "", it waits for none.
func (h *headlined) heartbeatHas(g *stack.Guard, finding string) {
	h.Helper()
	query := fmt.Sprintf(`pinot_guard:findings{finding=%q}`, finding)
	if finding == "" {
		query = `pinot_guard:findings{finding="watched"} unless on (table) pinot_guard:findings{kind!="note"}`
	}
	must(h, g.AwaitSeries(h.Context(), "%s", query))
}

// changeTopic names another topic at offset 500, and commits.
func (h *headlined) changeTopic(records int) (topic string) {
	topic = h.table.Name + "-new"
	produced(h, h.table, 500)
	must(h, h.table.NameNewTopic(h.Context(), topic, records))
	must(h, h.table.Post(h.Context(), "forceCommit"))
	awaitSequence(h, h.table, 1)
	return topic
}

func (h *headlined) longerTopic() {
	topic := h.changeTopic(2000)
	h.awaitRows(2000)
	h.bothSay(2, "topic_start_skipped", "0 to 499")
	h.heartbeatHas(h.startGuard(), "records_missing") // though it has not seen the change
	must(h, h.table.ProduceTo(h.Context(), topic, 500))
	h.awaitRows(2500)
	h.acceptsAndIsWell()
}

func (h *headlined) shorterTopic() {
	topic := h.changeTopic(200)
	time.Sleep(15 * time.Second) // nothing shows when a consumer has gone to the end of the log
	h.bothSay(2, "passed over the new topic's first records", "0 to 199", "!rewind")
	must(h, h.table.ProduceTo(h.Context(), topic, 200))
	h.awaitRows(700)
	h.acceptsAndIsWell()
}

func (h *headlined) topicByTheBook() {
	produced(h, h.table, 500)
	must(h, h.table.PauseAndDrain(h.Context()))
	must(h, h.table.NameNewTopic(h.Context(), h.table.Name+"-new", 2000))
	must(h, h.table.Post(h.Context(), "resumeConsumption?consumeFrom=smallest"))
	must(h, h.table.AwaitExactlyOnce(h.Context()))
	h.isWell()
	h.says(deepAudit, 0, "topic_changed", "!overlap")
}

// resetUntil resets every replica of a finished segment. On a quiet cluster, Helix loads it again only at the next resume.
func (h *headlined) resetUntil(segment, want string) {
	for _, server := range cluster.Servers {
		must(h, h.table.Reset(h.Context(), segment, server))
	}
	eventually(h, func() error {
		view, err := h.table.ExternalView(h.Context())
		for _, server := range cluster.Servers {
			state := view[segment][server.Instance]
			if state == "OFFLINE" {
				err = errors.Join(err, h.table.Post(h.Context(), "resumeConsumption"))
			}
			err = errors.Join(err, same(segment+" on "+server.Instance, state, want))
		}
		return err
	})
}

func (h *headlined) loseEveryCopy() (segment string, restoreDeepStore stack.Undo) {
	segment = h.fill(650)[1]
	eventually(h, func() error {
		view, err := h.table.ExternalView(h.Context())
		for _, server := range cluster.Servers {
			err = errors.Join(err, same(segment, view[segment][server.Instance], "ONLINE"))
		}
		return err
	})
	restoreDeepStore = got(h.table.HideDeepStoreCopy(segment))(h)
	for _, server := range cluster.Servers {
		must(h, h.table.RemoveLocalCopy(segment, server))
	}
	h.resetUntil(segment, "ERROR")
	h.says(deepAudit, 2, "segments_unreachable", "0 to 649  450", "200 missing, recoverable")
	h.says(fullCheck, 2, "no server has these finished segments", segment, "delete the segment")
	return segment, restoreDeepStore
}

func (h *headlined) unservedAndKept() {
	segment, restoreDeepStore := h.loseEveryCopy()
	must(h, restoreDeepStore())
	h.resetUntil(segment, "ONLINE")
	must(h, h.table.AwaitExactlyOnce(h.Context()))
	h.isWell()
}

func (h *headlined) unservedAndLost() {
	segment, _ := h.loseEveryCopy()
	h.delete(segment)
	h.awaitRows(450)
	h.bothSay(2, "hole", "200 to 399", "freshness gaps")
	h.acceptsAndIsWell()
}
