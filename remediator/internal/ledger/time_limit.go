package ledger

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

const journalTimeout = 30 * time.Second

// A limitedStore gives up on a disk that hangs. The write may still succeed later, and no other starts until it has ended.
type limitedStore struct {
	Store
	writing atomic.Bool
}

func (s *limitedStore) SaveLedger(table string, ledger *journal.Ledger) error {
	if !s.writing.CompareAndSwap(false, true) {
		return errors.New("an earlier write to the journal has not ended")
	}
	saved := make(chan error, 1)
	go func() {
		err := s.Store.SaveLedger(table, ledger)
		s.writing.Store(false)
		saved <- err
	}()
	select {
	case err := <-saved:
		return err
	case <-time.After(journalTimeout):
		return fmt.Errorf("a write to the journal has not ended within %s", journalTimeout)
	}
}
