package pinot

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A stub is a server that counts its requests.
type stub struct {
	*httptest.Server
	requests atomic.Int64
}

func serve(t *testing.T, handle http.HandlerFunc) *stub {
	s := &stub{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handle(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func connect(t *testing.T, o Options, servers ...*stub) *Client {
	for _, s := range servers {
		address, _ := url.Parse(s.URL)
		o.Controllers = append(o.Controllers, address)
	}
	c, err := NewClient(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func answering(t *testing.T, body string) *Client {
	return connect(t, Options{}, serve(t, reply(http.StatusOK, body)))
}

const running = `{"pauseFlag": false}`

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestReadsFailOverAndStay(t *testing.T) {
	closed := serve(t, nil)
	closed.Close()
	gateway, hung, good := serve(t, reply(http.StatusBadGateway, "")), serve(t, hang), serve(t, reply(http.StatusOK, running))
	c := connect(t, Options{Timeout: time.Second}, closed, gateway, hung, good)
	for range 2 {
		if _, err := c.Pause(t.Context(), "t"); err != nil {
			t.Fatal(err)
		}
	}
	if gateway.requests.Load() != 1 || good.requests.Load() != 2 {
		t.Errorf("the failed controller got %d requests, the good one %d", gateway.requests.Load(), good.requests.Load())
	}
}

func TestWhichReadsAreRetried(t *testing.T) {
	for status, want := range map[int]int64{503: 3, 429: 3, 500: 1, 404: 1, 401: 1} {
		s := serve(t, reply(status, `{"error": "why"}`))
		if _, err := connect(t, Options{}, s).Pause(t.Context(), "t"); err == nil || s.requests.Load() != want {
			t.Errorf("%d: %d requests, want %d; %v", status, s.requests.Load(), want, err)
		}
	}
}

func TestChangesAreSentOnce(t *testing.T) {
	drop := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	redirect := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) }
	for name, c := range map[string]struct {
		handle  http.HandlerFunc
		unknown bool
	}{"500": {reply(500, ""), true}, "504": {reply(504, ""), true}, "dropped": {drop, true}, "403": {reply(403, ""), false}, "redirect": {redirect, false}} {
		first, second := serve(t, c.handle), serve(t, reply(http.StatusOK, "{}"))
		err := connect(t, Options{}, first, second).Apply(t.Context(), PauseTable("t", ""))
		if err == nil || errors.Is(err, ErrOutcomeUnknown) != c.unknown || first.requests.Load() != 1 || second.requests.Load() != 0 {
			t.Errorf("%s: %v, after %d and %d requests", name, err, first.requests.Load(), second.requests.Load())
		}
	}
	closed := serve(t, nil)
	closed.Close()
	if err := connect(t, Options{}, closed, serve(t, reply(http.StatusOK, "{}"))).Apply(t.Context(), ResumeTable("t")); err != nil {
		t.Errorf("a change that was never sent did not go to the next controller: %v", err)
	}
}

func TestValidationByGETIsNotRepeatedOnABrokenConnection(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(http.StatusMethodNotAllowed)
	})
	if err := connect(t, Options{}, s).Apply(t.Context(), RunValidation("t", false)); !errors.Is(err, ErrOutcomeUnknown) || s.requests.Load() != 2 {
		t.Errorf("%v, after %d requests", err, s.requests.Load())
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, `["`)
		for chunk := strings.Repeat("x", 1<<20); err == nil; {
			_, err = io.WriteString(w, chunk)
		}
	}
	dripping := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "[")
		w.(http.Flusher).Flush()
		hang(w, r)
	}
	for want, handle := range map[string]http.HandlerFunc{
		"check the controller's credentials": reply(401, ""),
		"a broker's port":                    reply(404, ""),
		"an HTML page":                       reply(200, "<html>Sign in</html>"),
		"answered 500: ⟦ZooKeeper is gone⟧":  reply(500, `{"code": 500, "error": "ZooKeeper\nis gone"}`),
		"cut short":                          reply(200, `["default", "sh`),
		"exceeded max depth":                 reply(200, strings.Repeat("[", 20_000)),
		"over the limit of 32 MiB":           endless,
		"did not end within 1s":              dripping,
		"no reply within 1s":                 hang,
	} {
		var o Options
		if strings.HasSuffix(want, " 1s") {
			o.Timeout = time.Second
		}
		if _, err := connect(t, o, serve(t, handle)).Tables(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, have %v", want, err)
		}
	}
}

func TestOneDatabaseDoesNotHideTheRest(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch database := r.Header.Get("database"); {
		case r.URL.Path == "/databases":
			reply(200, `["locked", "default", "shop"]`)(w, r)
		case database == "locked":
			reply(403, "")(w, r)
		default:
			reply(200, `{"tables": ["`+strings.TrimPrefix(database+".orders_REALTIME", ".")+`"]}`)(w, r)
		}
	})
	if tables, err := connect(t, Options{}, s).Tables(t.Context()); strings.Join(tables, " ") != "orders shop.orders" || !errors.Is(err, ErrDenied) {
		t.Errorf("%q, %v", tables, err)
	}
}

func TestNamesStayText(t *testing.T) {
	var body []byte
	var database string
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ = io.ReadAll(r.Body)
		database = r.Header.Get("database")
	})
	_, _ = connect(t, Options{}, s).Contents(t.Context(), `shop.a"; DROP`, TimeColumn{Name: `t"`, Unit: time.Second})
	if want := `SELECT COUNT(*), MAX(\"t\"\"\") FROM \"shop\".\"a\"\"; DROP_REALTIME\"`; !strings.Contains(string(body), want) || database != "shop" {
		t.Errorf("sent %s to database %q", body, database)
	}
	if got, want := ResetReplica("a?b", "../c", "d&e").String(), "POST /segments/a%3Fb_REALTIME/..%2Fc/reset?targetInstance=d%26e"; got != want {
		t.Errorf("have %s, want %s", got, want)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheRequestCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var status, urgent, routine atomic.Int64
		c := connect(t, Options{Controllers: []*url.URL{{Scheme: "http", Host: "controller.test"}}, MaxRequestsPerSecond: 20,
			ControllerTransport: roundTripper(func(r *http.Request) (*http.Response, error) {
				if strings.Contains(r.URL.Path, "urgent") {
					urgent.Add(1)
				} else {
					routine.Add(1)
				}
				return &http.Response{StatusCode: int(status.Load()), Header: http.Header{}, Body: io.NopCloser(strings.NewReader(running))}, nil
			})})
		var asking sync.WaitGroup
		var done atomic.Bool
		status.Store(http.StatusOK)
		for i := range 100 {
			asking.Go(func() {
				for !done.Load() {
					if i < 10 {
						_, _ = c.Pause(t.Context(), "urgent")
					} else {
						_, _ = c.Routine().Pause(t.Context(), "routine")
					}
				}
			})
		}
		for _, phase := range []struct{ status, perSecond int64 }{{200, 20}, {503, 2}, {200, 20}} {
			status.Store(phase.status)
			time.Sleep(time.Minute)
			urgent.Store(0)
			routine.Store(0)
			time.Sleep(100 * time.Second)
			if u, r := urgent.Load(), routine.Load(); (u+r+50)/100 != phase.perSecond || phase.status == 200 && (u+r/2)/r != 3 {
				t.Errorf("with status %d: %d urgent and %d routine requests in 100 s", phase.status, u, r)
			}
		}
		done.Store(true)
		asking.Wait()
	})
}
