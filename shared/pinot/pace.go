package pinot

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A lane lets a fixed number of requests queue for the cap at once. At the cap, lanes share it in
// proportion to their widths, so routine polls give way to suspicious tables but are never starved.
type lane struct {
	places chan struct{}
	pace   *pace
}

func newLanes(perSecond float64) (urgent, routine *lane) {
	p := &pace{ceiling: rate.Limit(perSecond), limiter: rate.NewLimiter(rate.Inf, 0)}
	if perSecond > 0 {
		p.limiter = rate.NewLimiter(p.ceiling, 1)
	}
	return &lane{make(chan struct{}, 3), p}, &lane{make(chan struct{}, 1), p}
}

func (l *lane) wait(ctx context.Context) error {
	select {
	case l.places <- struct{}{}:
		defer func() { <-l.places }()
		return l.pace.limiter.Wait(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A pace halves the request rate while Pinot says that it is overloaded, and wins it back step by step.
type pace struct {
	ceiling rate.Limit
	limiter *rate.Limiter

	mu      sync.Mutex
	changed time.Time
}

const (
	paceChangeEvery = time.Second
	paceSteps       = 10 // from the floor to the ceiling; the floor is one step
)

func (p *pace) adapt(status int) {
	if p.ceiling == 0 || status == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	step, limit := p.ceiling/paceSteps, p.limiter.Limit()
	next := min(limit+step, p.ceiling)
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout {
		next = max(limit/2, step)
	}
	if next != limit && time.Since(p.changed) >= paceChangeEvery {
		p.changed = time.Now()
		p.limiter.SetLimit(next)
	}
}
