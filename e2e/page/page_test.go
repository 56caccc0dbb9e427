//go:build e2e

package page

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/pinot-guard/pinot-guard/e2e/internal/past"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func TestPageEmpty(t *testing.T) {
	s := newSite(t)
	s.pinot.AddTable(pinottest.TableSpec{Name: "orders"})
	s.start("", live...)
	b := newBrowser(t, s.URL)

	b.screen("runbook", "/docs/runbooks.md#pinotstalledcommit", "PinotStalledCommit", "some replica or partition should consume", "!Cures by hand")
	b.screen("refusals", "/docs/safety.md#order_sensitive_upsert", "order_sensitive_upsert", "Restart the servers")
	b.screen("contents", "/docs/", "Manual", "Runbooks")
	if err := chromedp.Do(b.ctx, chromedp.Navigate(s.URL)); err == nil {
		b.expect("!Repairs", "!incident")
	}

	b.logIn()
	b.screen("unheard", "/", "Cannot tell: no heartbeat has come", "Alertmanager not heard yet", "!All clear")
	s.heartbeat(1)
	b.screen("clear", "/", "All clear", "Repairs live", "Holds none", "Storm brake off", "Pinot 1 table")
	b.screen("empty-history", "/history", "The journal has no incident")
	b.screen("empty-gaps", "/gaps", "has none")
	b.screen("empty-table", "/?table=orders_REALTIME", "No incident is open for this table", "pinot-exporter check orders")
	b.screen("markup-table", "/?table="+url.QueryEscape(past.Markup), past.Markup)
	b.screen("missing", "/incidents/999", "No such incident")

	const lag = `{"alerts": [{"status": %q, "labels": {"alertname": "PinotCriticalLag", "table": "orders"}, "annotations": {"summary": %q}}]}`
	s.call(http.MethodPost, "/webhook", fmt.Sprintf(lag, "firing", past.Markup))
	b.screen("alert", "/", "At fault: 1 alert is firing", "PinotCriticalLag orders", past.Markup)
	b.screen("alert-table", "/?table=orders", "PinotCriticalLag is firing")
	s.call(http.MethodPost, "/webhook", fmt.Sprintf(lag, "resolved", ""))

	s.call(http.MethodPost, "/api/v1/hold", `{"reason": "Pinot upgrade", "owner": "platform", "for": "2h"}`)
	b.screen("hold", "/", "Repairs on hold", "Pinot upgrade", "platform", "pinot-remediator release")
	b.expectIn(b.greens(), []string{"!live", "!hold"})
	s.call(http.MethodPost, "/api/v1/release", "")

	s.controller.Close()
	s.await("/api/v1/status", `"reachable":false`)
	b.screen("unreachable", "/", "Pinot does not answer", "Pinot no answer", "!All clear", "!Repairs live")
}

func TestPageDryRun(t *testing.T) {
	s := newSite(t)
	s.pinot.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100}).TakeOffline(0)
	s.start("", "--auto-remediate")
	s.heartbeat(1)
	s.alert("orders")
	path := s.awaitIncident("orders", `"outcome":"dry_run"`)
	b := newBrowser(t, s.URL).logIn()
	b.screen("dry-run", "/", "1 incident is open", "Repairs dry run", "runs without --no-dry-run", "orders")
	b.screen("dry-run-incident", path, "Open: it needs a person", "nothing was changed")
}

func TestPageWith5000Incidents(t *testing.T) {
	const total, storm, single = 5000, 200, 4
	s := newSite(t)
	must(t, past.Write(s.dir, total-storm-single))
	s.pinot.AddTable(pinottest.TableSpec{Name: "metrics"})
	orders := s.pinot.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100})
	payments := s.pinot.AddTable(pinottest.TableSpec{Name: "payments", Rate: 100, Upsert: "PARTIAL"})
	logins := s.pinot.AddTable(pinottest.TableSpec{Name: "logins", Rate: 100})
	s.pinot.AddTable(pinottest.TableSpec{Name: "clicks"}).Pause("ADMINISTRATIVE", past.Exception)
	s.start("remediation: {max_replay_age: 1h}", append(live, "--verify.timeout=5s", "--drain.timeout=5s", "--cluster=production")...)
	s.heartbeat(5)
	b := newBrowser(t, s.URL).logIn()
	b.screen("only-gaps", "/", "At fault: 2 gaps need a person")

	orders.KillConsumers(0, 1)
	payments.TakeOffline(1)
	logins.KillConsumers(0)
	logins.Poison(0)
	s.alert("orders", "payments")
	healed := s.awaitIncident("orders", `"outcome":"healed"`)
	refused := s.awaitIncident("payments", "order_sensitive_upsert")
	s.alert("logins")
	failed := s.awaitIncident("logins", `"outcome":"failed"`)
	s.alert("logins")
	s.awaitIncident("logins", `"outcome":"refused"`)
	payments.KillConsumers(0)
	s.awaitIncident("payments", `"partition":0,"cause":"consumer_dead"`)

	b.screen("some-open", "/", "2 incidents are open", "2 incidents need a person", "2 gaps need a person", "logins", "open", "so far", "UTC")
	b.screen("healed", healed, "Over: the table was consuming again", "Healed by stand-down")
	b.expect("Time to heal", "Broker rows", "/segmentStoppedConsuming?instance=Server_pinot-1_8098", ": accepted", "proof")
	b.screen("refused", "/?table=payments", "Open: it needs a person", "consumer_dead on partition 0; all_replicas_offline on partition 1", "order_sensitive_upsert")
	b.expect("Partition 0 failing", "Partition 1 failing", "consumer_dead", "all_replicas_offline")
	if at := b.address(); at != refused {
		t.Errorf("an alert's link led to %s, and not to %s", at, refused)
	}
	b.click(`.fault a[href$="#consumer_dead"]`)
	b.expectIn(result(b, chromedp.Evaluate[string](textInView)), []string{"consumer_dead", "Means"})
	b.screen("failed", failed, "failed", "The last repair failed")
	b.expect("Attempts failed", "refused")
	s.alert("clicks")
	paused := s.awaitIncident("clicks", "paused_by_others")
	b.screen("paused", paused, "paused_by_others")
	b.expect(past.Markup)

	b.screen("lost", "/incidents/1", "Over, but records were lost", "Lost 13,922 of 18,422 records")
	b.expect("!100%")
	if green := b.greens(); green != "" {
		t.Errorf("an incident that lost records shows %q in green", green)
	}
	b.screen("exception", "/incidents/2", "not seen to recover")
	b.expect(past.Exception)
	b.screen("closed-refusal", "/incidents/5", "Over: the table was consuming again")
	b.expectIn(result(b, chromedp.Text(chromedp.CSS(".verdict"))), []string{"!Restart"})
	b.screen("table", "/?table=events_007", "No incident is open for this table", "History")
	b.screen("table-with-gaps", "/?table=metrics", "but it lacks records")
	b.screen("gaps", "/gaps", "Pinot lacks 2,000 of 2,000 records", "Lost 13,922 of 18,422 records")

	s.raiseStorm(storm)
	b.screen("storm", "/", "203 incidents are open", "2 gaps need a person", "Storm brake on", "pinot-remediator release --storm")
	b.expect("Lost 13,922 of 18,422 records", "All 203 open incidents", "The last repair failed")
	b.useColours("dark")
	b.screen("storm-dark", "/", "203 incidents are open")
	b.useColours("light")
	b.screen("all-open", "/history?state=open", "Matching incidents: 203")
	b.screen("history", "/history", "Incidents: 5,000", "#5000")
	searchHistory(b)
}

func (s *site) raiseStorm(tables int) {
	var names []string
	for i := range tables {
		name := fmt.Sprintf("events_%03d", i)
		s.pinot.AddTable(pinottest.TableSpec{Name: name, Rate: 10}).TakeOffline(0)
		names = append(names, name)
	}
	s.call(http.MethodPost, "/api/v1/hold", `{"tables": "events_.*", "reason": "Kafka is being moved", "owner": "streaming"}`)
	s.alert(names...)
	s.await("/api/v1/status", `"phase":"on"`, `!"outcome":"observing"`)
}

// searchHistory uses the form as a person does.
func searchHistory(b *browser) {
	b.open("/history")
	b.do(chromedp.SendKeys(chromedp.CSS(`[name=q]`), "cannot create OUTPUT dir"))
	b.click("button")
	b.expect("Matching incidents: 2.", "clicks", "warehouse.")
	b.screen("search", b.address(), "Matching incidents: 2.")

	b.click(".count a")
	b.do(chromedp.SetValue(chromedp.CSS(`[name=outcome]`), "failed"), chromedp.SetValue(chromedp.CSS(`[name=state]`), "closed"))
	b.click("button")
	b.expect("1 to 50 of 1,199")
	b.click(`[rel=next]`)
	b.expect("51 to 100 of 1,199")
	b.click(".incident")
	b.expect("Closed, but the table was not seen to recover")
}
