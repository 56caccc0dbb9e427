package app

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/pinot-guard/pinot-guard/internal/cli"
	"github.com/pinot-guard/pinot-guard/internal/clitest"
)

// TestMain lets the test binary be the remediator, with the same main function, for the tests that need a process.
func TestMain(m *testing.M) {
	if os.Getenv(clitest.AsProgram) != "" {
		cli.Main(Name, Run)
	}
	goleak.VerifyTestMain(m) // every test stops its remediator, which must leave no goroutine behind
}

// A process is a remediator whose stdout and stderr go to a file.
type process struct {
	*exec.Cmd
	site   *site
	output string
}

// process prepares a remediator. launcher is a command that runs it, such as nohup.
func (s *site) process(launcher []string, args ...string) *process {
	program, err := os.Executable()
	s.must(err)
	line := append(append(append(launcher, program), args...), s.flags...)
	p := &process{exec.CommandContext(s.Context(), line[0], line[1:]...), s, filepath.Join(s.TempDir(), "output")}
	output, err := os.Create(p.output)
	s.must(err)
	s.Cleanup(func() { _ = output.Close() })
	p.Env = append(os.Environ(), clitest.AsProgram+"=1")
	p.Stdout = output
	p.Stderr = output
	return p
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (p *process) start() *process {
	p.site.must(p.Start())
	p.site.Cleanup(func() { _ = p.Wait() })
	return p
}

func (p *process) printed() string {
	text, err := os.ReadFile(p.output)
	p.site.must(err)
	return string(text)
}

func (p *process) exits(code int, wants ...string) {
	p.site.Helper()
	_ = p.Wait() // the state says how it ended
	if p.ProcessState.ExitCode() != code || clitest.Missing(p.printed(), wants...) != nil {
		p.site.Errorf("want exit code %d and %q, have %s and\n%.3000s", code, wants, p.ProcessState, p.printed())
	}
}

// A checkpoint holds a call to Pinot until the test lets it pass.
type checkpoint struct {
	reached chan struct{}
	pass    func()
}

// holdCall routes the site's next processes through a controller that holds the calls for which held is true.
func (s *site) holdCall(held func(*http.Request) bool) checkpoint {
	passed := make(chan struct{})
	c := checkpoint{make(chan struct{}), sync.OnceFunc(func() { close(passed) })}
	reach := sync.OnceFunc(func() { close(c.reached) })
	controller := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if held(r) {
			reach()
			select {
			case <-passed:
			case <-r.Context().Done():
				return
			}
		}
		s.cluster.ServeHTTP(w, r)
	}))
	s.Cleanup(controller.Close)
	s.Cleanup(c.pass)
	s.flags[1] = "--pinot.controller-url=" + controller.URL
	return c
}

func (s *site) paused() bool {
	paused, _ := s.orders.Paused()
	return paused
}

func (p *process) awaitCheckpoint(c checkpoint) {
	p.site.Helper()
	clitest.Await(p.site.T, func() string {
		select {
		case <-c.reached:
			return "at the checkpoint"
		default:
			return p.printed()
		}
	}, "at the checkpoint")
}

var healByPause = append([]string{"heal", "orders", "--yes", "--remedy=pause-resume", "--web.listen-address=127.0.0.1:1"}, gatesOpen...)

// stuckWhilePaused makes a repair stop at its first call after the pause.
func (s *site) stuckWhilePaused() checkpoint {
	s.orders.TakeOffline(0)
	return s.holdCall(func(*http.Request) bool { return s.paused() })
}

// A child inherits an ignored SIGHUP, as when the tests run under nohup, but not a handled one.
func handleHangups(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	t.Cleanup(func() { signal.Stop(signals) })
}

func TestEverySignalThatEndsHealResumesFirst(t *testing.T) {
	handleHangups(t)
	for sent, code := range map[syscall.Signal]int{
		syscall.SIGHUP: 1, syscall.SIGINT: 1, syscall.SIGTERM: 1,
		syscall.SIGQUIT: 2, syscall.SIGABRT: 2, syscall.SIGILL: 2, syscall.SIGTRAP: 2, syscall.SIGBUS: 2, syscall.SIGFPE: 2, syscall.SIGSEGV: 2, syscall.SIGSYS: 2,
	} {
		t.Run(sent.String(), func(t *testing.T) {
			s := newSite(t)
			s.orders.TakeOffline(0)
			// The drain never gets its answer, so only a process that is stopping goes on to the resume.
			var first sync.Once
			draining := make(chan struct{})
			resuming := s.holdCall(func(r *http.Request) bool {
				isDrain := false
				if s.paused() {
					first.Do(func() { isDrain = true })
				}
				if isDrain {
					close(draining)
					<-r.Context().Done()
				}
				return strings.HasSuffix(r.URL.Path, "resumeConsumption")
			})
			heal := s.process(nil, healByPause...).start()
			heal.awaitCheckpoint(checkpoint{reached: draining})
			s.must(heal.Process.Signal(sent))
			heal.awaitCheckpoint(resuming)
			for _, again := range []syscall.Signal{sent, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
				s.must(heal.Process.Signal(again))
			}
			resuming.pass()
			heal.exits(code, "interrupted")
			if code == 2 && !strings.Contains(heal.printed(), "The goroutines were:\n\ngoroutine ") {
				t.Error("no stacks were printed")
			}
			if s.paused() {
				t.Error("the table is still paused")
			}
		})
	}
}

func TestSignalsThatDoNotEndHeal(t *testing.T) {
	s := newSite(t)
	paused := s.stuckWhilePaused()
	heal := s.process([]string{"nohup"}, healByPause...).start()
	heal.awaitCheckpoint(paused)
	for _, sent := range []syscall.Signal{
		syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGALRM, syscall.SIGVTALRM, syscall.SIGPROF, syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGIO,
	} {
		s.must(heal.Process.Signal(sent))
	}
	paused.pass()
	heal.exits(0, "Healed by pause-resume")
}

func TestHealOutlivesItsOutput(t *testing.T) {
	s := newSite(t)
	paused := s.stuckWhilePaused()
	reader, writer, err := os.Pipe()
	s.must(err)
	heal := s.process(nil, append([]string{"--log.level=debug"}, healByPause...)...)
	heal.Stdout = writer
	heal.Stderr = writer
	heal.start().awaitCheckpoint(paused)
	s.must(errors.Join(reader.Close(), writer.Close()))
	paused.pass()
	heal.exits(0)
	if s.paused() {
		t.Error("the table is still paused")
	}
}

func TestAHangupReloadsTheService(t *testing.T) {
	s := newSite(t)
	service := s.process(nil, "--web.listen-address=127.0.0.1:0").start()
	log := clitest.Await(t, service.printed, "Listening on")
	s.URL = "http://" + regexp.MustCompile(`"Listening on" address=(\S+)`).FindStringSubmatch(log)[1]
	s.must(service.Process.Signal(syscall.SIGHUP))
	clitest.Await(t, service.printed, "Loaded the config")
	s.must(os.WriteFile(strings.TrimPrefix(s.config, "--config.file="), []byte("# to do\n"), 0o600))
	s.must(service.Process.Signal(syscall.SIGHUP))
	clitest.Await(t, service.printed, "keeping the old one", "guard.yml: the file is empty, or has only comments")
	if status, text := s.call(http.MethodGet, "/api/v1/status", ""); status != http.StatusOK {
		t.Errorf("the old key gets %d %s", status, text)
	}
	s.must(service.Process.Signal(syscall.SIGTERM))
	service.exits(0)
}
