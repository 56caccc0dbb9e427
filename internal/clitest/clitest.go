// Package clitest runs one of the two programs inside a test.
package clitest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/cli"
)

// A Program is a main function.
type Program func(context.Context, []string, cli.IO) error

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Run runs the program to its end. It returns the standard output, followed by any error, and the exit code.
func (p Program) Run(t *testing.T, input string, args ...string) (string, int) {
	var out output
	err := p(t.Context(), args, cli.IO{In: strings.NewReader(input), Out: &out, Err: io.Discard})
	exit, ok := errors.AsType[cli.Exit](err)
	if !ok && err != nil {
		exit = cli.Exit{Code: 1, Err: err}
	}
	if exit.Err != nil {
		return out.String() + exit.Err.Error(), exit.Code
	}
	return out.String(), exit.Code
}

// A Service is a program that is serving.
type Service struct {
	URL string
	Log interface{ String() string }
	// Stop does what SIGTERM does. The end of the test does it too.
	Stop func()
}

// Serve starts the program on a free loopback port.
func (p Program) Serve(t *testing.T, args ...string) Service {
	t.Helper()
	log, done := &output{}, make(chan error, 1)
	ctx, cancel := context.WithCancel(context.Background())
	go func() { done <- p(ctx, append(args, "--web.listen-address=127.0.0.1:0"), cli.IO{Out: log, Err: log}) }()
	s := Service{Log: log, Stop: sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil || t.Failed() {
			t.Errorf("the program ended with %v\n%s", err, log)
		}
	})}
	t.Cleanup(s.Stop)
	listening := regexp.MustCompile(`"Listening on"(?: address=|,"address":")([^\s"]+)`)
	Await(t, log.String, "Listening on")
	s.URL = "http://" + listening.FindStringSubmatch(log.String())[1]
	return s
}

// Call makes a request, with headers given as name and value, and returns the status and the body.
func (s Service) Call(t *testing.T, method, path, body string, headers ...string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body) // a test will find what is missing
	return resp.StatusCode, string(text)
}

// AwaitMetrics is Await for the program's metrics.
func (s Service) AwaitMetrics(t *testing.T, wants ...string) string {
	t.Helper()
	return Await(t, func() string {
		_, text := s.Call(t, http.MethodGet, "/metrics", "")
		return text
	}, wants...)
}

// Await reads a text until it holds every want, and none of those that start with "!".
func Await(t *testing.T, read func() string, wants ...string) string {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; {
		began := time.Now()
		text := read()
		missing := Missing(text, wants...)
		if missing == nil {
			return text
		}
		if time.Now().After(deadline) {
			t.Fatalf("want %q in\n%s", missing, text)
		}
		time.Sleep(max(20*time.Millisecond, 4*time.Since(began))) // a costly read must leave the program its time
	}
}

// Missing returns the wants, as Await takes them, that a text does not meet.
func Missing(text string, wants ...string) (missing []string) {
	for _, want := range wants {
		if part, unwanted := strings.CutPrefix(want, "!"); strings.Contains(text, part) == unwanted {
			missing = append(missing, want)
		}
	}
	return missing
}
