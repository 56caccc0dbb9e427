package check_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/exporter/internal/check"
	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/commandtest"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

func TestCheckPrintsTheCallOfACureByHand(t *testing.T) {
	const validation = "curl 'http://controller.test/periodictask/run?tableName=orders&taskname=RealtimeSegmentValidationManager&type=REALTIME'"
	for name, c := range map[string]struct {
		make func(*site)
		want []string
	}{
		"one validation for two partitions": {func(s *site) { s.TakeOffline(0); s.TakeOffline(1) }, []string{validation}},
		"a commit for each partition": {func(s *site) { s.TakeOffline(0, 0); s.TakeOffline(1, 0) }, []string{
			"curl -X POST 'http://controller.test/tables/orders/forceCommit?segments=orders__0__0__20260101T0000Z'",
			"curl -X POST 'http://controller.test/tables/orders/forceCommit?segments=orders__1__0__20260101T0000Z'",
		}},
		"a reset of only one replica": {func(s *site) { s.KillConsumers(0) }, []string{
			"curl -X POST 'http://controller.test/segments/orders_REALTIME/orders__0__0__20260101T0000Z/reset?targetInstance=Server_pinot-0_8098'",
		}},
		"none where a guard refuses": {func(s *site) { s.TakeOffline(0); s.DeleteRecords(0, 200) }, nil},
	} {
		withSite(t, name, fault{make: c.make}, setting{kind: "plain", kafka: true}, func(s *site) {
			var out strings.Builder
			options := check.Options{Window: s.fault.window, Includes: func(string) bool { return true }, Settings: config.Default().Remediation}
			err := check.Run(s.Context(), s.sources, options, cli.IO{Out: &out, Err: io.Discard})
			calls := slices.DeleteFunc(commandtest.In(out.String(), "orders"), func(command string) bool { return !strings.HasPrefix(command, "curl") })
			if !slices.Equal(calls, c.want) || !strings.Contains(out.String(), "STALLED_COMMIT") {
				s.Errorf("%v\n%s", err, out.String())
			}
		})
	}
}
