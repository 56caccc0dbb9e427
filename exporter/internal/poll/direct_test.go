package poll

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/health"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

func (s *site) hangAServer() *sickFleet {
	f := &sickFleet{site: s}
	s.suffer(f.respond)
	time.Sleep(2 * time.Minute)
	f.setServer(pinottest.Hung)
	time.Sleep(2 * time.Minute)
	return f
}

func TestWhileAServerHangsTheOthersAreAskedThemselves(t *testing.T) {
	for _, tables := range []int{1, 60} {
		withSite(t, tables, steady, 50, func(s *site) {
			s.sufferAtPorts(func(_ call, r *http.Request) (*http.Response, error) {
				if r.URL.Hostname() != "pinot-0" || len(r.Header) > 0 {
					s.Errorf("%s was asked with %v", r.URL, r.Header)
				}
				return nil, nil
			})
			f := s.hangAServer()
			s.tables[0].KillConsumers(2, 0)
			if took := s.until(0, has(health.ConsumerDead)); took > 30*time.Second {
				s.Errorf("a dead thread showed after %s", took)
			}
			if r := s.report(0); len(r.OutOfReach) > 0 {
				s.Errorf("%v are out of reach", r.OutOfReach)
			}
			f.setServer(pinottest.Up)
			time.Sleep(time.Minute)
			if r := s.report(tables - 1); len(r.Hung) > 0 || r.Unasked != "" {
				s.Errorf("once it is back, %v hangs: %s", r.Hung, r.Unasked)
			}
		})
	}
}

func TestAnAdminPortThatCannotBeAskedIsNamedAndSpared(t *testing.T) {
	for name, refuse := range map[string]trouble{
		"it wants a login": func(call, *http.Request) (*http.Response, error) { return answer(http.StatusForbidden, http.NoBody) },
		"a firewall hides it": func(_ call, r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			withSite(t, 60, steady, 50, func(s *site) {
				s.sufferAtPorts(refuse)
				f := s.hangAServer()
				saysSo := func(r Report) bool {
					return slices.Equal(r.OutOfReach, []string{pinottest.Server(0)}) && strings.Contains(r.Verdict.Evidence, "was asked itself in vain")
				}
				if !slices.ContainsFunc(s.Snapshot().Tables, saysSo) {
					s.Errorf("no table says so: %+v", s.report(0).Verdict.Finding)
				}
				s.tables[0].FailStart(2, 0)
				if took := s.until(0, has(health.ReplicaError)); took > time.Minute {
					s.Errorf("an ERROR showed after %s", took)
				}
				f.setServer(pinottest.Up)
				time.Sleep(90 * time.Second)
				s.allHealthy(1)
			})
		})
	}
}
