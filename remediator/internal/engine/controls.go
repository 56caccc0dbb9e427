package engine

import (
	"slices"
	"time"

	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/remediator/internal/journal"
	"github.com/pinot-guard/pinot-guard/shared/config"
)

// A Receipt is the answer to a command that steers the remediator.
type Receipt struct {
	Status
	// Done says what the command did, and Next what follows from it.
	Done string   `json:"done"`
	Next []string `json:"next"`
}

func (e *Engine) receipt(done string, next func(Status) []string) Receipt {
	status := e.status()
	return Receipt{Status: status, Done: done, Next: next(status)}
}

// record writes down a command that has changed the brakes, and then tells people. If that fails,
// no record is left, and the caller takes its change back. The caller holds the lock, which is released meanwhile.
func (e *Engine) record(kind journal.ControlKind, by, done string, next func(Status) []string) (Receipt, error) {
	control := e.addControl(kind, by, done)
	if err := e.saveNow(); err != nil {
		e.brakes.Controls = slices.DeleteFunc(slices.Clone(e.brakes.Controls), func(c journal.Control) bool { return c == control })
		e.brakesChanged = true
		return Receipt{}, err
	}
	receipt := e.receipt(done, next)
	e.tellOf(control, receipt.Next)
	return receipt, nil
}

// recordSoon is record for what has happened whether or not it can be written down. The caller holds the lock.
func (e *Engine) recordSoon(kind journal.ControlKind, by, done string, next []string) {
	e.tellOf(e.addControl(kind, by, done), next)
	e.saveSoon()
}

func (e *Engine) addControl(kind journal.ControlKind, by, done string) journal.Control {
	control := journal.Control{Time: time.Now(), Kind: kind, By: by, Text: done}
	e.brakes.AddControl(control)
	e.brakesChanged = true
	return control
}

func (e *Engine) tellOf(control journal.Control, next []string) {
	level.Info(e.world.Logger).Log("msg", control.Text, "control", control.Kind, "by", control.By)
	e.world.Notifier.Control(control, next)
}

// noteInIncidents adds a line to the open incidents of some tables. The caller holds the lock.
func (e *Engine) noteInIncidents(tables config.Tables, text string) {
	for _, w := range e.workers {
		if tables.Match(w.table) {
			w.note(text)
		}
	}
}

// note is for a caller that holds the lock.
func (w *worker) note(text string) {
	w.incident.Add(time.Now(), journal.NoteEvent, text)
	w.markChanged(w.incident)
	w.saveSoon()
}

func byWhom(name string) string {
	if name == "" {
		return ""
	}
	return " by " + name
}
