package pinot

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// A lane lets a fixed number of requests queue for the cap at once. At the cap, lanes share it in
// proportion to their widths, so routine polls give way to suspicious tables but are never starved.
type lane struct {
	places *semaphore.Weighted
	pace   *pace
}

func newLanes(perSecond float64) (urgent, routine *lane) {
	p := &pace{ceiling: rate.Limit(perSecond), limiter: rate.NewLimiter(rate.Inf, 0)}
	if perSecond > 0 {
		p.limiter = rate.NewLimiter(p.ceiling, 1)
	}
	return &lane{semaphore.NewWeighted(3), p}, &lane{semaphore.NewWeighted(1), p}
}

func (l *lane) wait(ctx context.Context) error {
	if err := l.places.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.places.Release(1)
	return l.pace.limiter.Wait(ctx)
}

// A pace halves the request rate while the controller struggles, and wins it back step by step.
// It goes by the share of replies that show strain, so that a few hung tables do not slow the others.
type pace struct {
	ceiling rate.Limit
	limiter *rate.Limiter

	mu                sync.Mutex
	weighed           time.Time
	replies, strained int // since then
}

const (
	paceChangeEvery = time.Second
	paceSteps       = 10 // from the floor to the ceiling; the floor is one step
	// A slow reply has held, or waited for, one of the few threads with which the controller also commits segments.
	slowReply = 5 * time.Second
)

func showsStrain(status int, took time.Duration, err error) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout ||
		took >= slowReply || errors.Is(err, context.DeadlineExceeded)
}

func (p *pace) adapt(strained bool) {
	if p.ceiling == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.replies++; strained {
		p.strained++
	}
	if time.Since(p.weighed) < paceChangeEvery {
		return
	}
	step, limit := p.ceiling/paceSteps, p.limiter.Limit()
	if p.strained*4 > p.replies {
		p.limiter.SetLimit(max(limit/2, step))
	} else {
		p.limiter.SetLimit(min(limit+step, p.ceiling))
	}
	p.weighed, p.replies, p.strained = time.Now(), 0, 0
}
