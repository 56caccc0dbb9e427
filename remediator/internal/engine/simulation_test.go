package engine_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
)

var runs = flag.Int("runs", 100, "how many seeds TestSimulation tries")

const (
	byAPerson      = "by a person"
	stepsInARun    = 16
	recordsASecond = 10
)

// TestSimulation has everything go wrong around the remediator. It judges by what reaches Pinot, not by the remediator's own records.
// To see one seed again, pass -run 'TestSimulation/^1234$' -runs 1235.
func TestSimulation(t *testing.T) {
	total := score{}
	var mu sync.Mutex
	var seeds errgroup.Group
	seeds.SetLimit(runtime.GOMAXPROCS(0))
	for seed := range uint64(*runs) {
		seeds.Go(func() error {
			c := newChaos(seed)
			run(t, strconv.FormatUint(seed, 10), c.table, c.play, c.configure)
			mu.Lock()
			defer mu.Unlock()
			total.add(c.score)
			return nil
		})
	}
	_ = seeds.Wait() // failures go to t
	t.Log(total)
	total.checkNotTame(t)
}

// A chaos is one run.
type chaos struct {
	*world
	seed  uint64
	table spec
	// turnedAway means that the remediator did not take the last notification.
	turnedAway bool

	// mu guards the rest, and is never held while time passes.
	mu    sync.Mutex
	score score
	rolls map[string]uint64
	diary []string
	// calm means that nothing more goes wrong.
	calm bool
	networkState
	faultState
	journalState
	trackerState
}

func newChaos(seed uint64) *chaos {
	c := &chaos{seed: seed, score: score{}, rolls: map[string]uint64{}}
	c.failingUntil = map[string]time.Time{}
	c.table = oneOf(c, "kind", spec{}, spec{}, spec{KeepOneIn: 3}, spec{Upsert: "FULL"}, spec{Upsert: "PARTIAL"})
	c.table.Replicas = oneOf(c, "replicas", 1, 2, 2)
	c.table.Rate = recordsASecond
	c.table.CommitTime = c.seconds("commit time", 0, 40)
	c.table.FlushRows = oneOf[int64](c, "flush", 0, 0, 1500)
	c.table.Speed = oneOf[int64](c, "speed", 0, 10*recordsASecond)
	return c
}

// configure leaves all that bears on safety at its default, but for OnlyCycle. The rest only makes more repairs happen.
func (c *chaos) configure(w *world) {
	c.world = w
	w.kafka = c.chance("kafka", 2)
	w.stream = unreliableKafka{c}
	w.disk.beforeWrite = c.beforeWrite
	w.options.OnlyCycle = c.chance("only cycle", 4)
	w.options.DrainTimeout = 30 * time.Second
	w.options.VerifyTimeout = 45 * time.Second
	w.settings.Budget = oneOf(c, "budget", 2, w.settings.Budget, 6)
	w.settings.Cooldown = model.Duration(time.Second)
}

// roll returns a number below n. Each purpose has a series of its own, so the order in which goroutines run does not change the others.
func (c *chaos) roll(purpose string, n int) int {
	c.rolls[purpose]++
	series := uint64(crc32.ChecksumIEEE([]byte(purpose))) << 32
	source := rand.NewPCG(c.seed, series+c.rolls[purpose])
	source.Uint64() // the first numbers of neighbouring seeds are alike
	return int(source.Uint64() % uint64(n))
}

func (c *chaos) chance(purpose string, oneIn int) bool { return !c.calm && c.roll(purpose, oneIn) == 0 }

func (c *chaos) seconds(purpose string, from, below int) time.Duration {
	return time.Duration(from+c.roll(purpose, below-from)) * time.Second
}

func oneOf[T any](c *chaos, purpose string, choices ...T) T {
	return choices[c.roll(purpose, len(choices))]
}

func (c *chaos) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// note adds to what a run that fails prints.
func (c *chaos) note(format string, args ...any) {
	c.diary = append(c.diary, time.Now().UTC().Format("04:05.0 ")+fmt.Sprintf(format, args...))
}

func (c *chaos) fail(format string, args ...any) {
	c.note("FAILED: "+format, args...)
	c.Errorf(format, args...)
}

func (c *chaos) play(w *world) {
	defer c.printDiaryOnFailure()
	synctest.Wait()
	if c.chance("second segment", 2) {
		c.Seal(0)
		c.Seal(1)
		c.Resume()
		w.wait(30 * time.Second)
	}
	stopTracking := c.track()
	defer stopTracking()
	w.setNetwork(c.network)
	c.locked(c.firstFault)
	for range stepsInARun {
		c.step()
	}
	c.locked(func() {
		c.calm = true
		c.startServer()
		c.unblockServers()
	})
	if w.process.killed.Load() {
		w.process.terminate()
		c.locked(c.checkNotices)
		w.start()
	}
	w.wait(6 * time.Minute)
	if c.turnedAway { // Alertmanager sends it again
		c.deliverAlert()
	}
	w.settle()
	c.locked(c.judge)
}

func (c *chaos) step() {
	var wait time.Duration
	var notifications int
	c.locked(func() {
		c.disturbPinot()
		// The odd millisecond keeps a step from falling on the same instant as the remediator's timers.
		wait = c.seconds("wait", 5, 65) + time.Millisecond
		notifications = 1 + c.roll("notifications", 3)
	})
	c.disturbRemediator()
	synctest.Wait()
	for range notifications {
		c.deliverAlert()
	}
	c.wait(wait)
}

func (c *chaos) deliverAlert() {
	c.locked(func() { c.mayAttempt = c.mayAttempt || c.process.Status().Repairing == 0 })
	c.turnedAway = c.process.Notify([]engine.Alert{{Table: "orders"}}) != nil // it fails if the journal does
}

func (c *chaos) judge() {
	c.score[runsPlayed]++
	if c.table.Replicas == 1 {
		c.score[runsWithOneReplica]++
	}
	paused, comment := c.Paused()
	if paused != c.personHeld || (paused && comment != byAPerson) {
		c.fail("a person holds a pause: %v; the table is paused: %v %q", c.personHeld, paused, comment)
	}
	if c.attempts == c.settings.Budget {
		c.score[budgetsUsedUp]++
	}
	c.catchUp()
	c.checkNotices()
	c.checkReplaysHaveEnded()
	c.checkTableWasNeverGone()
}

func (c *chaos) printDiaryOnFailure() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Failed() {
		c.Logf("%+v\nKafka access: %v, only the cycle: %v\n%s",
			c.table, c.kafka, c.options.OnlyCycle, strings.Join(c.diary, "\n"))
	}
}
