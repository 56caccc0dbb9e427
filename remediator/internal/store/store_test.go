package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-kit/log"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A disk holds each write up until it is given that write's result.
type disk struct {
	results  chan error
	written  []string
	troubles int
}

func (d *disk) Save(change journal.Change) error {
	var put []string
	for _, incident := range change.Put {
		put = append(put, incident.Table)
	}
	put = slices.AppendSeq(put, maps.Keys(change.Ledgers))
	slices.Sort(put)
	err := <-d.results
	if err == nil {
		d.written = append(d.written, fmt.Sprint(put, change.Delete, change.Brakes != nil))
	}
	return err
}

func (d *disk) end(results ...error) {
	for _, result := range results {
		d.results <- result
	}
	synctest.Wait()
}

func withWriter(t *testing.T, story func(*Writer, *disk), wantTroubles int, want ...string) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{results: make(chan error)}
		story(NewWriter(d, log.NewNopLogger(), func(string) { d.troubles++ }), d)
		if !slices.Equal(d.written, want) || d.troubles != wantTroubles {
			t.Errorf("%q were written, with %d troubles", d.written, d.troubles)
		}
	})
}

func TestWhatFailsGoesWithTheNextWriteUnlessThatHasNewer(t *testing.T) {
	withWriter(t, func(w *Writer, d *disk) {
		first := w.Save(journal.Change{Put: []journal.Incident{{ID: 1, Table: "old"}, {ID: 2, Table: "kept"}, {ID: 3}}, Brakes: &journal.Brakes{}})
		synctest.Wait()
		second := w.Save(journal.Change{Put: []journal.Incident{{ID: 1, Table: "new"}}, Delete: []uint64{3}})
		d.end(errors.New("disk full"), nil)
		if first.Wait(Timeout) == nil || second.Wait(Timeout) != nil || w.Failure() != nil {
			t.Error(first.err, second.err, w.Failure())
		}
		w.Save(journal.Change{})
		d.end(nil)
	}, 1, "[kept new] [3] true", "[] [] false")
}

func TestAChangeDuringAWriteIsNotTakenForWritten(t *testing.T) {
	withWriter(t, func(w *Writer, d *disk) {
		w.Save(journal.Change{Put: []journal.Incident{{ID: 1, Table: "old"}}, Brakes: &journal.Brakes{}})
		synctest.Wait()
		w.Save(journal.Change{Put: []journal.Incident{{ID: 1, Table: "new"}}, Brakes: &journal.Brakes{LastID: 1}})
		d.end(nil, nil)
	}, 0, "[old] [] true", "[new] [] true")
}

func TestNobodyWaitsForADiskThatIsKnownToHang(t *testing.T) {
	withWriter(t, func(w *Writer, d *disk) {
		began := time.Now()
		first := w.Save(journal.Change{Ledgers: map[string]*journal.Ledger{"orders": {}}}).Wait(Timeout)
		synctest.Wait()
		second := w.Save(journal.Change{Delete: []uint64{1}}).Wait(Timeout)
		if !errors.Is(first, ErrHangs) || !errors.Is(second, ErrHangs) || time.Since(began) != Timeout {
			t.Error(first, second, time.Since(began))
		}
		d.end(nil, nil)
	}, 1, "[orders] [] false", "[] [1] false")
}

func TestTheWriteOfALedgerCarriesBrakesThatFailed(t *testing.T) {
	withWriter(t, func(w *Writer, d *disk) {
		w.Save(journal.Change{Brakes: &journal.Brakes{}})
		d.end(errors.New("disk full"))
		w.Save(journal.Change{Ledgers: map[string]*journal.Ledger{"orders": {}}})
		d.end(nil)
	}, 1, "[orders] [] true")
}
