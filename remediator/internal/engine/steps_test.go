package engine_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/recordtest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/planner"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// The tables of stories that follow one partition's records. A minute into a story, each has had 6000.
var (
	oneReplica          = spec{Rate: 100, Partitions: 1, Replicas: 1}
	twoReplicas         = spec{Rate: 100, Partitions: 1}
	oneFilteredReplica  = spec{Rate: 100, Partitions: 1, Replicas: 1, KeepOneIn: 10}
	twoFilteredReplicas = spec{Rate: 100, Partitions: 1, KeepOneIn: 10}
)

// An access is one of the two ways to install the remediator, or both.
type access map[string][]option

var (
	kafkaOn   = access{"with Kafka access": {withKafka}}
	kafkaOff  = access{"without Kafka access": nil}
	eitherWay = access{"with Kafka access": {withKafka}, "without Kafka access": nil}
	// eitherProof has the two ways in which served rows may be replayed unattended.
	eitherProof = access{"with Kafka access": {withKafka}, "vouched for": {vouching}}
)

func (a access) run(t *testing.T, name string, table spec, story func(*world), options ...option) {
	for _, way := range slices.Sorted(maps.Keys(a)) {
		run(t, name+", "+way, table, story, slices.Concat(a[way], options)...)
	}
}

// rollOver commits partition 0, so that its next segment does not start at offset 0.
func (w *world) rollOver() *world {
	w.Seal(0)
	w.Resume()
	return w.wait(10 * time.Second)
}

// remakeTopic has live consumers go back to offset 0 inside their segment, and read the new topic for a while.
func (w *world) remakeTopic(readFor time.Duration) *world {
	w.RecreateTopic()
	w.wait(5 * time.Second).SetRate(100)
	return w.wait(readFor)
}

// overtakeConsumers has retention pass partition 0's consumers, which then jump to the end of the stream.
func (w *world) overtakeConsumers() *world {
	w.Produce(0, 50_000)
	w.DeleteRecords(0, 30_000)
	return w.wait(time.Minute)
}

func (w *world) restartServers(servers ...int) *world {
	for _, server := range servers {
		w.cluster.SetServer(server, pinottest.Stopped)
		w.cluster.SetServer(server, pinottest.Up)
		w.wait(10 * time.Second)
	}
	return w
}

// splitCopies leaves server 0 with the rows of the old topic and the new, and server 1 with only those of the new.
func (w *world) splitCopies() *world {
	return w.remakeTopic(time.Minute).restartServers(1)
}

// answering has every request whose path holds the text get a status, and not reach Pinot.
func (w *world) answering(text string, code int) *world {
	w.setNetwork(func(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if strings.Contains(r.URL.Path, text) {
			return replyOf(code), nil
		}
		return deliver(), nil
	})
	return w
}

func (w *world) says(texts ...string) *world {
	w.Helper()
	for _, text := range texts {
		if detail := w.latest().Detail; !strings.Contains(detail, text) {
			w.Fatalf("want %q in %q", text, detail)
		}
	}
	return w
}

func (w *world) planIsRefused(request policy.Request, want policy.Refusal) planner.Plan {
	w.Helper()
	plan := w.plan(request)
	if plan.Refusal != want || len(plan.Actions) > 0 {
		w.Fatalf("want %s, have %+v", want, plan)
	}
	w.namesTables(plan.Detail)
	return plan
}

func (w *world) audit() recordtest.Audit { return recordtest.Of(w.Records(0)) }

// holdsEveryRecord checks that each replica of partition 0 has each record once, with the right values.
func (w *world) holdsEveryRecord() {
	w.Helper()
	if audit := w.audit(); !audit.Whole() {
		w.Fatalf("%+v\n%+v", audit, w.latest().Timeline)
	}
}
