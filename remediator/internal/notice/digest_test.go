package notice

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

func refused(table string, refusal policy.Refusal) journal.Incident {
	return journal.Incident{Table: table, Outcome: journal.Refused, Objection: policy.Objection{Refusal: refusal, Detail: "Advice for " + table + "."}}
}

// gets waits, and wants one new post that holds all the texts, or with none no new post.
func (c *channel) gets(t *testing.T, wait time.Duration, texts ...string) string {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	posts := strings.Join(c.posts, "\n")
	if len(c.posts) != min(len(texts), 1) {
		t.Fatalf("%d posts: %.2000s", len(c.posts), posts)
	}
	for _, text := range texts {
		if !strings.Contains(posts, text) {
			t.Errorf("no %q in %.2000s", text, posts)
		}
	}
	c.posts = nil
	return posts
}

func TestAStormIsToldInAFewNotices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := inMemory()
		defer s.Close()
		for i := range 300 {
			s.InStorm(refused(fmt.Sprint("t", i), policy.Storm), 303)
		}
		c.gets(t, soon, "news of 300 tables, which needs a person", "Waiting for their repair (300 tables): t0, t1,", "and 280 more.", "Refused (storm)", "still open: 303")

		s.InStorm(refused("upserts", policy.OrderSensitive), 303)
		c.gets(t, soon, "Refused with order_sensitive_upsert (1 table): upserts.", "Advice for upserts.")
		s.InStorm(refused("more_upserts", policy.OrderSensitive), 303)
		c.gets(t, repeatAfter-time.Second)
		c.gets(t, time.Second, "Advice for more_upserts.")

		s.InStorm(journal.Incident{Table: "poisoned", Outcome: journal.Failed}, 303)
		s.InStorm(refused("poisoned", policy.Cooldown), 303)
		c.gets(t, soon, "Could not be repaired (1 table): poisoned.")

		s.InStorm(refused("expiring", policy.Storm), 303)
		s.InStorm(refused("expiring", policy.RecordsExpired), 303)
		c.gets(t, 0, "expiring needs a person", "Advice for expiring.")

		for i := range 300 {
			s.InStorm(refused(fmt.Sprint("t", i), policy.TooManyRepairs), 300-i)
			c.gets(t, time.Second)
			s.InStorm(healed(fmt.Sprint("t", i)), 299-i)
		}
		if last := c.gets(t, soon, "Healed (300 tables)", "still open: 0"); strings.Contains(last, "Waiting") || strings.Contains(last, "needs a person") {
			t.Errorf("old news was sent: %s", last)
		}
		c.gets(t, time.Hour)
	})
}

func TestEveryTableThatNeedsAPersonIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := inMemory()
		var names []string
		for i := range 1000 {
			names = append(names, fmt.Sprintf("a_table_with_a_long_name_%04d", i))
			s.InStorm(refused(names[i], []policy.Refusal{policy.NoSafeCure, policy.CannotDrain}[i%2]), 1000)
		}
		s.Close()
		c.gets(t, 0, names...)
	})
}

func TestADigestFitsSlack(t *testing.T) {
	for _, refusals := range [][]policy.Refusal{{policy.NoSafeCure}, policy.Refusals()} {
		g := gathered{incidents: map[string]journal.Incident{}, open: new(1)}
		for i := range 5000 {
			table := fmt.Sprint(strings.Repeat("<", 500), i)
			g.incidents[table] = refused(table, refusals[i%len(refusals)])
		}
		m := (&Slack{externalURL: "http://guard.test"}).digestMessage(g)
		if len(m.Blocks) > 49 || !strings.Contains(fmt.Sprint(m.Blocks), " more.") {
			t.Errorf("%d blocks", len(m.Blocks))
		}
		for _, b := range m.Blocks {
			if length := len([]rune(b.Text.Text)); length == 0 || length > 3000 {
				t.Errorf("a block of %d characters", length)
			}
		}
	}
}
