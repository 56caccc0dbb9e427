package stack

import (
	"context"
	"os"
)

// AwaitReady waits until the server has finished its start.
func (s *Server) AwaitReady(ctx context.Context) error { return s.awaitURL(ctx, s.healthURL) }

// Without these, a server takes queries as soon as its consumers exist, and answers from the rows that they have read so far.
const catchUpSettings = `
pinot.server.starter.enableRealtimeOffsetBasedConsumptionStatusChecker=true
pinot.server.starter.realtimeConsumptionCatchupWaitMs=60000
`

// CatchUpBeforeQueries makes the server, from its next start on, take no queries until its consumers have caught up.
func (s *Server) CatchUpBeforeQueries() (Undo, error) {
	file := s.dir + ".properties"
	settings, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	undo := func() error { return os.WriteFile(file, settings, 0o644) }
	return undo, os.WriteFile(file, []byte(string(settings)+catchUpSettings), 0o644)
}
