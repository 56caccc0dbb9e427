package pinot

import (
	"errors"
	"net/http"
	"testing"
)

func pinots404(text string) string { return `{"code":404,"error":"` + text + `"}` }

var proxyBodies = []string{
	"",
	"404 page not found\n",
	"<html><body><h1>404 Not Found</h1></body></html>",
	"{}",
	`{"message":"no Route matched with those values"}`,
	`{"code":404,"message":"HTTP 404 Not Found"}`,
	`{"status":404,"error":"Not Found","path":"/tables/orders"}`,
	`{"code":404,"error":"Table not found","requestId":"7"}`,
	`{"error":"Table not found"}`,
	pinots404("Not Found"),
	pinots404("Instance not found"),
	pinots404("no route for /tables/orders"),
}

func TestOnlyPinotsOwn404HasAMeaning(t *testing.T) {
	meanings := map[string]error{
		pinots404("HTTP 404 Not Found"): ErrNoRoute,
		pinots404("Segment zkmetadata or table orders not found in /data/orders/zkmetadata"): ErrNoRoute,
	}
	for _, text := range []string{
		"Table not found",
		"Table orders_REALTIME does not exist",
		"Table orders_REALTIME not found!",
		"Table 'orders_REALTIME' not found.",
		"Table=orders not found",
		"Instance Server_a_8098 not found",
		"ZKPath /c/LIVEINSTANCES/Server_a_8098 does not exist",
		"Failed to find segment: s in table: orders_REALTIME",
		"Schema not found for table: orders",
	} {
		meanings[pinots404(text)] = ErrNotFound
	}
	for _, body := range proxyBodies {
		meanings[body] = nil
	}
	for body, want := range meanings {
		_, err := connect(t, Options{}, serve(t, reply(http.StatusNotFound, body))).Jobs(t.Context(), "orders")
		if err == nil {
			t.Errorf("%s: no error", body)
		}
		for _, meaning := range []error{ErrNotFound, ErrNoRoute} {
			if errors.Is(err, meaning) != errors.Is(want, meaning) {
				t.Errorf("%s: want the meaning %v, and being %q is %v", body, want, meaning, errors.Is(err, meaning))
			}
		}
	}
}

// behindProxy answers 404 with a body on one path, and as a release before 1.5 on the others.
func behindProxy(t *testing.T, path, body string) *Client {
	replies := map[string]string{
		"/databases":    `["default"]`,
		"/tables":       `{"tables": ["orders_REALTIME"]}`,
		"/instances/s":  `{"enabled": true}`,
		"/cluster/info": `{"clusterName": "c"}`,
		"/zk/ls":        `["s"]`,
	}
	return connect(t, Options{}, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path {
			reply(http.StatusNotFound, body)(w, r)
			return
		}
		reply(http.StatusOK, replies[r.URL.Path])(w, r)
	}))
}

func TestAProxys404IsNeverANo(t *testing.T) {
	ctx := t.Context()
	for _, body := range proxyBodies {
		if _, err := behindProxy(t, "/databases", body).AllTables(ctx); err == nil {
			t.Errorf("%s reads as no other databases", body)
		}
		if tables, err := behindProxy(t, "/databases", body).Tables(ctx); err == nil || len(tables) != 1 {
			t.Errorf("%s: want the default database's table and an error, have %v, %v", body, tables, err)
		}
		if _, err := behindProxy(t, "/zk/get", body).Restarting(ctx, "s"); err == nil {
			t.Errorf("%s reads as not restarting", body)
		}
		if _, err := behindProxy(t, "/tables/orders/pauseTopicConsumption", body).IsAtLeast15(ctx, "orders"); err == nil {
			t.Errorf("%s reads as an old release", body)
		}
		if _, err := behindProxy(t, "/debug/segments/orders_REALTIME/s", body).ReportedJumps(ctx, "orders", "s"); err == nil {
			t.Errorf("%s reads as no jumps", body)
		}
	}
}

func TestTheListOfTablesDecidesWhetherOneIsGone(t *testing.T) {
	proxys404 := &statusError{status: http.StatusNotFound}
	denied := &statusError{status: http.StatusForbidden}
	listing := behindProxy(t, "", "")
	notListing := behindProxy(t, "/tables", "")
	for _, c := range []struct {
		name    string
		client  *Client
		table   string
		failure error
		want    bool
	}{
		{"Pinot's 404, and not listed", listing, "clicks", ErrNotFound, true},
		{"a proxy's 404, and not listed", listing, "clicks", proxys404, true},
		{"Pinot's 404, and listed", listing, "orders", ErrNotFound, false},
		{"a proxy's 404, and listed", listing, "orders", proxys404, false},
		{"a proxy's 404 for the list too", notListing, "clicks", proxys404, false},
		{"hidden from our credentials", listing, "clicks", denied, false},
		{"no failure", listing, "clicks", nil, false},
	} {
		if c.client.TableIsGone(t.Context(), TypedTable{c.table, RealtimeTable}, c.failure) != c.want {
			t.Errorf("%s: want %v", c.name, c.want)
		}
	}
}
