package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/shared/pinottest"
)

// asSimulated gives the records their simulated values, which the site's own Kafka does not.
func (f *followed) asSimulated() {
	f.sources.Kafka = f.Cluster
	f.SetDecoder(pinottest.JSONDecoder)
	f.restart()
}

// The alert adds a scrape and its own wait, which make a minute.
func TestAShareJustOverTheThresholdShowsWithinFiveMinutes(t *testing.T) {
	for phase := range PollsPerRound {
		follow(t, fmt.Sprint("phase ", phase), pinottest.TableSpec{Rate: 20, FlushRows: neverCommits}, func(f *followed) {
			f.asSimulated()
			f.staysQuiet(20*time.Minute + time.Duration(phase)*pollInterval)
			f.PrefixRecords(0, 16)
			f.pollFor(5 * time.Minute)
			if p := f.partition(); p.Dropped <= 0.05 || p.Dropped > 0.065 || !strings.Contains(p.Clue.Search, "five-byte prefix") {
				f.Errorf("%+v", p)
			}
		})
	}
}

func TestAFallOnATableWithAFilter(t *testing.T) {
	for name, flushRows := range map[string]int64{"with finished segments": 1000, "in its first segment": neverCommits} {
		follow(t, name, pinottest.TableSpec{Rate: 20, KeepOneIn: 10, FlushRows: flushRows}, func(f *followed) {
			f.asSimulated()
			for range time.Hour / pollInterval {
				if f.poll(); f.partition().Fall > 0.1 {
					f.Fatalf("a steady filter: %+v", f.partition())
				}
			}
			f.PrefixRecords(0, 1)
			// Three rounds measure the fall. One more may meet a commit, and count nothing.
			for range 4 * noticedWithin / pollInterval {
				before := f.partition().Fall
				if f.poll(); before > 0.5 && f.partition().Fall <= 0.5 {
					f.Fatalf("the fall is forgotten while it lasts: %+v", f.partition())
				}
			}
			if p := f.partition(); p.Fall <= 0.8 || p.Dropped > 0 || !strings.Contains(p.Clue.Search, "five-byte prefix") {
				f.Errorf("%+v", p)
			}
		})
	}
}
