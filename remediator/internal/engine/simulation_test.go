package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

var runs = flag.Int("runs", 100, "how many seeds TestSimulation tries")

const (
	byAPerson = "by a person"
	budget    = 2
)

// chaos is an unreliable network that also keeps the score. It judges by what reaches Pinot, not by the remediator's own records.
type chaos struct {
	*world
	score *score

	mu     sync.Mutex
	random *rand.Rand
	// unseen means that a person's pause has come since the remediator last read the pause status.
	unseen     bool
	personHeld bool
	// An attempt is counted when a change follows a notification that came while no repair was under way.
	mayAttempt bool
	attempts   int
	downUntil  time.Time
	calm       bool
}

type score struct{ runs, pauses, kills, lostReplies, personsPauses, races, budgetsUsedUp int }

func (c *chaos) chance(oneIn int) bool { return !c.calm && c.random.IntN(oneIn) == 0 }

func (c *chaos) personPauses() {
	c.Pause(pinot.ReasonAdministrative, byAPerson)
	c.unseen, c.personHeld = true, true
	c.score.personsPauses++
}

func (c *chaos) network(r *http.Request, deliver func() *http.Response) (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	path := r.URL.Path
	change := r.Method == http.MethodPost && path != "/sql"
	touchesPause := strings.HasSuffix(path, pause) || strings.HasSuffix(path, resume)
	risk := 400
	if change || strings.HasSuffix(path, "/pauseStatus") && c.process.Status().Repairing > 0 && c.chance(10) {
		risk = 12
	}
	if c.chance(2 * risk) {
		c.personPauses()
	}
	if c.chance(risk) {
		c.downUntil = time.Now().Add(time.Duration(c.random.IntN(300)) * time.Second)
	}
	if time.Now().Before(c.downUntil) {
		return nil, errLost
	}
	if touchesPause && c.personHeld {
		if c.personHeld = false; !c.unseen {
			c.Errorf("%s replaced a person's pause that the remediator had seen", path)
		}
		c.score.races++
	}
	if strings.HasSuffix(path, pause) {
		c.score.pauses++
	}
	if change && !strings.HasSuffix(path, resume) && c.mayAttempt {
		c.mayAttempt = false
		c.attempts++
	}
	resp := deliver()
	switch killed, lost, failed := c.chance(risk), c.chance(risk), c.chance(risk); {
	case killed:
		c.kill()
		c.score.kills++
	case lost:
		c.score.lostReplies++
	case failed:
		return status(http.StatusInternalServerError), nil
	default:
		c.unseen = c.unseen && !strings.HasSuffix(path, "/pauseStatus")
		return resp, nil
	}
	return nil, errLost
}

func (c *chaos) step() time.Duration {
	c.mu.Lock()
	partition, event, wait := c.random.IntN(2), c.random.IntN(12), time.Duration(5+c.random.IntN(60))*time.Second
	switch event {
	case 0, 1:
		c.TakeOffline(partition)
	case 2:
		c.TakeOffline(partition, 0)
	case 3:
		c.KillConsumers(partition, 1)
	case 4, 5, 6:
		if c.personHeld {
			c.personHeld = false
			c.Resume()
		}
	}
	c.mu.Unlock()
	if event == 7 {
		c.process.terminate()
		c.kill()
	}
	if c.process.killed.Load() {
		c.options.AutoRemediate = event != 8
		c.restart()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mayAttempt = c.mayAttempt || c.process.Status().Repairing == 0
	for range 1 + event%3 {
		_ = c.process.Notify([]engine.Alert{{Table: "orders"}}) // it fails if the process has just been killed
	}
	return wait
}

func TestSimulation(t *testing.T) {
	var total score
	for seed := range uint64(*runs) {
		random := rand.New(rand.NewPCG(seed, 3))
		table := spec{Rate: 10, CommitTime: time.Duration(random.IntN(40)) * time.Second}
		run(t, fmt.Sprint(seed), table, func(w *world) {
			c := &chaos{world: w, random: random, score: &total}
			w.setNetwork(c.network)
			w.TakeOffline(0)
			for range 10 {
				time.Sleep(c.step())
			}
			c.mu.Lock()
			c.calm = true
			c.mu.Unlock()
			if w.process.killed.Load() {
				w.restart()
			}
			w.wait(6 * time.Minute).settle()

			c.mu.Lock()
			defer c.mu.Unlock()
			if paused, comment := w.Paused(); paused != c.personHeld || paused && comment != byAPerson {
				w.Errorf("a person holds a pause: %v; the table is paused: %v %q", c.personHeld, paused, comment)
			}
			if total.runs++; c.attempts > budget {
				w.Errorf("%d attempts on a budget of %d: %q", c.attempts, budget, w.cluster.Changes())
			} else if c.attempts == budget {
				total.budgetsUsedUp++
			}
		}, func(w *world) {
			w.options.OnlyCycle, w.options.DrainTimeout, w.options.VerifyTimeout = seed%4 != 0, 30*time.Second, 45*time.Second
			w.settings.Budget, w.settings.Cooldown = budget, model.Duration(time.Second)
		})
	}
	t.Logf("%+v", total)
	if min(total.pauses, total.kills, total.lostReplies, total.personsPauses, total.budgetsUsedUp) < total.runs/20 {
		t.Errorf("the runs were too tame to show anything: %+v", total)
	}
}
