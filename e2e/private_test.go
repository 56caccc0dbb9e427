//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// TestRecordsStayPrivate has Pinot throw exceptions that quote records. Only 1.5 and later keep one for a dead thread.
func TestRecordsStayPrivate(t *testing.T) {
	const email, card = "jo@example.com", "4111111111111111"
	g := startGuard(t, stack.GuardSpec{Tables: "private_.*", Kafka: true})
	date := stack.TextTime{DataType: "STRING", Format: "1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd", Pattern: "yyyy-MM-dd", Zone: "UTC"}
	table := newTable(t, stack.TableSpec{Name: "private_orders", Partitions: 1, Replicas: 1, FlushRows: 1000, TextTime: &date})
	awaitHealthy(t, g, table)

	// Pinot drops a record with a list in a single-value column, and goes on.
	must(t, table.Produce(t.Context(), 0, 7))
	must(t, table.ProduceText(t.Context(), 0, fmt.Sprintf(`{"id": 0, "key": 0, "amount": [%q, %q], "timestamp": 1700000000000}`, email, card)))
	if cluster.AtLeast(1, 5) {
		exception := awaitException(t, table, "8")
		must(t, same("the class and the place", exception.String(), "IllegalArgumentException, column amount, offset 7"))
		wantText(t, exception.Whole(), "Cannot read single-value", email, card)
	}

	// It takes any text for a date, and then cannot build the segment.
	must(t, table.ProduceText(t.Context(), 0, fmt.Sprintf(`{"id": 0, "key": 0, "amount": 1, "timestamp": 1700000000000, "date": %q}`, email)))
	fill(t, table, 0)
	got(g.AwaitAlert(t.Context(), "PinotPartitionDown", table.Name))(t)
	awaitSlack(t, g, "PinotPartitionDown in pinot: "+table.Name)
	awaitSlack(t, g, table.Name, "|Timeline") // the remediator's notice

	metrics := string(got(stack.Call(t.Context(), http.MethodGet, g.ExporterURL+"/metrics", ""))(t))
	incident := string(got(stack.Call(t.Context(), http.MethodGet, g.RemediatorURL+"/api/v1/incidents", "", "Authorization", "Bearer "+stack.ReadKey))(t))
	check, _ := g.Command(t.Context(), "pinot-exporter", "check", table.Name, "--window=4s", "--pinot.controller-url="+cluster.ControllerURL).CombinedOutput()
	t.Logf("%s", check)
	if cluster.AtLeast(1, 5) {
		wantText(t, metrics, `pinot_table_clue_info{exception="IllegalArgumentException, column date"`)
		awaitSlack(t, g, table.Name, "Pinot's exception: IllegalArgumentException")
		wantText(t, incident, "Invalid format", email)
		wantText(t, string(check), `Invalid format: "`+email+`"`)
	} else {
		wantText(t, metrics, `pinot_table_clue_info{exception="",search="Search the log of`)
		wantText(t, string(check), "Search the log of")
	}
	for _, public := range []string{
		metrics,
		string(got(stack.Call(t.Context(), http.MethodGet, g.RemediatorURL+"/metrics", ""))(t)),
		string(got(stack.Call(t.Context(), http.MethodGet, g.PrometheusURL+"/api/v1/alerts", ""))(t)),
		strings.Join(g.Slack.Messages(), "\n"),
		g.Logs(10_000),
	} {
		wantText(t, public, table.Name, "!"+email, "!"+card, "!Invalid format")
	}
}

// awaitException first waits for the consumer, as an offset that it has not come to is left out.
func awaitException(t *testing.T, table *stack.Table, passed pinot.Offset) (exception pinot.Exception) {
	client := got(pinot.NewClient(pinot.Options{Controllers: []*url.URL{got(url.Parse(cluster.ControllerURL))(t)}}))(t)
	eventually(t, func() error {
		consumers, err := client.Consumers(t.Context(), table.Name)
		if err != nil || len(consumers.List) == 0 || consumers.List[0].Offset != passed {
			return errors.Join(err, fmt.Errorf("no consumer is at offset %s", passed))
		}
		exception, err = client.ExceptionOf(t.Context(), table.Name, consumers.List[0])
		if err == nil && exception.Whole() == "" {
			err = errors.New("the server has kept no exception")
		}
		return err
	})
	return exception
}
