package eviction

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/internal/clitest"
	"github.com/pinot-guard/pinot-guard/internal/observe"
	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/internal/untrusted"
	"github.com/pinot-guard/pinot-guard/remediator/internal/clearance"
	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/restart"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// A scene has the pods pinot-0 and pinot-1. Its desk gives every server the same reasons.
type scene struct {
	*testing.T
	restart.Way
	hook              *Webhook
	cluster           *pinottest.Cluster
	pods              []restart.Pod
	podsErr, pinotErr error
	reasons           []policy.Reason
	since             time.Time
}

func (s *scene) Pods(context.Context, []string) ([]restart.Pod, error) {
	return slices.Clone(s.pods), s.podsErr
}

func (s *scene) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.pinotErr != nil {
		return nil, s.pinotErr
	}
	return s.cluster.RoundTrip(r)
}

func play(t *testing.T, name string, story func(*scene)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := &scene{T: t, cluster: pinottest.New()}
			for i := range 2 {
				s.pods = append(s.pods, restart.Pod{Namespace: "pinot", Name: fmt.Sprint("pinot-", i), IsRunning: true, Servers: []string{pinottest.Server(i)}})
			}
			sources := observe.Sources{Pinot: pinottest.NewClient(s)}
			s.hook = New(&env.Env{
				Sources:    func() observe.Sources { return sources },
				RestartWay: func() (restart.Way, error) { return s, nil },
				Logger:     log.NewNopLogger(),
			}, func(server string, since time.Time) clearance.Reply {
				s.since = since
				return clearance.Reply{Clearance: policy.MayRestart(server, s.reasons, time.Now())}
			})
			story(s)
		})
	})
}

func (s *scene) after(d time.Duration) *scene {
	time.Sleep(d)
	s.hook.read(s.Context())
	return s
}

const allowed, held = `"allowed":true`, `"code":429`

func (s *scene) review(pod, object string, wants ...string) *scene {
	s.Helper()
	body := fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "7", "namespace": "pinot", "name": %q, "object": %s}}`, pod, object)
	reply := httptest.NewRecorder()
	asked := time.Now()
	s.hook.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
	if clitest.Missing(reply.Body.String(), append(wants, `"uid":"7"`)...) != nil || time.Since(asked) > 0 {
		s.Errorf("%s: want %q at once, have %s after %s", pod, wants, reply.Body, time.Since(asked))
	}
	return s
}

func (s *scene) evict(pod string, wants ...string) *scene {
	s.Helper()
	return s.review(pod, "{}", wants...)
}

var onlyReplica = []policy.Reason{{Table: "orders", Objection: policy.Objection{Refusal: policy.OnlyReplica}}}

func TestEvictions(t *testing.T) {
	play(t, "it waits while the answer is no", func(s *scene) {
		s.reasons = onlyReplica
		s.after(0).evict("pinot-0", held, "orders (only_replica)").evict("controller-0", allowed)
		s.reasons = nil
		s.evict("pinot-0", allowed)
	})
	play(t, "or cannot tell, and quotes no record", func(s *scene) {
		s.reasons = []policy.Reason{policy.Unread("orders", errors.New(untrusted.Quote("a secret")))}
		s.after(0).evict("pinot-0", held, "Cannot tell", "!secret")
	})
	play(t, "two pods of one node go one after the other", func(s *scene) {
		s.after(0).evict("pinot-0", allowed).evict("pinot-1", held, "pinot-0 has just been let go")
		s.after(readEvery).evict("pinot-1", held)
		s.pods[0].Terminating = true
		s.after(readEvery).evict("pinot-1", held, "pinot-0 is stopping").evict("pinot-0", allowed)
	})
	play(t, "an eviction that something else refuses blocks no other for long", func(s *scene) {
		s.after(0).evict("pinot-0", allowed)
		letGo := time.Now()
		if s.after(takesEffect).evict("pinot-1", allowed); s.since.Before(letGo) {
			s.Error("an answer from before the eviction counted")
		}
	})
	play(t, "an answer from before a server went does not count", func(s *scene) {
		s.after(0).cluster.SetServer(1, pinottest.Killed)
		if s.after(time.Minute).evict("pinot-0", allowed); s.since.Before(time.Now()) {
			s.Error(time.Since(s.since))
		}
	})
	play(t, "a dry run holds nothing back", func(s *scene) {
		s.after(0).review("pinot-0", `{"deleteOptions": {"dryRun": ["All"]}}`, allowed).evict("pinot-1", allowed)
	})
	play(t, "our own passes, and the next waits for it", func(s *scene) {
		s.reasons = onlyReplica
		s.after(0).review("pinot-0", `{"metadata": {"annotations": {"pinot-guard/checked": "true"}}}`, allowed).evict("pinot-1", held, "just been let go")
	})
	play(t, "a dead server passes", func(s *scene) {
		s.reasons = onlyReplica
		s.cluster.SetServer(0, pinottest.Killed)
		s.after(0).evict("pinot-0", allowed).evict("pinot-1", held)
	})
	play(t, "a pod that matches no server passes only if every live one has its pod", func(s *scene) {
		s.pods = append(s.pods, restart.Pod{Namespace: "pinot", Name: "pinot-2", IsRunning: true})
		s.after(0).evict("pinot-2", allowed)
		s.pods[0].Servers = nil
		s.after(0).evict("pinot-0", held, "which server runs in this pod")
	})
	play(t, "while Pinot cannot be read, only running servers wait", func(s *scene) {
		s.pinotErr = errors.New("refused")
		s.pods[1].IsRunning = false
		s.after(0).evict("pinot-0", held, "Pinot cannot be read").evict("pinot-1", allowed).evict("controller-0", allowed)
	})
	play(t, "pods that cannot be listed", func(s *scene) {
		s.evict("pinot-0", held).after(0)
		s.podsErr = errors.New("forbidden")
		s.after(0).evict("pinot-0", held, "forbidden").evict("controller-0", allowed)
	})
	play(t, "an old view", func(s *scene) {
		s.after(0)
		time.Sleep(time.Minute)
		s.evict("pinot-0", held, "not answered lately")
	})
}

func TestABodyThatIsNoReview(t *testing.T) {
	for _, body := range []string{"", "{}", `{"request": {}}`, `{"request": {"object": 1}}`} {
		reply := httptest.NewRecorder()
		New(nil, nil).ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if reply.Code != http.StatusBadRequest {
			t.Errorf("%q: %d", body, reply.Code)
		}
	}
}
