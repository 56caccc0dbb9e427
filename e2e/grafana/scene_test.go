//go:build e2e

package grafana

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// step is that of the graphs, in seconds. The stack scrapes as often.
const step = 2

// Rules record the metrics that this scene cannot raise: most need a Kafka that the programs can reach.
// The tests on the real cluster show that the same queries find the real ones.
const standIns = `
      - record: pinot_partition_retention_left_seconds
        labels: {cluster: pinot, table: holed, partition: "0"}
        expr: vector(172800)
      - record: pinot_remediator_backfill_left_seconds
        labels: {cluster: pinot, table: holed}
        expr: vector(90)
      - record: pinot_partition_dropped_ratio
        labels: {cluster: pinot, table: holed, partition: "0"}
        expr: vector(0.01)
      - record: pinot_partition_diverged_rows
        labels: {cluster: pinot, table: holed, partition: "0", segment: holed__0__3, replica: poorest}
        expr: vector(499)
      - record: pinot_partition_faulty_segments
        labels: {cluster: pinot, table: miscopied, partition: "0", finding: copies_differ}
        expr: vector(2)
      - record: pinot_guard:override
        labels: {table: frozen, threshold: objective_ratio}
        expr: vector(0.99)
      - record: pinot_guard:override
        labels: {table: frozen, threshold: objective_seconds}
        expr: vector(5)
      - record: pinot_table_staleness_seconds
        labels: {cluster: pinot, table: holed}
        expr: vector(0)
      - record: pinot_partition_staleness_seconds
        labels: {cluster: pinot, table: holed, partition: "0"}
        expr: vector(0)
      - record: pinot_exporter_kafka_up
        labels: {cluster: pinot}
        expr: vector(1)
`

// A scene is a run of faults, and the views that were taken along the way. They are rendered afterwards.
type scene struct {
	t      *testing.T
	pinot  *controller
	guard  *stack.Guard
	tables map[string]*pinottest.Table
	start  int64
	views  []view
}

// The remediator refuses to repair a partial upsert table, so its fault stays.
var tables = []pinottest.TableSpec{
	{Name: "offline", Rate: 100, Partitions: 4, Upsert: "PARTIAL"},
	{Name: "frozen", Rate: 100, Upsert: "PARTIAL"},
	{Name: "healed", Rate: 100},
	{Name: "committing", Rate: 100, FlushRows: 1500, CommitTime: 7 * time.Second},
	{Name: "paused", Rate: 100},
	{Name: "filtered", Rate: 100, KeepOneIn: 2},
	{Name: "dropping", Rate: 1000, DropAllRows: true},
	{Name: "holed", Partitions: 1, FlushRows: 1000},
	{Name: "miscopied", Rate: 100},
	{Name: "plain", Rate: 100},
	{Name: "kinesis", Rate: 100, StreamType: "kinesis"},
}

func play(t *testing.T) []view {
	s := newScene(t)
	s.await(`count(pinot_table_status{status="HEALTHY"}) == %d and on () pinot_table_status{table="dropping", status="DROPPING_RECORDS"}`, len(tables)-1)
	s.await(`pinot_guard:sighted`)
	s.await(`pinot_remediator_pinot_up == 1`)
	s.await(`pinot_guard:findings{finding="watched", table="plain"} unless on (table) pinot_guard:findings{kind!="note"} unless on () pinot_guard:findings{kind!="note", table=""}`)
	s.look("calm", "freshness", "fleet", "guard", "servers")
	for _, name := range []string{"plain", "miscopied", "kinesis"} {
		s.lookAlso(name, "fleet", "table", name)
	}

	s.healOneTable()
	s.breakTables()
	s.holdOneTable()
	s.look("faults", "fleet", "guard", "servers")
	for name := range s.tables {
		s.lookAlso(name, "table", "table", name)
	}
	s.lookAlso("server 0", "servers", "server", pinottest.Server(0))
	s.lookAlso("committing", "servers", "table", "committing")

	s.pinot.setServer(1, pinottest.Hung)
	s.await(`pinot_server_answering == 0`)
	s.look("hung", "fleet", "servers")

	s.pinot.setServer(1, pinottest.Killed)
	s.await(`(pinot_server_up == 0) and on () ALERTS{alertname="PinotServerDown", alertstate="firing"}`)
	s.look("killed", "freshness", "fleet", "servers")

	s.guard.Exporter.Stop(syscall.SIGKILL)
	s.await(`absent(pinot_up) and absent(pinot_guard:sighted)`)
	s.look("blind", "fleet", "servers")
	s.lookAlso("blind", "table", "table", "healed")
	return s.views
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, pinot: &controller{Cluster: pinottest.New()}, tables: map[string]*pinottest.Table{}}
	for _, spec := range tables {
		s.tables[spec.Name] = s.pinot.AddTable(spec)
	}
	s.tables["holed"].Produce(0, 3500)
	server := httptest.NewServer(s.pinot)
	t.Cleanup(server.Close)

	var err error
	s.guard, err = stack.StartGuard(t.Context(), server.URL, stack.GuardSpec{Tables: ".*", Live: true, Overrides: standIns})
	must(t, err)
	t.Cleanup(s.guard.Stop)
	s.start = time.Now().Unix() / step * step
	return s
}

// The repair begins and ends between two scrapes, as a quick one can.
func (s *scene) healOneTable() {
	s.guard.Prometheus.Signal(syscall.SIGSTOP)
	s.tables["healed"].TakeOffline(0, 1)
	const alert = `{"alerts": [{"labels": {"alertname": "PinotStalledCommit", "table": "healed"}}]}`
	_, err := stack.Call(s.t.Context(), http.MethodPost, s.guard.RemediatorURL+"/webhook", alert, "Authorization", "Bearer "+stack.Key)
	must(s.t, err)
	_, err = s.guard.AwaitOutcome(s.t.Context(), stack.Patience, "healed", "healed", "")
	must(s.t, err)
	s.guard.Prometheus.Signal(syscall.SIGCONT)
	s.await(`pinot_remediator_actions_total{table="healed", result="healed"} == 1`)
}

func (s *scene) breakTables() {
	s.tables["offline"].TakeOffline(1)
	s.tables["frozen"].Freeze(0, 1)
	s.tables["paused"].Pause("ADMINISTRATIVE", "")
	s.tables["holed"].DeleteSegment(0, 1)

	s.await(`ALERTS{alertname="PinotPartitionDown", alertstate="firing", table="offline"}`)
	s.await(`pinot_remediator_open_incident{table="frozen", outcome="refused"}`)
	s.await(`pinot_table_paused{table="paused"} == 1`)
	s.await(`ALERTS{alertname="PinotRecordsMissing", alertstate="firing", table="holed"}`)
	s.await(`pinot_remediator_gap_missing_offsets{table="holed"} > 0`)
}

func (s *scene) holdOneTable() {
	hold := s.guard.Command(s.t.Context(), "pinot-remediator", "hold", "filtered", "--owner=payments", "--for=2h")
	if out, err := hold.CombinedOutput(); err != nil {
		s.t.Fatalf("hold: %v: %s", err, out)
	}
	s.await(`pinot_remediator_hold_since_timestamp_seconds`)
}

func (s *scene) await(format string, args ...any) {
	s.t.Helper()
	if err := s.guard.AwaitSeries(s.t.Context(), format, args...); err != nil {
		s.t.Fatalf("%v\n%s", err, s.guard.Logs(30))
	}
}

// now returns a step that is later than all that has been awaited. Prometheus has its samples up to that step.
func (s *scene) now() int64 {
	next := time.Now().Unix()/step*step + step
	s.await(`min(timestamp(up)) > %d`, next)
	return next
}

func (s *scene) look(moment string, dashboards ...string) {
	now := s.now()
	for _, dashboard := range dashboards {
		s.views = append(s.views, s.view(moment, dashboard, now))
	}
}

// lookAlso takes a view with one variable set, at the same time as the view before it.
func (s *scene) lookAlso(name, dashboard, variable, choice string) {
	v := s.view(name, dashboard, s.views[len(s.views)-1].To)
	v.Variables[variable] = choice
	s.views = append(s.views, v)
}

func (s *scene) view(moment, dashboard string, now int64) view {
	return view{
		name:       dashboard + ": " + moment,
		File:       filepath.Join(stack.Root(), "dashboards", dashboard+".json"),
		Prometheus: s.guard.PrometheusURL,
		Variables:  map[string]string{"datasource": "prometheus", "cluster": "pinot"},
		From:       s.start,
		To:         now,
		Step:       step,
	}
}
