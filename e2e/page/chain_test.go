//go:build e2e

package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// The programs can reach no Kafka here, and without one there is no all-clear.
const kafkaStandIn = `
      - record: pinot_exporter_kafka_up
        labels: {cluster: pinot}
        expr: vector(1)
`

// TestAnOpenPageFollowsTheChain has the shipped settings, and one tab that nobody touches.
func TestAnOpenPageFollowsTheChain(t *testing.T) {
	pinot := pinottest.New()
	pinot.AddTable(pinottest.TableSpec{Name: "orders", Rate: 100})
	var hang sync.RWMutex
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hang.RLock()
		defer hang.RUnlock()
		pinot.ServeHTTP(w, r)
	}))
	t.Cleanup(controller.Close)
	g, err := stack.StartGuard(t.Context(), controller.URL, stack.GuardSpec{Tables: ".*", Shipped: true, Overrides: kafkaStandIn})
	must(t, err)
	t.Cleanup(g.Stop)
	b := newBrowser(t, g.RemediatorURL).logIn()
	b.do(chromedp.Navigate(g.RemediatorURL))

	const patience = 3 * time.Minute
	b.watch("at first", patience, "All clear")
	if shown, err := g.Headline(t.Context()); err != nil || !shown.Green {
		t.Errorf("a second browser shows %+v: %v", shown, err)
	}

	g.Exporter.Stop(syscall.SIGKILL)
	b.watch("without the exporter", 90*time.Second, "Cannot tell: an exporter is down")
	must(t, g.Exporter.Start())
	b.watch("with the exporter back", patience, "All clear")

	func() {
		hang.Lock()
		defer hang.Unlock()
		b.watch("while the controller hangs", 45*time.Second, "Cannot tell: Pinot's answer is overdue")
	}()
	b.watch("with the controller back", patience, "All clear")

	pinot.SetServer(1, pinottest.Killed)
	b.watch("with a dead server", 2*time.Minute, "At fault: 1 server is down", pinottest.Server(1))
}

// watch waits until the page, by its own reloads, shows the wants.
func (b *browser) watch(moment string, limit time.Duration, wants ...string) {
	b.Helper()
	began := time.Now()
	must(b.T, stack.Await(b.Context(), limit, func() error {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.body.innerText`))
		if missing := clitest.Missing(text, wants...); err != nil || missing != nil {
			return fmt.Errorf("%s, want %q (%v) in\n%s", moment, missing, err, text) //nolint:errorlint // it may be nil
		}
		return nil
	}))
	b.Logf("%s: %q after %s", moment, wants, time.Since(began).Round(time.Second))
}

func TestAPageWhoseReloadHangsLosesItsGreen(t *testing.T) {
	s := newSite(t)
	s.pinot.AddTable(pinottest.TableSpec{Name: "orders"})
	s.start("", live...)
	s.heartbeat(1)
	b := newBrowser(t, s.URL).logIn()
	b.open("/") // it does not reload from here on
	const warning = `getComputedStyle(document.querySelector("main"), "::before").visibility`
	b.expect("All clear")
	b.expectIn(result(b, chromedp.Evaluate[string](warning)), []string{"hidden"})

	b.watch("with no reload", 25*time.Second, "!All clear")
	b.expectIn(result(b, chromedp.Evaluate[string](warning)), []string{"visible"})
	if green := b.greens(); green != "" {
		t.Errorf("%q is still green", green)
	}
	if *screenshots != "" {
		b.save("out-of-date", chromedp.CaptureScreenshot())
	}
}
