package fleet

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

var (
	role          = flag.String("role", "", "serve as one of the benchmarks' own processes")
	roleInput     = flag.String("role-input", "", "what that process works on")
	listenAddress = flag.String("web.listen-address", "", "where that process listens")
)

// The test binary starts itself again for each of these, so that each has its own CPU time and memory.
var roles = map[string]func(input string) (http.Handler, error){"simulator": newSimulator, "baseline": newBaseline, "bare": newBare}

func TestMain(m *testing.M) {
	flag.IntVar(&reference.Tables, "tables", reference.Tables, "shrink the reference fleet, to try a benchmark out")
	if flag.Parse(); *role != "" {
		fmt.Fprintln(os.Stderr, serveRole())
		os.Exit(1)
	}
	code := m.Run()
	printRows()
	os.Exit(code)
}

func serveRole() error {
	handler, err := roles[*role](*roleInput)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *listenAddress)
	if err != nil {
		return err
	}
	fmt.Printf("%q address=%s\n", "Listening on", listener.Addr())
	return http.Serve(listener, handler)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A service is a running process. Its methods end the benchmark if they fail.
type service struct {
	stack.Service
	b *testing.B
}

func start(b *testing.B, dir string, command ...string) service {
	started, err := stack.StartService(b.Context(), dir, command...)
	must(b, err)
	s := service{started, b}
	b.Cleanup(func() {
		if s.kill(); b.Failed() {
			b.Log(s.Log(10))
		}
	})
	return s
}

func startRole(b *testing.B, role, input string) service {
	self, err := os.Executable()
	must(b, err)
	return start(b, b.TempDir(), self, "-role="+role, "-role-input="+input)
}

func startProgram(b *testing.B, dir, name string, pinot controller, flags ...string) service {
	bin, err := stack.Binaries()
	must(b, err)
	return start(b, dir, append([]string{filepath.Join(bin, name), "--pinot.controller-url=" + pinot.URL}, flags...)...)
}

func (s service) kill() { s.Stop(syscall.SIGKILL) }

func (s service) usage() stack.Usage {
	usage, err := s.Usage()
	must(s.b, err)
	return usage
}

// get asks for gzip, as Prometheus does. It has no time limit: a busy machine must only make the benchmarks longer.
func (s service) get(path string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(s.b.Context(), http.MethodGet, s.URL+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+stack.Key)
	resp, err := http.DefaultClient.Do(req)
	if err == nil && resp.StatusCode != http.StatusOK {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("GET %s: %s", path, resp.Status)
	}
	return resp, err
}

func getJSON[T any](s service, path string) (reply T) {
	resp, err := s.get(path)
	must(s.b, err)
	defer resp.Body.Close()
	must(s.b, json.NewDecoder(resp.Body).Decode(&reply))
	return reply
}

func await(b *testing.B, what string, done func() bool) {
	for deadline := time.Now().Add(15 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatal("gave up waiting for ", what)
		}
	}
}

// A row is a line of the table that ends the run.
type row struct {
	what, measured, target string
	met                    bool
}

var rows []row

func report(what, target string, met bool, format string, args ...any) {
	rows = append(rows, row{what, fmt.Sprintf(format, args...), target, met})
}

// gate reports a figure, and fails the benchmark if it misses its target.
func gate(b *testing.B, what, target string, met bool, format string, args ...any) {
	report(what, target, met, format, args...)
	if !met {
		b.Errorf("%s: want %s, have %s", what, target, fmt.Sprintf(format, args...))
	}
}

func mib(bytes uint64) float64 { return float64(bytes) / (1 << 20) }

func printRows() {
	if len(rows) == 0 {
		return
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "\nReference fleet: %s. %s, %d cores.\nWHAT\tMEASURED\tTARGET\n", reference, runtime.Version(), runtime.NumCPU())
	for _, r := range rows {
		if !r.met {
			r.measured += " MISS"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\n", r.what, r.measured, r.target)
	}
	_ = out.Flush() // there is nowhere else to say so
}
