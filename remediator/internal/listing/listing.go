// Package listing keeps the tables that Pinot last named.
package listing

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pinot-guard/pinot-guard/remediator/internal/env"
	"github.com/pinot-guard/pinot-guard/remediator/internal/status"
	"github.com/pinot-guard/pinot-guard/shared/config"
	"github.com/pinot-guard/pinot-guard/shared/pinot"
)

// A List is what is known of Pinot's tables. It never changes, so it may be read without a lock.
type List struct {
	// Names has the tables in order, and Guarded those of them that the filters let through.
	Names, Guarded []string
	// Complete is false while some database's tables have never been listed.
	Complete bool
	// Unmatched has the patterns in the flags and the config that do nothing.
	Unmatched []config.Unmatched
	Pinot     status.PinotView
}

// Has reports whether Pinot has listed a table.
func (l List) Has(table string) bool {
	_, found := slices.BinarySearch(l.Names, table)
	return found
}

// Lacks is false until a controller has answered.
func (l List) Lacks(table string) bool { return !l.Pinot.Answered.IsZero() && !l.Has(table) }

// A Listing has the latest List.
type Listing struct {
	env      *env.Env
	onChange func(guarded, before []string)

	mu     sync.Mutex
	latest List
}

// New returns a listing that knows no table yet. It tells onChange of the guarded tables of each answer.
func New(env *env.Env, onChange func(guarded, before []string)) *Listing {
	return &Listing{env: env, onChange: onChange}
}

// Latest asks Pinot nothing.
func (l *Listing) Latest() List {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

// Refresh asks Pinot for its tables, and notes the answer. One that failed in part takes no table away.
func (l *Listing) Refresh(ctx context.Context, client *pinot.Client) ([]string, error) {
	tables, err := client.Tables(ctx)
	if ctx.Err() != nil {
		return tables, err
	}
	var unmatched []config.Unmatched
	if err == nil {
		unmatched = l.env.Unmatched(tables) // it can take a while, so not under the lock
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	list := l.latest
	if err == nil {
		list = List{Complete: true, Unmatched: unmatched}
	} else {
		list.Pinot.Failure = fmt.Sprintf("%.500s", err)
	}
	list.Names = slices.Concat(list.Names, tables)
	slices.Sort(list.Names)
	list.Names = slices.Compact(list.Names)
	list.Guarded = slices.DeleteFunc(slices.Clone(list.Names), func(name string) bool { return !l.env.Includes(name) })
	list.Pinot.Tables = len(list.Guarded)
	list.Pinot.Checked = time.Now()
	list.Pinot.Reachable = err == nil || len(tables) > 0
	if list.Pinot.Reachable {
		list.Pinot.Answered = list.Pinot.Checked
	}
	l.onChange(list.Guarded, l.latest.Guarded)
	l.latest = list
	return tables, err
}
