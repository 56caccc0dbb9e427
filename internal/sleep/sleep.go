// Package sleep waits in a way that shutdown can cut short.
package sleep

import (
	"context"
	"time"
)

// For waits for d, and reports false if ctx has ended.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
