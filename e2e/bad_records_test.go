//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// An onCall is someone with a table, and a live guard that has the shipped settings.
type onCall struct {
	*testing.T
	guard       *stack.Guard
	table       *stack.Table
	stopFeeding func()
}

// runs wants an exit code, and texts in the output.
func (o *onCall) runs(input, line string, code int, wants ...string) string {
	o.Helper()
	args := strings.Fields(strings.ReplaceAll(line, "TABLE", o.table.Name))
	if args[0] == "pinot-exporter" {
		args = append(args, "--pinot.controller-url="+cluster.ControllerURL)
	}
	cmd := o.guard.Command(o.Context(), args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput() // the exit code is judged
	o.Logf("%s\n%s", line, out)
	if missing := clitest.Missing(string(out), wants...); cmd.ProcessState.ExitCode() != code || missing != nil {
		o.Fatalf("want exit code %d and %q, have %d", code, missing, cmd.ProcessState.ExitCode())
	}
	return string(out)
}

// isTold waits for a Slack message about the table, and wants it within a time of the fault.
func (o *onCall) isTold(alert string, struck time.Time, within time.Duration, texts ...string) {
	o.Helper()
	about := "*" + o.table.Name + " "
	must(o, stack.Await(o.Context(), within+time.Minute, func() error {
		if len(o.guard.Slack.Messages("[FIRING] "+alert, about)) == 0 {
			return fmt.Errorf("Slack has no %s", alert)
		}
		return nil
	}))
	took := time.Since(struck).Round(time.Second)
	o.Logf("%s reached Slack after %s.", alert, took)
	if took > within {
		o.Errorf("that is more than %s", within)
	}
	if len(o.guard.Slack.Messages(append(texts, "[FIRING] "+alert, about)...)) == 0 {
		o.Errorf("want %q in %.3000s", texts, o.guard.Slack.Messages("[FIRING] "+alert, about))
	}
	if told := o.guard.Slack.Messages(privateValue); len(told) > 0 {
		o.Errorf("a record's value is in Slack: %.1000s", told)
	}
}

const privateValue = "hunter2"

func TestBadRecords(t *testing.T) {
	if !cluster.AtLeast(1, 5) {
		t.Skip("an older server says nothing of a build that has failed")
	}
	t.Parallel()
	const config = `remediation: {max_concurrent: 50, storm_tables: 50, tables: [{match: "bad_copy_.*", freshness: true}]}`
	guards := map[bool]*stack.Guard{
		true:  startGuard(t, stack.GuardSpec{Tables: "bad_.*", Live: true, Shipped: true, Kafka: true, Config: config}),
		false: startGuard(t, stack.GuardSpec{Tables: "blind_.*", Live: true, Shipped: true}),
	}
	for _, cases := range [][]badRecordCase{fatalCases(), dropCases(), harmlessCases()} {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				c.table.Name = c.name
				c.table.Partitions = 1
				o := &onCall{T: t, guard: guards[strings.HasPrefix(c.name, "bad_")], table: newTable(t, c.table), stopFeeding: func() {}}
				must(t, o.guard.AwaitSeries(t.Context(), "pinot_table_status{table=%q}", c.name))
				c.story(o)
			})
		}
	}
}

// A case whose name starts with blind_ has a guard without Kafka access.
type badRecordCase struct {
	name  string
	table stack.TableSpec
	story func(*onCall)
}

func fatalCases() []badRecordCase {
	const (
		text      = `{"name": "extra", "dataType": "STRING", "defaultNullValue": "{}"}`
		jsonIndex = `{"tableIndexConfig": {"jsonIndexColumns": ["extra"]}}`
		notJSON   = `"extra": "{\"a\": ` + privateValue + `"`
	)
	withIndex := func(dimension, overlay string) stack.TableSpec {
		return stack.TableSpec{FlushRows: 100, Dimension: dimension, Overlays: []string{overlay}}
	}
	alone := withIndex(text, `{"fieldConfigList": [{"name": "extra", "encodingType": "RAW", "indexes": {"json": {}}}]}`)
	alone.Replicas = 1
	point := withIndex(`{"name": "extra", "dataType": "BYTES", "defaultNullValue": "0000000000000000000000000000000000"}`,
		`{"tableIndexConfig": {"noDictionaryColumns": ["extra"]},
		  "fieldConfigList": [{"name": "extra", "encodingType": "RAW", "indexTypes": ["H3"], "properties": {"resolutions": "5"}}]}`)
	vector := withIndex(`{"name": "extra", "dataType": "FLOAT", "singleValueField": false, "defaultNullValue": 1}`,
		`{"fieldConfigList": [{"name": "extra", "encodingType": "RAW", "indexType": "VECTOR",
		  "properties": {"vectorIndexType": "HNSW", "vectorDimension": "1", "vectorDistanceFunction": "EUCLIDEAN", "version": "1"}}]}`)
	date := stack.TableSpec{FlushRows: 100, TextTime: &stack.TextTime{
		DataType: "STRING", Format: "1:SECONDS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm:ss", Pattern: "yyyy-MM-dd HH:mm:ss", Zone: "UTC",
	}}
	return []badRecordCase{
		{"bad_json", withIndex(text, jsonIndex), func(o *onCall) {
			o.isKilledBy(notJSON, "column extra, JSON index", "skipInvalidJson")
			o.healsWithChange()
		}},
		{"bad_json_by_hand", alone, func(o *onCall) {
			o.deploys(o.isKilledBy(notJSON, "column extra, JSON index", "skipInvalidJson"))
			o.runs("", "pinot-remediator heal TABLE --yes", 0, "Healed by reset", "!PUT")
			o.hasEveryRecord()
		}},
		{"blind_json", withIndex(text, jsonIndex), func(o *onCall) {
			o.isKilledBy(notJSON, "column extra, JSON index", "skipInvalidJson")
			o.healsWithChange()
		}},
		{"bad_point", point, func(o *onCall) {
			o.isKilledBy(`"extra": "ffee"`, "column extra, H3 index", "continueOnError")
			o.healsWithChange()
		}},
		{"bad_date", date, func(o *onCall) {
			o.isKilledBy(`"date": "`+privateValue+`"`, "column date", "continueOnError")
			o.healsWithChange()
		}},
		{"bad_vector", vector, func(o *onCall) {
			o.isKilledBy(`"extra": [1, 2, 3]`, "column extra, vector index", "arrayLength")
			o.table.Lose(151, 151)
			o.healsWithChange()
		}},
		{"bad_disk_full", stack.TableSpec{FlushRows: 100}, func(o *onCall) {
			must(o, o.table.FillDisk(newestSegment(o, o.table, 0)))
			o.isNoBadRecord("No space left on device")
		}},
		{"bad_disk_unwritable", stack.TableSpec{FlushRows: 100}, func(o *onCall) {
			undoLater(o.T, got(o.table.BreakBuilds(cluster.Servers...))(o))
			o.isNoBadRecord("Cannot create output dir")
		}},
	}
}

// isKilledBy puts a field into the record at offset 150. It returns what check then prints.
func (o *onCall) isKilledBy(field, place, setting string) string {
	produced(o, o.table, 150)
	awaitSequence(o, o.table, 1)
	o.table.SetFormat(stack.WithField(field))
	must(o, o.table.Produce(o.Context(), 0, 1))
	o.table.SetFormat(nil)
	must(o, o.table.Produce(o.Context(), 0, 100))
	o.isTold("PinotPartitionDown", time.Now(), 90*time.Second, "bad_record", place)
	incident := got(o.guard.AwaitOutcome(o.Context(), stack.Patience, o.table.Name, "refused", "needs_config_change"))(o)
	wantText(o.T, incident.Detail, setting)
	sent(o, o.guard, o.table)
	return o.runs("", "pinot-exporter check TABLE --window=4s", 2, "bad_record", place, "offsets 100 to 199", setting, "Patch:", "!disk")
}

func (o *onCall) healsWithChange() {
	before := got(o.table.Config(o.Context()))(o)
	o.runs("n\n", "pinot-remediator heal TABLE", 2, "config is changed for good", "Nothing was changed.")
	must(o, same("the config after a no", got(o.table.Config(o.Context()))(o), before))
	o.runs("y\n", "pinot-remediator heal TABLE", 0, "Healed by change of the table's config, and reset")
	o.hasEveryRecord()
}

var printedPatch = regexp.MustCompile(`Patch: +(.*)`)

// deploys applies the patch that check has printed, as someone would who keeps the config in git.
func (o *onCall) deploys(printed string) {
	patch := got(jsonpatch.DecodePatch([]byte(printedPatch.FindStringSubmatch(printed)[1])))(o)
	config := got(o.table.Config(o.Context()))(o)
	must(o, o.table.EditConfig(o.Context(), config, string(got(patch.Apply([]byte(config)))(o))))
}

// hasEveryRecord sends some more, which must come in too.
func (o *onCall) hasEveryRecord() {
	o.Helper()
	must(o, o.table.Produce(o.Context(), 0, 120))
	must(o, o.table.AwaitExactlyOnce(o.Context()))
	awaitHealthy(o, o.guard, o.table)
}

// isNoBadRecord goes on until both replicas have died alike, at the same offset.
func (o *onCall) isNoBadRecord(exception string) {
	must(o, o.table.Produce(o.Context(), 0, 150))
	o.runs("", "pinot-remediator hold TABLE --reason=test --owner=test", 0)
	must(o, o.guard.AwaitSeries(o.Context(), `pinot_partition_replicas_consuming{table=%q} == 0`, o.table.Name))
	eventually(o, func() error {
		if reply, err := cluster.Get(o.Context(), "/tables/"+o.table.Name+"/consumingSegmentsInfo"); strings.Count(string(reply), "NOT_CONSUMING") < 2 {
			return errors.Join(err, errors.New("a replica is still alive"))
		}
		return nil
	})
	o.runs("", "pinot-exporter check TABLE --window=4s", 2, "consumer_dead", exception, "disk and memory", "!bad_record")
	query := fmt.Sprintf(`max_over_time(pinot_partition_cause_seconds{table=%q, cause="bad_record"}[1h])`, o.table.Name)
	if series := got(o.guard.Series(o.Context(), query))(o); len(series) > 0 {
		o.Errorf("a record was blamed: %v", series)
	}
}
