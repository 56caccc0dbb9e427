package engine_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/internal/policy"
)

func TestHowLongATableIsWatched(t *testing.T) {
	const short, whole = 4 * time.Second, 20 * time.Second
	dead := func(w *world) { w.KillConsumers(0, 0) }
	for _, c := range []struct {
		name  string
		table spec
		fault func(*world)
		want  time.Duration
	}{
		{"a dead thread", busy, dead, short},
		{"all replicas OFFLINE", busy, func(w *world) { w.TakeOffline(0) }, short},
		{"one replica OFFLINE", busy, func(w *world) { w.TakeOffline(0, 0) }, short},
		{"a new partition", busy, func(w *world) {
			w.AddPartition()
			w.wait(time.Minute)
		}, short},
		{"no fault", busy, func(*world) {}, whole},
		{"a freeze beside a peer that reads on", busy, func(w *world) {
			w.Freeze(0, 0)
			w.wait(30 * time.Second)
		}, short},
		{"the same, which began with the watch", busy, func(w *world) { w.Freeze(0, 0) }, whole},
		{"a freeze of every replica", busy, func(w *world) {
			w.Freeze(0)
			w.wait(10 * time.Minute)
		}, whole},
		{"no successor", busy, func(w *world) { w.Seal(0) }, whole},
		{"a replica in ERROR", busy, func(w *world) { w.FailStart(0, 0) }, policy.ErrorSettleTime},
		{"a replica that has long been in ERROR", busy, func(w *world) {
			w.FailStart(0, 0)
			w.wait(time.Minute)
		}, short},
		{"a dead thread, whose peer waits to commit", spec{Partitions: 1, FlushRows: 1000}, func(w *world) {
			w.BreakDeepStore(true) // which keeps both at the threshold
			w.Produce(0, 1100)
			w.wait(30 * time.Second)
			dead(w)
		}, short},
		{"a dead thread, with idle peers", spec{}, dead, whole},
		{"a dead thread, and another partition that stands", busy, func(w *world) {
			dead(w)
			w.Freeze(1)
		}, whole},
		{"a second fault that comes meanwhile", busy, func(w *world) {
			dead(w)
			time.AfterFunc(3*time.Second, func() { w.KillConsumers(1, 0) })
		}, 15 * time.Second}, // until two looks in a row have confirmed both
		{"a read that fails once", busy, func(w *world) {
			dead(w)
			w.once("/externalview", func(func() *http.Response) (*http.Response, error) { return replyOf(http.StatusForbidden), nil })
		}, whole},
		{"one slow answer of the stream", busy, func(w *world) {
			dead(w)
			w.delayConsumerReads(func(read int64) bool { return read == 1 })
		}, whole + 4*time.Second},
	} {
		run(t, c.name, c.table, func(w *world) {
			c.fault(w)
			if i := w.alert().latest(); i.Decided.Sub(i.Opened) != c.want {
				w.Errorf("%s after %s, want %s", i.Outcome, i.Decided.Sub(i.Opened), c.want)
			}
		}, withKafka, func(w *world) { w.options.DryRun = true })
	}
	run(t, "a freeze that only its last row dates", busy, func(w *world) {
		w.Freeze(0, 0)
		if i := w.wait(time.Minute).alert().latest(); i.Decided.Sub(i.Opened) != whole {
			w.Errorf("%s after %s", i.Outcome, i.Decided.Sub(i.Opened))
		}
	}, func(w *world) { w.options.DryRun = true })
}
