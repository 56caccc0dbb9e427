package app

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

type spec = pinottest.TableSpec

var exporter = clitest.Program(Run)

func controller(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return "--pinot.controller-url=" + server.URL
}

func write(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const quickly, uncapped = "--poll.interval=100ms", "--pinot.max-requests-per-second=0"

func TestFollowsTablesAndSurvivesFailures(t *testing.T) {
	t.Parallel()
	cluster := pinottest.New()
	for _, name := range []string{"orders", "shop.carts", "broken", "hung", "scratch_1"} {
		cluster.AddTable(spec{Name: name})
	}
	var brokerDown, controllerDown atomic.Bool
	s := exporter.Serve(t, quickly, uncapped, "--query.interval=100ms", "--pinot.table-exclude=scratch_.*", controller(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case strings.Contains(path, "hung"):
			<-r.Context().Done()
		case strings.Contains(path, "broken"), path == "/sql" && brokerDown.Load(), controllerDown.Load():
			w.WriteHeader(http.StatusInternalServerError)
		default:
			cluster.ServeHTTP(w, r)
		}
	})))
	s.AwaitMetrics(t, "pinot_up 1", `pinot_table_status{status="HEALTHY",table="shop.carts"} 1`, `pinot_table_rows{table="orders"} 0`,
		`pinot_table_poll_success{table="broken"} 0`, `pinot_table_status{status="UNKNOWN",table="hung"} 1`, "!scratch_1", `!pinot_table_paused{table="broken"}`)

	brokerDown.Store(true)
	cluster.DropTable("shop.carts")
	cluster.AddTable(spec{Name: "late"}).TakeOffline(0)
	s.AwaitMetrics(t, `pinot_partition_replicas_consuming{partition="0",table="late"} 0`, `pinot_table_query_success{table="orders"} 0`, "!pinot_table_rows", "!shop.carts")

	controllerDown.Store(true)
	s.AwaitMetrics(t, "pinot_up 0", `pinot_table_status{status="UNKNOWN",table="late"} 1`, "!pinot_segment_", "!pinot_partition_")
	if status, _ := s.Call(t, http.MethodGet, "/-/ready", ""); status != http.StatusOK {
		t.Errorf("not ready (%d), so Prometheus would not be told that Pinot is down", status)
	}
	if missing := clitest.Missing(s.Log.String(), `msg="Status changed" table=late status=STALLED_COMMIT cause=all_replicas_offline`, "level=warn caller=table.go", "!stream-secret"); missing != nil {
		t.Errorf("want %q in the log", missing)
	}
}

func TestTablesAsTheyAreTyped(t *testing.T) {
	t.Parallel()
	cluster := pinottest.New()
	for _, name := range []string{"orders", "orders_eu", "payments"} {
		cluster.AddTable(spec{Name: name})
	}
	pinot := controller(t, cluster)
	s := exporter.Serve(t, quickly, uncapped, "--pinot.table-include=Orders*,paymnts", "--pinot.table-exclude=*_EU", pinot)
	s.AwaitMetrics(t, `table="orders"`, `!table="orders_eu"`, `pinot_exporter_unmatched_pattern{pattern="paymnts",setting="--pinot.table-include"} 1`, `!pattern="Orders*"`)
	clitest.Await(t, s.Log.String, "Kafka access is off", "A new partition goes unseen")
	var warnings strings.Builder
	_ = Run(t.Context(), []string{"check", "--window=100ms", "--pinot.table-include=orders,paymnts", uncapped, pinot}, cli.IO{Out: io.Discard, Err: &warnings})
	if !strings.Contains(warnings.String(), `Ignored: "paymnts" in --pinot.table-include matches no real-time table; did you mean payments?`) {
		t.Errorf("check says %q", &warnings)
	}
	for typed, wants := range map[string][]string{
		"Payments":       {"payments", "!orders"},
		"ord*":           {"orders_eu", "!payments"},
		"orders,paymnts": {`there is no real-time table "paymnts"; did you mean payments?`},
	} {
		if out, _ := exporter.Run(t, "", "check", typed, "--window=100ms", uncapped, pinot); clitest.Missing(out, wants...) != nil {
			t.Errorf("%s: want %q in\n%s", typed, wants, out)
		}
	}
}

func TestTLSAuthAndReload(t *testing.T) {
	t.Parallel()
	cluster, dir := pinottest.New(), t.TempDir()
	cluster.AddTable(spec{Name: "orders"})
	secure := func(prefix, authorization string, next http.Handler) string {
		server := httptest.NewTLSServer(http.StripPrefix(prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != authorization {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		})))
		t.Cleanup(server.Close)
		write(t, filepath.Join(dir, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		return server.URL + prefix
	}
	configure := func(token string) string {
		return write(t, filepath.Join(dir, "guard.yml"), "controller: {tls_config: {ca_file: ca.pem}, authorization: {credentials: "+token+"}}\n"+
			"broker: {tls_config: {ca_file: ca.pem}, basic_auth: {username: a, password: b}}")
	}
	s := exporter.Serve(t, quickly, "--config.file="+configure("stale-token"), "--pinot.controller-url="+secure("/pinot", "Bearer good", cluster)+"/#/tables",
		"--pinot.broker-url="+secure("", "Basic YTpi", http.StripPrefix("/query", cluster)))
	s.AwaitMetrics(t, "pinot_up 0")
	clitest.Await(t, s.Log.String, "check the controller's credentials", "!stale-token")
	configure("good")
	s.AwaitMetrics(t, "pinot_up 1", `pinot_table_rows{table="orders"}`)
	configure("[not, a, token]")
	s.AwaitMetrics(t, "pinot_exporter_config_last_reload_successful 0", "pinot_up 1")
}

func TestShardsSplitTheTables(t *testing.T) {
	var counts [3]int
	for i := range 3000 {
		counts[shardOf(fmt.Sprint("table_", i), 3)]++
	}
	if min(counts[0], counts[1], counts[2]) < 900 {
		t.Errorf("uneven: %v", counts)
	}
	if got := fmt.Sprint(shardOf("orders", 16), shardOf("clicks", 16), shardOf("shop.carts", 16)); got != "9 0 6" {
		t.Errorf("the hash has changed: %s", got)
	}
}

func TestCheck(t *testing.T) {
	t.Parallel()
	cluster := pinottest.New()
	cluster.AddTable(spec{Name: "idle"})
	cluster.AddTable(spec{Name: "paused"}).Pause("STORAGE_QUOTA_EXCEEDED", "over 10 GB")
	cluster.AddTable(spec{Name: "dead"}).TakeOffline(1)
	cluster.AddTable(spec{Name: "behind", Speed: 10}).Produce(0, 1_000_000)
	cluster.AddTable(spec{Name: "unseen", StreamType: "kinesis"})
	standing := cluster.AddTable(spec{Name: "standing"})
	standing.Freeze(0)
	standing.Produce(0, 100)
	args := []string{"check", controller(t, cluster), "--window=3s", "--consuming-only"}

	for table, want := range map[string]struct {
		status string
		code   int
	}{"idle": {"HEALTHY", 0}, "paused": {"PAUSED", 1}, "behind": {"CRITICAL_LAG", 1}, "dead": {"STALLED_COMMIT", 2}, "unseen": {"UNKNOWN", 3}, "standing": {"HEALTHY", 0}} {
		t.Run(table, func(t *testing.T) {
			t.Parallel()
			out, code := exporter.Run(t, "", append([]string{args[0], table + "_REALTIME", "--output=json"}, args[1:]...)...)
			if start := fmt.Sprintf(`{"tables":[{"table":%q,"status":%q,"result":%q,`, table, want.status, []string{"well", "at_fault", "at_fault", "cannot_tell"}[want.code]); code != want.code || !strings.HasPrefix(out, start) || !json.Valid([]byte(out)) {
				t.Errorf("exit code %d, %s", code, out)
			}
		})
	}
	out, code := exporter.Run(t, "", args...)
	var order []string
	for _, line := range strings.Split(out, "\n")[1:7] {
		order = append(order, strings.Fields(line)[0])
	}
	if code != 2 || fmt.Sprint(order) != "[dead behind paused unseen idle standing]" ||
		clitest.Missing(out, "dead, partition 1: every replica gave up", "Next:     Find the exception", "will catch up in about",
			"standing, partition 0 has stood still for ", "paused is paused: STORAGE_QUOTA_EXCEEDED over 10 GB", "Log:      Search the log of Server_") != nil {
		t.Errorf("exit code %d\n%s", code, out)
	}
}

func TestOwnersAndCluesAreExported(t *testing.T) {
	t.Parallel()
	cluster := pinottest.New()
	cluster.AddTable(spec{Name: "orders"}).KillConsumers(0)
	config := write(t, filepath.Join(t.TempDir(), "guard.yml"), "owners: [{match: orders, tier: 1}, {team_from_tenant: true}]")
	exporter.Serve(t, quickly, "--config.file="+config, controller(t, cluster)).AwaitMetrics(t,
		`pinot_table_owner_info{table="orders",team="DefaultTenant",tier="1"} 1`,
		`pinot_table_clue_info{exception="IOException",`)
}

func TestCommandLine(t *testing.T) {
	cluster := pinottest.New()
	cluster.AddTable(spec{Name: "orders"})
	pinot, bad := controller(t, cluster), write(t, filepath.Join(t.TempDir(), "bad.yml"), "kafak: {}")
	for _, c := range []struct {
		args, want string
		code       int
	}{
		{"--help", "--poll.interval=15s", 0},
		{"--version", "pinot-exporter, version", 0},
		{"", "--pinot.controller-url=", 1},
		{pinot + " --poll.interval=15", "did you mean 15s", 1},
		{pinot + " --poll.interval=0s", "more than 0", 1},
		{pinot + " --shard=1", "less than --total-shards", 1},
		{"--config.check --config.file=" + bad, "bad.yml:1: unknown key", 1},
		{"check --no-such-flag", "unknown long flag", 3},
		{"check --max-lag=50k " + pinot, "--max-lag takes a whole number in digits, such as 3 or 50000", 3},
		{"audit orders --deep=true --kafka.enabled=false " + pinot, "--deep reads Kafka", 3},
		{"audit orders " + pinot, "orders: CANNOT TELL: Kafka was not asked", 3},
		{"check --window=10ms " + uncapped + " " + pinot, "orders: CANNOT TELL: Kafka was not asked", 3},
		{"check --window=10ms --consuming-only " + uncapped + " " + pinot, "Only consumption was checked", 0},
		{"audit " + pinot, "required argument 'table'", 3},
		{"audit orders --since=24 " + pinot, "did you mean 24s", 3},
		{"audit orders --deep-mib-per-second=0 " + pinot, "more than 0", 3},
		{"check ordres " + pinot, "did you mean orders?", 3},
		{"check --pinot.table-include=nothing " + pinot, "the filters leave out all", 3},
		{"check --output=json " + controller(t, http.NotFoundHandler()), `{"tables":[],"error":"GET /tables`, 3},
	} {
		if out, code := exporter.Run(t, "", strings.Fields(c.args)...); code != c.code || !strings.Contains(out, c.want) {
			t.Errorf("%s: exit code %d, %s", c.args, code, out)
		}
	}
}
