package cli

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/pinot-guard/pinot-guard/internal/untrusted"
)

// kitLogger writes go-kit's key-value pairs to a slog handler, so that our lines and those of libraries have one format.
// A log is read with no key, so it gets no quotation.
type kitLogger struct{ handler slog.Handler }

var _ log.Logger = kitLogger{}

var slogLevels = map[level.Value]slog.Level{
	level.DebugValue(): slog.LevelDebug, level.InfoValue(): slog.LevelInfo, level.WarnValue(): slog.LevelWarn, level.ErrorValue(): slog.LevelError,
}

func (l kitLogger) Log(keyvals ...any) error {
	const framesToCaller = 3 // Callers, this, and go-kit's context
	var caller [1]uintptr
	runtime.Callers(framesToCaller, caller[:])
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "", caller[0])
	for pair := range slices.Chunk(keyvals, 2) {
		key, value := fmt.Sprint(pair[0]), pair[len(pair)-1]
		if severity, ok := value.(level.Value); ok {
			record.Level = slogLevels[severity]
		} else if key == "msg" {
			record.Message = untrusted.PublicLine(fmt.Sprint(value))
		} else {
			record.AddAttrs(attribute(key, value))
		}
	}
	if !l.handler.Enabled(context.Background(), record.Level) {
		return nil
	}
	return l.handler.Handle(context.Background(), record)
}

// attribute lets a harmless value keep its type, so that a number stays one in JSON.
func attribute(key string, value any) slog.Attr {
	written := fmt.Sprint(value)
	if text := untrusted.PublicLine(written); text != written {
		return slog.String(key, text)
	}
	return slog.Any(key, value)
}
