//go:build e2e

package grafana

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

var checks = map[string]func(*testing.T, screens){
	"only a checked table gets an all-clear":  onlyACheckedTableGetsAnAllClear,
	"labels stay text":                        labelsStayText,
	"nothing is unfinished":                   nothingIsUnfinished,
	"every setting takes effect":              everySettingTakesEffect,
	"names link to their dashboards":          namesLinkToTheirDashboards,
	"variables offer what there is":           variablesOfferWhatThereIs,
	"the fleet says what is wrong":            fleetSaysWhatIsWrong,
	"a blind guard gives no all-clear":        blindGuardGivesNoAllClear,
	"a partition that is down is not hidden":  downPartitionIsNotHidden,
	"a pause is no fault":                     pauseIsNoFault,
	"a commit is no fault":                    commitIsNoFault,
	"replicas stand side by side":             replicasStandSideBySide,
	"rows are set against offsets":            rowsAreSetAgainstOffsets,
	"a stall spends the freshness budget":     stallSpendsTheBudget,
	"lost records show":                       lostRecordsShow,
	"the first repair shows, and only once":   firstRepairShowsOnce,
	"a hold of some tables shows":             partialHoldShows,
	"a stall is laid at the replica's server": stallIsLaidAtItsServer,
	"a server that hangs or is down shows":    serverFaultsShow,
}

func TestDashboards(t *testing.T) {
	for _, release := range tools.Grafanas { // before the scene, so that a missing Node.js is told at once
		_, err := release.Data(t.Context())
		must(t, err)
	}
	views := play(t)
	for _, release := range tools.Grafanas {
		t.Run(release.Version, func(t *testing.T) {
			all := render(t, release, views)
			for name, check := range checks {
				t.Run(name, func(t *testing.T) { check(t, all) })
			}
		})
	}
}

var server0, server1 = pinottest.Server(0), pinottest.Server(1)

func variablesOfferWhatThereIs(t *testing.T, all screens) {
	for _, view := range []string{"fleet: faults", "guard: faults", "servers: faults", "table: healed"} {
		choices := all.screen(t, view).Choices
		wantExactly(t, view, choices["cluster"], "pinot")
		for _, table := range tables {
			wantAmong(t, view, choices["table"], table.Name)
		}
	}
	wantExactly(t, "servers", all.screen(t, "servers: killed").Choices["server"], server0, server1)
}

func stats(s screen) []string {
	var lines []string
	for _, p := range s.Panels {
		for _, stat := range p.Stats {
			lines = append(lines, fmt.Sprintf("%s: %s", p.Title, stat))
		}
	}
	return lines
}

func fleetSaysWhatIsWrong(t *testing.T, all screens) {
	wantAmong(t, "calm", stats(all.screen(t, "fleet: calm")), "Pinot: reachable", "Partitions down: 0", "Tables stalled: 0")

	wantAmong(t, "faults", stats(all.screen(t, "fleet: faults")), "Partitions down: 1 (red)", "Tables stalled: 2 (red)", "Tables paused: 1")
	wantAmong(t, "faults", all.panel(t, "fleet: faults", "What is wrong now").lines(t, "severity", "table", "cause"),
		"1 down | offline | all_replicas_offline", "2 stalled | frozen | consumer_frozen", "3 records missing | holed | hole", "1 down | dropping | rows_dropped")
	wantAmong(t, "alerts", all.panel(t, "fleet: killed", "Firing alerts").lines(t, "alertname", "table", "server"),
		"PinotPartitionDown | offline | "+dash, "PinotServerDown | "+dash+" | "+server1)
}

func stallSpendsTheBudget(t *testing.T, all screens) {
	const objectives, spent = "Objectives, over 30 days", "What has spent the budget"
	wantExactly(t, "calm", all.panel(t, "freshness: calm", objectives).lines(t, "table", "objective", "attainment", "budget left"), "frozen | 99.00% | 100.00% | 100.00%")
	wantExactly(t, "calm", all.panel(t, "freshness: calm", spent).lines(t, "table"))
	wantAmong(t, "frozen", all.panel(t, "freshness: killed", spent).lines(t, "table", "cause"), "frozen | consumer_frozen")
	if left := all.panel(t, "freshness: killed", objectives).lines(t, "budget left"); len(left) != 1 || !strings.HasPrefix(left[0], "-") {
		t.Errorf("after a stall of most of the time, the budget left is %q", left)
	}
	wantAmong(t, "OFFLINE", all.panel(t, "table: offline", "Staleness").current(), "partition 1, at least", "partition 0, at most")
}

func onlyACheckedTableGetsAnAllClear(t *testing.T, all screens) {
	const allClear, atFault, cannotTell = "All clear", "At fault (red)", "Cannot tell (orange)"
	for view, want := range map[string]string{
		"fleet: plain": allClear, "fleet: miscopied": atFault, "fleet: kinesis": cannotTell, "fleet: faults": atFault,
		"table: plain": allClear, "table: miscopied": atFault, "table: kinesis": cannotTell, "table: holed": atFault, "table: blind": cannotTell,
	} {
		wantAmong(t, view, stats(all.screen(t, view)), "Overall: "+want)
	}
	wrong := func(view string) []string {
		return all.panel(t, view, "What is wrong now").lines(t, "severity", "table", "cause")
	}
	wantExactly(t, "plain", wrong("fleet: plain"))
	wantExactly(t, "miscopied", wrong("fleet: miscopied"), "3 faulty copies | miscopied | copies_differ")
	wantExactly(t, "kinesis", wrong("fleet: kinesis"), "5 unknown | kinesis | unaccounted")
	wantAmong(t, "calm", wrong("fleet: calm"), "3 faulty copies | holed | replicas_differ")
	wantAmong(t, "miscopied", stats(all.screen(t, "fleet: miscopied")), "Tables healthy: 0")
	wantAmong(t, "findings", all.panel(t, "table: miscopied", "Findings").lines(t, "kind", "finding"), "fault | faulty_segments")
	wantExactly(t, "copies", all.panel(t, "table: miscopied", "Copies: faulty segments").current(), "copies_differ in partition 0")
}

func blindGuardGivesNoAllClear(t *testing.T, all screens) {
	for _, stat := range stats(all.screen(t, "fleet: blind")) {
		stillAtFault := stat == "Overall: At fault (red)" // the alerts that were firing go on
		if !stillAtFault && !strings.HasSuffix(stat, ": unknown (orange)") {
			t.Errorf("without the exporter, the fleet shows %q", stat)
		}
	}
	wantAmong(t, "the fleet", all.panel(t, "fleet: blind", "What is wrong now").lines(t, "severity", "for"), "0 blind | "+dash)
	wantExactly(t, "the servers", all.panel(t, "servers: blind", "Servers now").lines(t, "server"))
	wantExactly(t, "the table", all.panel(t, "table: blind", "Status by partition").current())
}

func downPartitionIsNotHidden(t *testing.T, all screens) {
	const view = "table: offline"
	status := all.panel(t, view, "Status by partition")
	wantExactly(t, status.Title, []string{status.last(t, "partition 0").String(), status.last(t, "partition 1").String()}, "consuming", "down (red)")

	wantBand(t, all.panel(t, view, "Lag in records"), "partitions down: lag unknown", "red")
	wantBand(t, all.panel(t, view, "Lag in seconds"), "partitions down: lag unknown", "red")
	wantBand(t, all.panel(t, view, "Replicas side by side: lag"), "replicas stalled: lag unknown", "red")
	wantBand(t, all.panel(t, "fleet: faults", "Greatest lag"), "partitions down: lag unknown", "red")
	wantBand(t, all.panel(t, "servers: faults", "Greatest lag"), "replicas stalled: lag unknown", "red")

	rates := all.panel(t, view, "Consumed against produced")
	wantExactly(t, "with a partition down", rates.current(), "consumed", "partitions down: produced unknown")
	wantBand(t, rates, "partitions down: produced unknown", "red")
	wantExactly(t, "with all partitions up", all.panel(t, "table: filtered", rates.Title).current(), "consumed", "produced")
}

// A band fills the graph's height, on an axis of its own.
func wantBand(t *testing.T, p panel, name, color string) {
	t.Helper()
	if got := p.last(t, name); got.Color != color || !p.series(t, name).OwnAxis {
		t.Errorf("%s: %q is not a band in %s", p.Title, name, color)
	}
}

func pauseIsNoFault(t *testing.T, all screens) {
	const view = "table: paused"
	if got := all.panel(t, view, "Status by partition").last(t, "partition 0"); got.Text != "paused" {
		t.Errorf("a paused partition is %s", got)
	}
	wantBand(t, all.panel(t, view, "Lag in records"), "partitions not seen: lag unknown", "text")
	wantBand(t, all.panel(t, view, "Consumed against produced"), "partitions not seen: produced unknown", "text")
}

func commitIsNoFault(t *testing.T, all screens) {
	const view = "table: committing"
	for _, partition := range all.panel(t, view, "Status by partition").Series {
		for _, point := range partition.values() {
			if point.Text != "consuming" && point.Text != "unknown" {
				t.Fatalf("%s was %s", partition.Name, point)
			}
		}
	}
	isAboveZero := func(v value) bool { return *v.Number > 0 }
	standing := all.panel(t, "servers: committing", "Longest standstill").series(t, server0)
	if !slices.ContainsFunc(standing.values(), isAboveZero) {
		t.Error("no replica stood still in a commit")
	}
	stalled := all.panel(t, "servers: committing", "Stalled replicas by server").series(t, server0)
	if slices.ContainsFunc(stalled.values(), isAboveZero) {
		t.Error("a replica that stood still in a commit was counted as stalled")
	}
}

func replicasStandSideBySide(t *testing.T, all screens) {
	const title = "Replicas side by side: now"
	wantAmong(t, "offline", all.panel(t, "table: offline", title).lines(t, "partition", "server", "state", "lag"),
		"1 | "+server0+" | stalled (red) | "+dash, "1 | "+server1+" | stalled (red) | "+dash, "3 | "+server0+" | consuming | 0")
	wantExactly(t, "frozen", all.panel(t, "table: frozen", title).lines(t, "partition", "server", "state"),
		"0 | "+server0+" | consuming", "0 | "+server1+" | stalled (red)", "1 | "+server0+" | consuming", "1 | "+server1+" | consuming")
}

func rowsAreSetAgainstOffsets(t *testing.T, all screens) {
	// Rows are counted less often than offsets are read, so the shares are rough.
	for table, want := range map[string]struct{ least, most float64 }{"healed": {0.75, 1.25}, "filtered": {0.35, 0.65}, "dropping": {0, 0}} {
		p := all.panel(t, "table: "+table, "Records: rows against offsets")
		share := *p.last(t, "rows gained").Number / *p.last(t, "offsets read").Number
		if isWithin := want.least <= share && share <= want.most; !isWithin {
			t.Errorf("%s gains %.2f rows for each offset", table, share)
		}
	}
	if got := all.panel(t, "table: filtered", "Records: rows for each offset").last(t, "partition 0"); !strings.HasSuffix(got.Text, "%") {
		t.Errorf("the share of rows shows as %s", got)
	}
}

func lostRecordsShow(t *testing.T, all screens) {
	wantExactly(t, "holed", all.panel(t, "table: holed", "Records: missing").current(), "hole in partition 0, 1000 to 1999; in the stream: unknown")
	wantAmong(t, "the ledger", all.panel(t, "table: holed", "Backfill: skipped records").current(), "reported")
	wantExactly(t, "healed", all.panel(t, "table: healed", "Records: missing").current())

	findings := all.panel(t, "table: holed", "Records: all findings")
	if got := findings.last(t, "hole"); *got.Number != 1000 {
		t.Errorf("the hole has %s offsets", got)
	}
	if !findings.series(t, "account incomplete").OwnAxis {
		t.Error("an incomplete account is a 1 among thousands of offsets")
	}
}

func firstRepairShowsOnce(t *testing.T, all screens) {
	const view = "guard: faults"
	var repairs float64
	for _, bar := range all.panel(t, view, "Repairs").series(t, "force-commit: healed").values() {
		repairs += *bar.Number
	}
	if repairs != 1 {
		t.Errorf("the bars of one repair add up to %v", repairs)
	}
	if got := all.panel(t, view, "Mean time to heal").Stats[0]; got.Number == nil || *got.Number <= 0 {
		t.Errorf("the time to heal is %s", got)
	}
	wantAmong(t, "annotations", all.screen(t, "table: healed").Annotations, "force-commit: healed")
	wantAmong(t, "incidents", all.panel(t, view, "Open incidents").lines(t, "table", "outcome", "refusal"), "offline | refused | order_sensitive_upsert")
}

func partialHoldShows(t *testing.T, all screens) {
	wantAmong(t, "calm", stats(all.screen(t, "guard: calm")), "Hold: off")
	wantAmong(t, "faults", stats(all.screen(t, "guard: faults")), "Hold: some tables (orange)")
	wantExactly(t, "holds", all.panel(t, "guard: faults", "Holds").lines(t, "tables", "owner"), "filtered | payments")
}

func stallIsLaidAtItsServer(t *testing.T, all screens) {
	columns := []string{"server", "state", "stalled"}
	wantExactly(t, "calm", all.panel(t, "servers: calm", "Servers now").lines(t, columns...), server0+" | up | 0", server1+" | up | 0")
	wantExactly(t, "faults", all.panel(t, "servers: faults", "Servers now").lines(t, columns...), server0+" | up | 1 (red)", server1+" | up | 2 (red)")

	columns = []string{"server", "table", "partition"}
	wantExactly(t, "all servers", all.panel(t, "servers: faults", "Stalled replicas").lines(t, columns...),
		server0+" | offline | 1", server1+" | frozen | 0", server1+" | offline | 1")
	wantExactly(t, "one server", all.panel(t, "servers: server 0", "Stalled replicas").lines(t, columns...), server0+" | offline | 1")
}

func serverFaultsShow(t *testing.T, all screens) {
	for view, want := range map[string]string{"servers: hung": "hangs (red)", "servers: killed": "down (red)"} {
		wantExactly(t, view, all.panel(t, view, "Servers now").lines(t, "server", "state"), server0+" | up", server1+" | "+want)
		if got := all.panel(t, view, "State by server").last(t, server1); got.String() != want {
			t.Errorf("%s: the timeline ends with %s", view, got)
		}
	}
}
