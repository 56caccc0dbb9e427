package stack

import (
	"context"
	"fmt"
	"time"
)

const (
	queryInterval = 200 * time.Millisecond
	// settleTime is how long a healthy consumer may take to show a record, on a busy machine.
	settleTime = 20 * time.Second
)

// Answers is what a reader of a table has been told.
type Answers struct {
	Full int
	// Faulty describes each answer that was an error, or lacked or repeated a record.
	Faulty []string
}

// A tally is how many records had been produced at some time.
type tally struct {
	time    time.Time
	records int
}

// KeepQuerying asks the broker five times a second for every record that has had time to arrive, for an hour at most.
// The table must hold all that has been produced so far. The function that it returns stops it.
func (t *Table) KeepQuerying(ctx context.Context) (stop func() Answers) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	done := make(chan struct{})
	var answers Answers
	due := t.Produced()
	go func() {
		defer close(done)
		var recent []tally
		for tick := time.Tick(queryInterval); ctx.Err() == nil; <-tick {
			recent = append(recent, tally{time.Now(), t.Produced()})
			for time.Since(recent[0].time) > settleTime {
				due = recent[0].records
				recent = recent[1:]
			}
			if err := t.holdsFirst(context.WithoutCancel(ctx), due); err != nil {
				answers.Faulty = append(answers.Faulty, time.Now().Format(time.TimeOnly)+" "+err.Error())
				continue
			}
			answers.Full++
		}
	}()
	return func() Answers {
		cancel()
		<-done
		return answers
	}
}

// holdsFirst asks once for the records with the numbers from 1 to last.
func (t *Table) holdsFirst(ctx context.Context, last int) error {
	rows, err := t.cluster.Query(ctx, fmt.Sprintf("SELECT COUNT(*), SUM(id) FROM %s WHERE id <= %d", t.Name, last))
	if err != nil {
		return err
	}
	count := int(rows[0][0])
	sum := int(rows[0][1])
	if count != last || sum != last*(last+1)/2 {
		return fmt.Errorf("want the first %d records, have %d whose ids add up to %d", last, count, sum)
	}
	return nil
}
