package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-kit/log/level"
)

// ErrRefused means that a gate, a table filter or the hold forbids a change.
var ErrRefused = errors.New("refused")

// Perform runs do, which makes the calls, if the gates, the table filters and the hold allow it.
func (e *Engine) Perform(ctx context.Context, table, purpose string, calls []string, do func(ctx context.Context) error) error {
	switch status := e.Status(); {
	case !status.Live:
		return fmt.Errorf("%w: the remediator is in dry run", ErrRefused)
	case status.Hold != nil:
		return fmt.Errorf("%w: repairs are on hold; pinot-remediator release ends that", ErrRefused)
	case !e.world.Includes(table):
		return fmt.Errorf("%w: the remediator's table filters leave %s out", ErrRefused, table)
	}
	level.Info(e.world.Logger).Log("msg", "Changing a table", "table", table, "purpose", purpose, "calls", strings.Join(calls, "; "))
	return do(ctx)
}
