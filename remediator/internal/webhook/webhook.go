// Package webhook takes Alertmanager's notifications.
package webhook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

const (
	maxBodyBytes = 4 << 20
	maxName      = 512
	// Prometheus names every alert, so a body with many that have no name is not worth reading to its end.
	maxNameless = 1000

	// A body takes a few times its size in memory, so large ones take turns. An alert about one table never waits.
	smallBodyBytes    = 64 << 10
	largeBodiesAtOnce = 2

	stallAlert     = "PinotStalledCommit"
	freshnessAlert = "PinotFreshnessBreached"
	divergedAlert  = "PinotReplicasDiverged"
	copiesAlert    = "PinotCopiesMissing"
	heartbeatAlert = "PinotGuardHeartbeat"
	downAlert      = "PinotServerDown"
	hungAlert      = "PinotServerHung"
)

var lackAlerts = []string{"PinotRecordsMissing", "PinotAllRecordsDropped", "PinotRowsDropped"}

// A Receiver is told what the notifications say.
type Receiver struct {
	Notify               func([]engine.Alert) error
	NoteIgnoredOverrides func([]string)
}

// A Handler answers as soon as a notification is recorded. Alertmanager retries only a 5xx, so that is kept for "not recorded".
type Handler struct {
	receiver Receiver
	search   func(table string)
	cluster  string
	logger   log.Logger
	large    *semaphore.Weighted

	requests  *prometheus.CounterVec
	heartbeat prometheus.Gauge
	firing    firingAlerts
	pulse     pulse
}

// New returns a handler. search is told of each table that may lack records, and must not block.
// If cluster is set, alerts that name another are ignored.
func New(receiver Receiver, search func(table string), cluster string, registry prometheus.Registerer, logger log.Logger) *Handler {
	metrics := promauto.With(registry)
	h := &Handler{
		receiver: receiver, search: search, cluster: cluster, logger: logger, large: semaphore.NewWeighted(largeBodiesAtOnce),
		requests: metrics.NewCounterVec(prometheus.CounterOpts{Name: "pinot_remediator_webhooks_total",
			Help: "Authenticated webhook requests, by status code."}, []string{"code"}),
		heartbeat: metrics.NewGauge(prometheus.GaugeOpts{Name: "pinot_remediator_last_heartbeat_timestamp_seconds",
			Help: "When the heartbeat alert last came through Alertmanager, or else when the remediator started."}),
	}
	h.heartbeat.SetToCurrentTime()
	h.pulse.state.Listening = time.Now()
	h.firing.alerts = map[alertKey]heardAlert{}
	// A counter that starts at 1 shows no increase.
	for _, code := range []int{http.StatusOK, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusServiceUnavailable} {
		h.requests.WithLabelValues(fmt.Sprint(code))
	}
	return h
}

// Heard returns what the notifications have said of the present.
func (h *Handler) Heard() status.Heard {
	alerts, unlisted := h.firing.at(time.Now())
	return status.Heard{Heartbeat: h.pulse.latest(), Alerts: alerts, MoreAlerts: unlisted}
}

// A notification is what a message means to us.
type notification struct {
	alerts []engine.Alert
	// lacking has the tables that may lack records. That is no stall, so it opens no incident.
	lacking []string
	// firing and resolved have the alerts of any name, but for the heartbeat.
	firing, resolved []status.Alert
	heartbeat        *beat
	truncated        int
	ignored          int
	// unusable has what is wrong with alerts that name no table. They do not hold back the others.
	unusable error
}

func parse(body []byte, cluster string) (notification, error) {
	m, err := readMessage(body)
	if err != nil {
		return notification{}, err
	}
	n := notification{truncated: m.Truncated}
	nameless := 0
	for i := 0; m.alerts.More(); i++ {
		alert, err := m.next()
		if err != nil {
			return notification{}, err
		}
		// The message's own status says nothing of one alert among several.
		fires := cmp.Or(alert.Status, m.Status, "firing") == "firing"
		name, table := alert.Labels["alertname"], pinot.TableName(alert.Labels["table"])
		elsewhere := cluster != "" && alert.Labels["cluster"] != "" && alert.Labels["cluster"] != cluster
		isOfServer := name == downAlert || name == hungAlert
		server := alert.Labels["server"]
		text := strings.TrimSuffix(fmt.Sprintf("%s fired: %.500s", name, alert.Annotations["summary"]), ": ")
		isOfCopies := name == copiesAlert || (name == divergedAlert && alert.Annotations["curable"] != "no")
		isOfLack := slices.Contains(lackAlerts, name)
		ours := isOfServer || isOfCopies || isOfLack || slices.Contains([]string{stallAlert, freshnessAlert, heartbeatAlert}, name)
		if name != "" && name != heartbeatAlert && !elsewhere {
			n.list(alert, fires)
		}
		switch {
		case name == "" && nameless == maxNameless:
			return notification{}, fmt.Errorf("more than %d alerts have no alertname label", maxNameless)
		case name == "":
			nameless++
			n.unusable = fmt.Errorf("alerts[%d] has no alertname label", i)
		case !fires || elsewhere || !ours:
			n.ignored++
		case name == heartbeatAlert:
			n.heartbeat = beatOf(alert).with(n.heartbeat)
		case isOfServer && !isPathPart(server):
			n.unusable = fmt.Errorf("alerts[%d], label server: %.80q is not a server's name", i, server)
		case isOfServer:
			n.alerts = append(n.alerts, engine.Alert{Server: server, StartsAt: plausible(alert.StartsAt), Text: text})
		case CheckTable(table) != nil:
			n.unusable = fmt.Errorf("alerts[%d], label table: %w", i, CheckTable(table))
		case isOfLack:
			n.lacking = append(n.lacking, table)
		default:
			n.alerts = append(n.alerts, engine.Alert{Table: table, Freshness: name == freshnessAlert, Copies: isOfCopies, StartsAt: plausible(alert.StartsAt), Text: text})
		}
	}
	if len(n.alerts)+len(n.lacking) == 0 && n.heartbeat == nil {
		return n, n.unusable
	}
	return n, nil
}

func linesOf(annotation string) []string {
	var lines []string
	for line := range strings.Lines(fmt.Sprintf("%.10000s", annotation)) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, untrusted.Line(line))
		}
	}
	return lines
}

// Go reads some times, such as those in zone +24:00, that it cannot write to the journal.
func plausible(t time.Time) time.Time {
	if _, err := t.MarshalJSON(); err != nil || t.Unix() <= 0 {
		return time.Time{}
	}
	return t
}

// CheckTable rejects what cannot be a Pinot table's name.
func CheckTable(name string) error {
	switch {
	case name == "":
		return errors.New("the table's name is missing")
	case name != pinot.TableName(name), // the client would shorten it again, perhaps to dots
		!isPathPart(name):
		return fmt.Errorf("%.80q is not a table's name", name)
	}
	return nil
}

// A proxy may decode a path and resolve its dots, so escaping is not enough.
func isPathPart(name string) bool {
	changesPath := strings.Trim(name, ".") == "" || strings.ContainsAny(name, `/\`)
	return len(name) <= maxName && !changesPath && !strings.ContainsFunc(name, unicode.IsControl)
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	code, text := h.handle(w, r)
	h.requests.WithLabelValues(fmt.Sprint(code)).Inc()
	if code != http.StatusOK {
		level.Warn(h.logger).Log("msg", "Rejected a webhook", "code", code, "err", text)
	}
	http.Error(w, text, code) // plain text that no browser sniffs, whatever the status
}

func (h *Handler) handle(w http.ResponseWriter, r *http.Request) (int, string) {
	if isLarge := r.ContentLength < 0 || r.ContentLength > smallBodyBytes; isLarge {
		if err := h.large.Acquire(r.Context(), 1); err != nil {
			return http.StatusServiceUnavailable, "not recorded: the sender left while other large bodies were read"
		}
		defer h.large.Release(1)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge, "the body is over 4 MiB: group the remediator's route by table"
	} else if err != nil {
		return http.StatusBadRequest, "read the body: " + err.Error()
	}
	n, err := parse(body, h.cluster)
	h.firing.note(n.firing, n.resolved, time.Now()) // an alert fires even if it names no table that can be repaired
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	if n.truncated > 0 {
		level.Warn(h.logger).Log("msg", "Alertmanager left alerts out; set max_alerts to 0", "truncated", n.truncated)
	}
	if n.heartbeat != nil {
		h.heartbeat.SetToCurrentTime()
		h.pulse.note(*n.heartbeat, time.Now())
		h.receiver.NoteIgnoredOverrides(n.heartbeat.ignoredOverrides)
	}
	for _, table := range n.lacking {
		h.search(table)
	}
	if len(n.alerts) > 0 {
		if err := h.receiver.Notify(n.alerts); err != nil {
			return http.StatusServiceUnavailable, "not recorded: " + err.Error()
		}
	}
	text := fmt.Sprintf("recorded %d, ignored %d", len(n.alerts)+len(n.lacking), n.ignored)
	if n.unusable != nil {
		level.Warn(h.logger).Log("msg", "Skipped an alert", "err", n.unusable)
		text += "; " + n.unusable.Error()
	}
	return http.StatusOK, text
}
