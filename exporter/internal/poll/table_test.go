package poll

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestTablesDoNotMarchInStepAfterASlowFirstPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tables, firstPollTakes = 300, 2 * interval
		started := time.Now()
		waits := make([]time.Duration, tables)
		var running sync.WaitGroup
		for i := range tables {
			running.Go(func() {
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				every(ctx, interval, func() int {
					if time.Since(started) == 0 {
						time.Sleep(firstPollTakes)
						return 1
					}
					waits[i] = time.Since(started) - firstPollTakes
					stop()
					return 1
				})
			})
		}
		running.Wait()

		pollsBySecond := map[time.Duration]int{}
		for _, wait := range waits {
			if wait < interval/2 || wait > interval*3/2 {
				t.Errorf("a second poll came %s after the first had ended", wait)
			}
			pollsBySecond[wait.Truncate(time.Second)]++
		}
		for second, polls := range pollsBySecond {
			if polls > tables/5 {
				t.Errorf("%d of %d tables were polled within a second, after %s", polls, tables, second)
			}
		}
	})
}
