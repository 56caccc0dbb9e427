//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/kube"
	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const (
	podNamespace = "pinot"
	// remediatorAccount may list pods and evict them, and nothing else.
	remediatorAccount = "remediator"
)

var serverLabels = map[string]string{"app": "pinot", "component": "server"}

func startKubernetes(t *testing.T) *kube.Server {
	api := got(kube.Start(t.Context()))(t)
	stopAtEnd(t, api)
	must(t, api.CreateNamespace(t.Context(), podNamespace))
	got(api.AccountWith(t.Context(), podNamespace, remediatorAccount, kube.ListPods, kube.EvictPods))(t)
	return api
}

// makeServersCatchUp gives both servers the settings that a restart needs, until the test ends.
func makeServersCatchUp(t *testing.T, how stack.CatchUp) {
	for _, server := range cluster.Servers {
		undoLater(t, got(server.CatchUpBeforeQueries(t.Context(), how))(t))
	}
}

// A scene has Pinot's servers in pods, and keeps count of what happens to them.
type scene struct {
	api *kube.Server
	tap *kube.Tap
	// kubelets and firstPIDs are in the order of cluster.Servers.
	kubelets  []*kube.Kubelet
	firstPIDs []int
}

// newScene leaves both servers running when the test ends, whatever it has done to them.
func newScene(t *testing.T, api *kube.Server) *scene {
	s := &scene{api: api}
	s.tap = got(api.StartTap(t.Context(), podNamespace, remediatorAccount))(t)
	t.Cleanup(s.tap.Close)
	for i, server := range cluster.Servers {
		kubelet := got(api.StartKubelet(t.Context(), podOf(server, fmt.Sprintf("pinot-server-%d", i)), server.Process))(t)
		s.kubelets = append(s.kubelets, kubelet)
		s.firstPIDs = append(s.firstPIDs, server.PID())
		t.Cleanup(func() {
			if err := kubelet.Stop(); err != nil {
				t.Error(err)
			}
			must(t, server.Start())
			must(t, server.AwaitReady(context.Background()))
		})
	}
	return s
}

func podOf(server *stack.Server, name string) kube.Pod {
	return kube.Pod{Namespace: podNamespace, Name: name, Labels: serverLabels, IP: server.Host, Ports: []int32{int32(server.Port)}}
}

const restartConfig = `
remediation:
  remedies: [%s]
  restart:
    timeout: %s
    kubernetes: {namespace: %s, selector: "app=pinot,component=server", kubeconfig_file: %q}
`

const (
	narrowRemedies = "stand-down, reset, force-commit, validate, resume, pause-resume"
	withRestarts   = narrowRemedies + ", restart-server"
)

// A server gets longTimeout to come back, or shortTimeout in the cases where it never will.
const (
	longTimeout  = "8m"
	shortTimeout = "45s"
)

func (s *scene) config(remedies, timeout string) string {
	return fmt.Sprintf(restartConfig, remedies, timeout, podNamespace, s.tap.Kubeconfig)
}

// liveGuard is a guard that may restart servers for the sake of one table.
func (s *scene) liveGuard(table *stack.Table) stack.GuardSpec {
	return stack.GuardSpec{Tables: table.Name, Live: true, Kafka: true, Config: s.config(withRestarts, longTimeout)}
}

// restarted checks how often each server has been restarted, by the evictions, by its kubelet and by its process.
func (s *scene) restarted(t *testing.T, times ...int) {
	t.Helper()
	for i, want := range times {
		kubelet := s.kubelets[i]
		evictions := 0
		for _, pod := range s.tap.Evictions() {
			if pod == kubelet.Pod.Name {
				evictions++
			}
		}
		if evictions != want || kubelet.Restarts() != want {
			t.Fatalf("want %d restarts of %s, have %d evictions and %d restarts", want, kubelet.Pod.Name, evictions, kubelet.Restarts())
		}
		pid := cluster.Servers[i].PID()
		if isFirstProcess := pid == s.firstPIDs[i]; isFirstProcess != (want == 0) {
			t.Fatalf("after %d restarts %s has the process %d, and began with %d", want, kubelet.Pod.Name, pid, s.firstPIDs[i])
		}
	}
}

// withBystander runs a story beside a healthy table on the same servers, which must answer every query in full.
// It has finished segments, and rows that a restarted server must read again. No guard's filter matches it.
func withBystander(t *testing.T, name string, story func()) {
	table := newTable(t, stack.TableSpec{Name: name, FlushRows: 20_000})
	produced(t, table, 25_000)
	stopFeeding := feed(t, table, 5)
	stopQuerying := table.KeepQuerying(t.Context())
	story()
	answers := stopQuerying()
	t.Logf("%s gave %d full answers", name, answers.Full)
	if answers.Full == 0 || len(answers.Faulty) > 0 {
		t.Errorf("%s gave %d faulty answers:\n%s", name, len(answers.Faulty), strings.Join(answers.Faulty, "\n"))
	}
	stopFeeding()
	must(t, table.AwaitExactlyOnce(t.Context()))
}

// partialUpsertTable has keys with rows both in a finished segment and in the consuming one, so a replay without a restart gives wrong sums.
func partialUpsertTable(t *testing.T, name string) *stack.Table {
	table := newTable(t, stack.TableSpec{Name: name, Partitions: 1, FlushRows: 1000, Upsert: "PARTIAL"})
	afterOneCommit(t, table)
	must(t, table.AwaitExactlyOnce(t.Context()))
	return table
}

// takeOfflineWithBacklog leaves records waiting, which the cure must add to the sums.
func takeOfflineWithBacklog(t *testing.T, table *stack.Table) {
	takeAllOffline(t, table)
	must(t, table.Produce(t.Context(), 0, 100))
}

// awaitHealed waits longer than outcome does, as a cure may take two restarts.
func awaitHealed(t *testing.T, g *stack.Guard, table *stack.Table) stack.Incident {
	t.Helper()
	incident := got(g.AwaitOutcome(t.Context(), 2*stack.Patience, table.Name, "healed", ""))(t)
	logTimeline(t, incident)
	return incident
}

func logTimeline(t *testing.T, incident stack.Incident) {
	t.Helper()
	for _, event := range incident.Timeline {
		t.Log(event.Time.Format(time.TimeOnly), event.Text)
	}
}

// awaitNewProcess waits until a server has been restarted and has finished its start.
func (s *scene) awaitNewProcess(t *testing.T, i int) {
	t.Helper()
	server := cluster.Servers[i]
	eventually(t, func() error {
		if pid := server.PID(); pid == 0 || pid == s.firstPIDs[i] {
			return fmt.Errorf("%s has no new process", server.Instance)
		}
		return nil
	})
	must(t, server.AwaitReady(t.Context()))
}
