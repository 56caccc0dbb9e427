package observe

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// A sharedRead shares each answer among the callers of a moment.
type sharedRead[T any] struct {
	flights singleflight.Group
	answers sync.Map // of T, by key
}

var errCallerLeft = errors.New("the caller that sent the read has left")

// get runs read with the context of one caller. If that one leaves, the answer is no one's, and another caller reads again.
func (s *sharedRead[T]) get(ctx context.Context, key string, keep time.Duration, read func(context.Context) (T, error)) (answer T, _ error) {
	readAndKeep := func() (any, error) {
		answer, err := read(ctx)
		if ctx.Err() != nil {
			return nil, errCallerLeft
		}
		if err == nil {
			s.answers.Store(key, answer)
			time.AfterFunc(keep, func() { s.answers.Delete(key) })
		}
		return answer, err
	}
	for ctx.Err() == nil {
		if kept, isKept := s.answers.Load(key); isKept {
			return kept.(T), nil
		}
		select {
		case <-ctx.Done():
		case result := <-s.flights.DoChan(key, readAndKeep):
			if !errors.Is(result.Err, errCallerLeft) {
				return result.Val.(T), result.Err
			}
		}
	}
	return answer, ctx.Err()
}
