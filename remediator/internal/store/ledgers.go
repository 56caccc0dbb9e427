package store

import (
	"errors"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
)

// A LedgerDisk is the part of a journal that holds the ledgers.
type LedgerDisk interface {
	Ledgers() (map[string]journal.Ledger, error)
	SaveLedger(table string, ledger *journal.Ledger) error
}

// Ledgers is a LedgerDisk whose writes take their turn with a writer's.
type Ledgers struct {
	LedgerDisk
	Writer *Writer
}

// SaveLedger waits for its write. One that fails is not tried again, and one that outlasts the Timeout may still succeed.
func (l Ledgers) SaveLedger(table string, ledger *journal.Ledger) error {
	if errors.Is(l.Writer.Failure(), errHangs) { // or they would pile up
		return errHangs
	}
	l.Writer.mu.Lock()
	write := l.Writer.enqueue(func() error { return l.LedgerDisk.SaveLedger(table, ledger) })
	l.Writer.mu.Unlock()
	return write.Wait(Timeout)
}
