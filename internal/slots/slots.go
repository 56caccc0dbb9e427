// Package slots limits how many do something at once.
package slots

import "context"

// Slots are a fixed number of places. Nil has no limit.
type Slots chan struct{}

// New returns n places, or no limit for 0.
func New(n int) Slots {
	if n == 0 {
		return nil
	}
	return make(Slots, n)
}

// Take waits for a place, and fails if ctx ends first.
func (s Slots) Take(ctx context.Context) bool {
	if s == nil {
		return ctx.Err() == nil
	}
	select {
	case s <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// TryTake takes a place if one is free.
func (s Slots) TryTake() bool {
	if s == nil {
		return true
	}
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

// Leave gives a place back.
func (s Slots) Leave() {
	if s != nil {
		<-s
	}
}
