package stack

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// Key is the remediator's key in every Guard.
const Key = "demo-key"

// ReadKey is its read-only key.
const ReadKey = "demo-read-key"

// Shortened says what a Guard without Shipped does to the shipped settings.
const Shortened = "polls, scrapes and rules every 2 s (shipped: up to 15 s); stuck after 30 s (600 s); observation for 6 s (20 s)"

// shortenings are replacements in the files of alerts/.
var shortenings = []string{
	"interval: 15s", "interval: 2s",
	"interval: 5s", "interval: 2s",
	"scrape_interval: 10s", "scrape_interval: 2s",
	"storm_tables}\n        expr: \"5", "storm_tables}\n        expr: \"50", // many tables fail side by side, and each is to page
	`expr: "600"`, `expr: "30"`,
	`expr: "50000"`, `expr: "5000"`,
	`expr: "1200"`, `expr: "30"`,
	" for: 2m", " for: 6s",
	" for: 10m", " for: 30s",
	" for: 15m", " for: 6s",
	// A look back that is longer than the alert's shortened wait would let a single scrape fire it.
	`too_early"}[1m]`, `too_early"}[8s]`,
	`no_stream_offsets"}[1m]`, `no_stream_offsets"}[8s]`,
	`servers_not_answering"}[1m]) unless`, `servers_not_answering"}[8s]) unless`,
	"found_missing offset 10m", "found_missing offset 90s",
	"pinot_server_up[3m]", "pinot_server_up[6s]",
	"repeat_interval: 2m", "repeat_interval: 20s",
	"group_wait: 30s", "group_wait: 1s",
	"group_wait: 10s", "group_wait: 1s",
	"group_interval: 5m", "group_interval: 4s",
}

// A GuardSpec says how Pinot Guard is run.
type GuardSpec struct {
	Tables    string // a regular expression
	Live      bool
	Kafka     bool
	Shipped   bool   // keep the shipped intervals and thresholds
	PagerDuty bool   // page through the receiver for PagerDuty, whose events then go to the stand-in for Slack
	Config    string // more of the config file
	Overrides string // more rules for overrides.yml
	Args      []string
	Image     *Image // run both programs from it
}

// A Guard is the exporter, Prometheus, Alertmanager and the remediator, with the config files of alerts/ and a stand-in for Slack.
type Guard struct {
	group
	Exporter, Prometheus, Alertmanager, Remediator             *Process
	ExporterURL, PrometheusURL, AlertmanagerURL, RemediatorURL string

	Slack *Slack
	// Tap lies between the remediator and the controller.
	Tap *Tap

	bin string
}

// Root is the top folder of the checkout.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Binaries builds the two programs, once, and returns their folder.
var Binaries = sync.OnceValues(func() (string, error) {
	if err := tools.Require("go"); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-o", "bin/e2e/", "./exporter/cmd/...", "./remediator/cmd/...")
	build.Dir = Root()
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return filepath.Join(Root(), "bin", "e2e"), nil
})

// StartGuard starts everything and waits until it answers. If it fails, nothing is left running.
func StartGuard(ctx context.Context, controllerURL string, spec GuardSpec) (_ *Guard, err error) {
	g := &Guard{Slack: newSlack(), Tap: NewTap(controllerURL)}
	defer func() {
		if err != nil {
			g.Stop()
		}
	}()
	if g.bin, err = Binaries(); err != nil {
		return nil, err
	}
	if g.dir, err = os.MkdirTemp("", "pinot-guard-"); err != nil {
		return nil, err
	}
	for _, url := range []*string{&g.ExporterURL, &g.PrometheusURL, &g.AlertmanagerURL, &g.RemediatorURL} {
		*url = "http://" + address(freePort())
	}
	if err := g.writeConfigs(spec); err != nil {
		return nil, err
	}
	if err := g.startOurs(controllerURL, spec); err != nil {
		return nil, err
	}
	if err := g.startMonitoring(ctx); err != nil {
		return nil, err
	}
	return g, g.AwaitReady(ctx)
}

// AwaitReady waits for all four programs.
func (g *Guard) AwaitReady(ctx context.Context) error {
	for p, url := range map[*Process]string{g.Exporter: g.ExporterURL, g.Remediator: g.RemediatorURL, g.Prometheus: g.PrometheusURL, g.Alertmanager: g.AlertmanagerURL} {
		if err := p.awaitURL(ctx, url+"/-/ready"); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends every process and removes their data.
func (g *Guard) Stop() {
	g.kill()
	g.Slack.server.Close()
	g.Tap.Close()
	_ = os.RemoveAll(g.dir)
}

func host(url string) string { return strings.TrimPrefix(url, "http://") }

func (g *Guard) writeConfigs(spec GuardSpec) error {
	replacements := []string{
		"pinot-exporter:9780", host(g.ExporterURL), "pinot-remediator:9781", host(g.RemediatorURL),
		"alertmanager:9093", host(g.AlertmanagerURL), "/run/secrets", g.dir,
	}
	replacements = append(replacements, "  slack_api_url_file:", "  pagerduty_url: "+g.Slack.server.URL+"\n  slack_api_url_file:")
	if spec.PagerDuty {
		replacements = append(replacements, "- receiver: pager\n", "- receiver: pagerduty\n")
	}
	files := map[string]string{"webhook_key": Key, "pagerduty_key": "demo-routing-key", "slack_webhook_url": g.Slack.server.URL, "guard.yml": spec.Config}
	if !spec.Shipped {
		replacements = append(replacements, shortenings...)
		files["guard.yml"] += "\ndiagnosis: {commit_grace: 30s, resume_grace: 15s}\n"
	}
	files["guard.yml"] = cmp.Or(files["guard.yml"], "{}")
	var all strings.Builder
	for _, name := range []string{"prometheus.yml", "rules.yml", "overrides.yml", "alertmanager.yml", "slack.tmpl"} {
		text, err := os.ReadFile(filepath.Join(Root(), "alerts", name))
		if err != nil {
			return err
		}
		all.Write(text)
		files[name] = strings.NewReplacer(replacements...).Replace(string(text))
	}
	files["overrides.yml"] += spec.Overrides
	for i := 0; i < len(replacements); i += 2 {
		if !strings.Contains(all.String(), replacements[i]) {
			return fmt.Errorf("the files in alerts/ no longer hold %q, which the stack replaces", replacements[i])
		}
	}
	for name, text := range files {
		if _, err := g.write(name, text); err != nil {
			return err
		}
	}
	return nil
}

// The programs take secrets from the environment, and must not pick up those of whoever runs the tests.
func environment(slackURL string) []string {
	return []string{
		"PINOT_GUARD_WEBHOOK_KEY=" + Key, "PINOT_GUARD_READ_KEY=" + ReadKey, "SLACK_WEBHOOK_URL=" + slackURL,
		"PINOT_CONTROLLER_AUTH_TOKEN=", "PINOT_BROKER_USER=", "PINOT_BROKER_PASSWORD=",
	}
}

func (g *Guard) env() []string { return environment(g.Slack.server.URL) }

func (g *Guard) startOurs(controllerURL string, spec GuardSpec) (err error) {
	command := func(name, controller, listen string) []string {
		args := []string{filepath.Join(g.bin, name)}
		if spec.Image != nil {
			args = spec.Image.Command(name, filepath.Join(g.dir, "guard.yml"), g.env())
		}
		args = append(args, "--pinot.controller-url="+controller, "--web.listen-address="+host(listen), "--config.file=guard.yml", "--pinot.table-include="+spec.Tables)
		if spec.Kafka {
			args = append(args, "--kafka.enabled")
		}
		if !spec.Shipped {
			args = append(args, "--pinot.max-requests-per-second=200")
		}
		return args
	}
	exporter := command("pinot-exporter", controllerURL, g.ExporterURL)
	remediator := append(command("pinot-remediator", g.Tap.URL, g.RemediatorURL), spec.Args...)
	remediator = append(remediator, "--web.external-url="+g.RemediatorURL)
	if !spec.Shipped {
		exporter = append(exporter, "--poll.interval=2s", "--query.interval=5s")
		remediator = append(remediator, "--observe.window=6s")
	}
	if spec.Live {
		remediator = append(remediator, "--auto-remediate", "--no-dry-run")
	}
	if g.Exporter, err = g.start("exporter", g.env(), exporter...); err != nil {
		return err
	}
	g.Remediator, err = g.start("remediator", g.env(), remediator...)
	return err
}

func (g *Guard) startMonitoring(ctx context.Context) error {
	prometheus, err := tools.Program(ctx, "prometheus")
	if err != nil {
		return err
	}
	alertmanager, err := tools.Program(ctx, "alertmanager")
	if err == nil {
		err = tools.LinkShare(alertmanager, g.dir)
	}
	if err != nil {
		return err
	}
	if g.Alertmanager, err = g.start("alertmanager", nil, alertmanager, "--config.file=alertmanager.yml", "--storage.path=alertmanager-data",
		"--web.listen-address="+host(g.AlertmanagerURL), "--cluster.listen-address="); err != nil {
		return err
	}
	g.Prometheus, err = g.start("prometheus", nil, prometheus, "--config.file=prometheus.yml", "--storage.tsdb.path=prometheus-data",
		"--web.listen-address="+host(g.PrometheusURL))
	return err
}

// Command returns a command of one of the two programs, which finds the running remediator and has its key.
func (g *Guard) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(g.bin, program), append(args, "--web.listen-address="+host(g.RemediatorURL), "--config.file=guard.yml")...)
	cmd.Dir, cmd.Env = g.dir, append(os.Environ(), g.env()...)
	return cmd
}
