//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/pinot-guard/pinot-guard/e2e/internal/stack"
)

const witnessEvery = 200 * time.Millisecond

// A witness asks again and again for the rows that a table had when it started, as a user's dashboard would.
type witness struct {
	table string
	right string
	stop  func()

	answers, failures int
	wrong             []wrongAnswer
}

// A wrongAnswer came with no error.
type wrongAnswer struct {
	at   time.Time
	rows string
}

// startWitness takes a table whose replicas all hold what has been produced.
func startWitness(t testing.TB, table *stack.Table) *witness {
	return startWitnessOf(t, table, fmt.Sprintf("SELECT COUNT(*), SUM(id) FROM %s WHERE id <= %d OPTION(skipUpsert=true)", table.Name, table.Produced()))
}

// startWitnessOf takes a query whose answer is not to change.
func startWitnessOf(t testing.TB, table *stack.Table, sql string) *witness {
	ctx, cancel := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	w := &witness{table: table.Name, right: steadyAnswer(t, sql)}
	w.stop = func() {
		cancel()
		asking.Wait()
	}
	t.Cleanup(w.stop)
	asking.Go(func() {
		for tick := time.Tick(witnessEvery); ctx.Err() == nil; <-tick {
			w.note(askBroker(ctx, sql))
		}
	})
	return w
}

// Other queries take their turns at the replicas too, so only many answers in a row show that none is still loading.
func steadyAnswer(t testing.TB, sql string) (steady string) {
	const answersInARow = 20
	eventually(t, func() error {
		steady = got(askBroker(t.Context(), sql))(t)
		for range answersInARow {
			if next := got(askBroker(t.Context(), sql))(t); next != steady {
				return fmt.Errorf("%s gave %s, and then %s", sql, steady, next)
			}
		}
		return nil
	})
	return steady
}

// askBroker fails only if the broker says that something is amiss. A reply with no rows is an answer.
func askBroker(ctx context.Context, sql string) (rows string, err error) {
	text, err := cluster.Ask(ctx, sql)
	if err != nil {
		return "", err
	}
	var reply struct {
		Exceptions  []json.RawMessage
		ResultTable struct{ Rows json.RawMessage }
	}
	if err := json.Unmarshal(text, &reply); err != nil {
		return "", err
	}
	if len(reply.Exceptions) > 0 {
		return "", fmt.Errorf("%s", reply.Exceptions[0])
	}
	return string(reply.ResultTable.Rows), nil
}

func (w *witness) note(rows string, err error) {
	if err != nil {
		w.failures++
		return
	}
	w.answers++
	if rows != w.right {
		w.wrong = append(w.wrong, wrongAnswer{time.Now(), rows})
	}
}

func (w *witness) sawNothingWrong(t testing.TB) {
	t.Helper()
	w.sawNothingWrongOutside(t, time.Time{}, time.Time{})
}

// sawNothingWrongOutside ends the witness. Between the two times, an answer may lack rows.
func (w *witness) sawNothingWrongOutside(t testing.TB, from, to time.Time) {
	t.Helper()
	w.stop()
	t.Logf("the witness of %s got %d answers, of which %d were wrong, and %d errors", w.table, w.answers, len(w.wrong), w.failures)
	if w.answers <= w.failures {
		t.Errorf("the witness of %s got too few answers to show anything", w.table)
	}
	for _, answer := range w.wrong {
		if answer.at.Before(from) || answer.at.After(to) {
			t.Errorf("at %s, %s answered %s with no error; want %s", answer.at.Format(time.TimeOnly), w.table, answer.rows, w.right)
			return
		}
	}
}
