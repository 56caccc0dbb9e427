package stack

import (
	"context"
	"os"
	"syscall"
)

// AwaitReady waits until the server has finished its start.
func (s *Server) AwaitReady(ctx context.Context) error { return s.awaitURL(ctx, s.healthURL) }

// Restart shuts the server down in good order, and waits until it has started again.
func (s *Server) Restart(ctx context.Context) error {
	s.Stop(syscall.SIGTERM)
	if err := s.Start(); err != nil {
		return err
	}
	return s.AwaitReady(ctx)
}

// A CatchUp is the settings by which a starting server takes no queries until its consumers have caught up.
// By default it takes them as soon as its consumers exist, and answers from the rows that they have read so far.
type CatchUp string

const (
	// ByOffsets is what the manual advises. If the one request for a stream's end fails, the server waits the whole time.
	ByOffsets CatchUp = `
pinot.server.starter.enableRealtimeOffsetBasedConsumptionStatusChecker=true
pinot.server.starter.realtimeConsumptionCatchupWaitMs=600000
`
	// ByFreshness asks the stream again at every check, so a busy machine does not hold a start up. Pinot 0.11 goes by offsets.
	ByFreshness = ByOffsets + "pinot.server.starter.enableRealtimeFreshnessBasedConsumptionStatusChecker=true\n"
)

// CatchUpBeforeQueries restarts the server with those settings. The undo restarts it with the defaults.
func (s *Server) CatchUpBeforeQueries(ctx context.Context, how CatchUp) (Undo, error) {
	return s.RestartWith(ctx, string(how))
}

// RestartWith restarts the server with more lines in its config. The undo restarts it without them.
func (s *Server) RestartWith(ctx context.Context, more string) (Undo, error) {
	file := s.dir + ".properties"
	settings, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	restartWith := func(ctx context.Context, settings string) error {
		if err := os.WriteFile(file, []byte(settings), 0o644); err != nil {
			return err
		}
		return s.Restart(ctx)
	}
	undo := func() error { return restartWith(context.WithoutCancel(ctx), string(settings)) }
	return undo, restartWith(ctx, string(settings)+"\n"+more)
}
