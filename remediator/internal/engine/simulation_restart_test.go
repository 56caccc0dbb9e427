package engine_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/pinot-guard/pinot-guard/internal/recordtest"
	"github.com/pinot-guard/pinot-guard/remediator/internal/engine"
	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// unseenFor is how long a fault may escape the survey, which is not one instant.
const unseenFor = 45 * time.Second

// A restartRun has several tables fail around a remediator that may restart servers. It judges each call as it arrives.
type restartRun struct {
	*world
	tables map[string]*pinottest.Table
	calls  *atomic.Int64

	mu   sync.Mutex
	dice *rand.Rand
	// killedAt and expiredAt are zero unless the server is dead, or the table has lost records of its stream.
	killedAt  [2]time.Time
	expiredAt map[string]time.Time
	intents   []time.Time
	diary     []string
}

var restartTables = []string{"orders", "clicks", "excluded"}

func TestSimulationOfRestarts(t *testing.T) {
	var calls atomic.Int64
	seeds := max(20, *runs/10)
	for seed := range seeds {
		run(t, strconv.Itoa(seed), spec{Rate: 10, Upsert: "PARTIAL"}, func(w *world) {
			r := &restartRun{world: w, calls: &calls, dice: rand.New(rand.NewPCG(uint64(seed), 1)), expiredAt: map[string]time.Time{}}
			r.play()
		}, withRestarts, withKafka, withLooseBrakes)
	}
	t.Logf("%d restarts in %d runs", calls.Load(), seeds)
	if int(calls.Load()) < seeds/2 {
		t.Error("that is too few to show anything")
	}
}

func withLooseBrakes(w *world) {
	w.settings.Restart.Budget = 6
	w.settings.Restart.Timeout = model.Duration(5 * time.Minute)
	w.settings.Cooldown = model.Duration(time.Minute)
	w.settings.Budget = 10
}

func (r *restartRun) roll(n int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dice.IntN(n)
}

func (r *restartRun) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.diary = append(r.diary, time.Now().UTC().Format("15:04:05 ")+fmt.Sprintf(format, args...)+"\n")
}

func (r *restartRun) play() {
	r.tables = map[string]*pinottest.Table{
		"orders":   r.Table,
		"clicks":   r.addTable("clicks", spec{Rate: 10, FlushRows: 4000, CommitTime: 10 * time.Second}),
		"excluded": r.addTable("excluded", spec{Rate: 10}),
	}
	r.kubelet.onCall = r.judgeCall
	r.kubelet.afterCall = func() error { return []error{nil, nil, errLost}[r.roll(3)] }
	var requests atomic.Int64
	r.setNetwork(func(_ *http.Request, deliver func() *http.Response) (*http.Response, error) {
		if requests.Add(1)%397 == 0 {
			return nil, errLost
		}
		return deliver(), nil
	})
	for range stepsInARun {
		r.disturb()
		alerts := []engine.Alert{{Table: "orders"}, {Table: "clicks"}}
		if r.roll(3) == 0 { // it may be a false one
			alerts = append(alerts, engine.Alert{Server: pinottest.Server(r.roll(2))})
		}
		r.must(r.process.Notify(alerts))
		r.wait(time.Duration(10+r.roll(110))*time.Second + time.Millisecond)
	}
	r.settle()
	r.judgeEnd()
	if r.Failed() {
		r.Log(r.diary)
	}
}

func (r *restartRun) disturb() {
	name := restartTables[r.roll(len(restartTables))]
	partition := r.roll(2)
	server := r.roll(2)
	event := r.roll(24)
	r.note("event %d: %s, partition %d, server %d", event, name, partition, server)
	switch {
	case event < 3:
		r.KillConsumers(partition, server)
	case event < 5:
		r.TakeOffline(partition)
	case event < 7:
		r.tables["clicks"].Wedge(partition, server)
	case event < 8:
		r.expire(name, partition)
	case event < 9:
		r.killServer(server)
	case event < 14:
		r.restart()
	}
}

func (r *restartRun) expire(name string, partition int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tables[name].DeleteRecords(partition, r.tables[name].Records(partition).InStream.To-100)
	r.expiredAt[name] = time.Now()
}

// killServer does nothing during a restart, whose server the kubelet would start.
func (r *restartRun) killServer(server int) {
	if r.process.Status().Repairing > 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cluster.SetServer(server, pinottest.Killed)
	r.killedAt[server] = time.Now()
}

func (r *restartRun) judgeCall(server int) error {
	r.note("restart of server %d", server)
	r.calls.Add(1)
	intent := r.journalledIntent(server)
	r.mu.Lock()
	defer r.mu.Unlock()
	if intent.IsZero() || slices.Contains(r.intents, intent) {
		r.Error("the call has no intent of its own in the journal")
	}
	r.intents = append(r.intents, intent)
	if killed := r.killedAt[1-server]; !killed.IsZero() && time.Since(killed) > time.Second {
		r.Error("the other server is down")
	}
	r.killedAt[server] = time.Time{}
	for name, table := range r.tables {
		for partition := range 2 {
			records := table.Records(partition)
			inMemory := records.InMemory[server]
			onlyInMemory := len(inMemory) > 0 && inMemory[0].From < records.InStream.From
			if onlyInMemory && time.Since(r.expiredAt[name]) > unseenFor {
				r.Errorf("partition %d of %s holds %v there, and the stream %v", partition, name, inMemory, records.InStream)
			}
		}
	}
	return nil
}

func (r *restartRun) journalledIntent(server int) time.Time {
	r.disk.mu.Lock()
	defer r.disk.mu.Unlock()
	for _, i := range r.disk.incidents {
		if i.Step != nil && i.Step.Restart != nil && i.Step.Restart.Server == pinottest.Server(server) {
			return i.Step.Restart.Started
		}
	}
	return time.Time{}
}

func (r *restartRun) judgeEnd() {
	r.kubelet.running.Wait()
	if n := len(r.kubelet.restarted); r.kubelet.mostAway > 1 || n > r.settings.Restart.Budget {
		r.Errorf("%d restarts, %d at once", n, r.kubelet.mostAway)
	}
	for name, table := range r.tables {
		for partition := range 2 {
			if audit := recordtest.Of(table.Records(partition)); audit.WrongValues || len(audit.Repeated) > 0 {
				r.Errorf("partition %d of %s: %+v", partition, name, audit)
			}
		}
	}
}
