package notice

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A channel is a Slack in memory. A post about the table "slow" gets no answer for 5 s.
type channel struct {
	mu    sync.Mutex
	posts []string
}

func (c *channel) RoundTrip(r *http.Request) (*http.Response, error) {
	var m message
	if err := json.NewDecoder(r.Body).Decode(&m); err != nil {
		return nil, err
	}
	if strings.HasPrefix(m.Text, "slow") {
		select {
		case <-time.After(5 * time.Second):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.posts = append(c.posts, fmt.Sprint(m.Blocks))
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func healed(table string) journal.Incident {
	return journal.Incident{Table: table, Outcome: journal.Healed}
}

func inMemory() (*Slack, *channel) {
	c := &channel{}
	s := Start(func() (string, error) { return "http://slack.test/hook", nil }, "", "", prometheus.NewRegistry(), log.NewNopLogger())
	s.client.HTTPClient.Transport = c
	return s, c
}

// backedUp returns a sender that is busy with a routine notice, and has no room for another.
func backedUp() (*Slack, *channel) {
	s, c := inMemory()
	s.Incident(healed("slow"))
	synctest.Wait()
	for i := range queueLength + 1 {
		s.Incident(healed(fmt.Sprint("table", i)))
	}
	return s, c
}

func (c *channel) begins(t *testing.T, wants ...string) {
	t.Helper()
	if !slices.EqualFunc(c.posts[:min(len(wants), len(c.posts))], wants, strings.Contains) {
		t.Errorf("want %q first, have %.2000s", wants, strings.Join(c.posts, "\n"))
	}
}

func TestUrgentNoticesPassAFullQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := backedUp()
		s.Incident(journal.Incident{Table: "table0", Outcome: journal.Failed})
		s.Gaps([]journal.Gap{{Table: "clicks", State: journal.GapLost}})
		for i := range queueLength {
			s.Incident(journal.Incident{Table: fmt.Sprint("flood", i), Outcome: journal.Refused})
		}
		s.Trouble("orders may still be paused")
		time.Sleep(time.Hour)
		s.Close()
		c.begins(t, "slow", "may still be paused", "table0 could not be repaired", "clicks", "flood0 needs a person")
		if dropped := testutil.ToFloat64(s.results.WithLabelValues("dropped")); dropped != 1 || len(c.posts) != 3+2*queueLength {
			t.Fatalf("%v dropped, %d sent", dropped, len(c.posts))
		}
		if digest := c.posts[2+queueLength]; !strings.Contains(digest, "(2 tables): flood98, flood99.") {
			t.Errorf("the notices that found no room are not in %q", digest)
		}
		old := c.posts[3+queueLength:]
		if !strings.Contains(old[0], "table0 is consuming") || !strings.Contains(old[0], overtakenNote) || strings.Contains(old[1], overtakenNote) {
			t.Errorf("only the good news that came before the bad is to be marked: %q", old[:2])
		}
	})
}

func TestUrgentNoticesAreFlushedFirstAtExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := backedUp()
		s.Incident(journal.Incident{Table: "orders", Outcome: journal.Refused})
		var wants []string
		for i := range 20 {
			wants = append(wants, fmt.Sprintf("table %d may still be paused", i))
			s.Trouble(wants[i])
		}
		started := time.Now()
		s.Close()
		c.begins(t, append(wants, "orders needs a person")...)
		if took := time.Since(started); took > flushTime {
			t.Errorf("Close took %s", took)
		}
	})
}
