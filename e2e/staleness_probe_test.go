//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

// A producer feeds a table at rates that a test may change, and notes when each record was sent.
type producer struct {
	mu    sync.Mutex
	rates []int // by partition
	sent  []batch
}

type batch struct {
	lastID int
	at     time.Time
}

func (o *onCall) produces(rates ...int) *producer {
	p := &producer{rates: rates}
	var running sync.WaitGroup
	running.Go(func() {
		for tick := time.Tick(time.Second); o.Context().Err() == nil; <-tick {
			p.mu.Lock()
			for partition, rate := range p.rates {
				if err := o.table.Produce(o.Context(), partition, rate); err != nil {
					o.Error(err)
				}
			}
			p.sent = append(p.sent, batch{o.table.Produced(), time.Now()})
			p.mu.Unlock()
		}
	})
	o.Cleanup(running.Wait)
	return p
}

func (p *producer) setRates(rates ...int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rates = rates
}

// waitAfter is how long the record that follows an id has waited.
func (p *producer) waitAfter(id int) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.sent, func(b batch) bool { return b.lastID > id }); i >= 0 {
		return time.Since(p.sent[i].at)
	}
	return 0
}

// probe measures the delay of a table of one partition by its answers alone. It asks often enough to reach each replica.
func (o *onCall) probe(p *producer) (delay time.Duration, isKnown bool) {
	const queries = 4
	for range queries {
		rows, err := cluster.Query(o.Context(), "SELECT COUNT(*) FROM "+o.table.Name)
		if err != nil {
			return 0, false
		}
		delay = max(delay, p.waitAfter(int(rows[0][0])))
	}
	return delay, true
}

// figures returns the table's staleness by its bound, as a scrape has it now.
func (o *onCall) figures(g *stack.Guard) map[string]time.Duration {
	scrape := got(stack.Call(o.Context(), http.MethodGet, g.ExporterURL+"/metrics", ""))(o)
	series := regexp.MustCompile(fmt.Sprintf(`(?m)^pinot_table_staleness_seconds\{bound="(\w*)",table=%q\} (\S+)$`, o.table.Name))
	figures := map[string]time.Duration{}
	for _, match := range series.FindAllSubmatch(scrape, -1) {
		figures[string(match[1])] = time.Duration(got(strconv.ParseFloat(string(match[2]), 64))(o) * float64(time.Second))
	}
	return figures
}

// holdsToProbe compares both guards with the probe for a while, and returns the probe's last delay.
// The truth can jump, and a figure is as old as its poll. So it is held against all that the probe has measured since then.
func (o *onCall) holdsToProbe(p *producer, blind *stack.Guard, blindBound string) (last time.Duration) {
	const span, within = 3 * time.Minute, 20 * time.Second
	const every, pollInProbes = 3 * time.Second, 7
	var delays []time.Duration
	var worst time.Duration
	for began := time.Now(); time.Since(began) < span; time.Sleep(every) {
		delay, isKnown := o.probe(p)
		if !isKnown {
			continue
		}
		if delays = append(delays, delay); len(delays) < pollInProbes {
			continue
		}
		least, most := slices.Min(delays[len(delays)-pollInProbes:]), slices.Max(delays[len(delays)-pollInProbes:])
		exact, isExact := o.figures(o.guard)[""]
		if !isExact || exact < least-within || exact > most+within {
			o.Fatalf("the probe measured %s to %s, and with Kafka access the figure is %v", least, most, o.figures(o.guard))
		}
		worst = max(worst, least-exact, exact-most)
		bounds := o.figures(blind)
		upper, hasUpper := bounds["upper"]
		if !hasUpper {
			upper = math.MaxInt64
		}
		_, isUnmarked := bounds[""]
		if _, hasBound := bounds[blindBound]; (!hasBound && time.Since(began) > time.Minute) || isUnmarked || bounds["lower"] > most+within || upper < least-within {
			o.Fatalf("the probe measured %s to %s, and without Kafka access the figure is %v", least, most, bounds)
		}
		last = delay
	}
	if len(delays) < int(span/every/3) {
		o.Fatalf("the probe got only %d answers", len(delays))
	}
	o.Logf("The probe ended at %s. The exact figure was off by at most %s, and the bounds ended at %v.", last.Round(time.Second), worst.Round(time.Second), o.figures(blind))
	return last
}
