package jetstream

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// serverLogger passes the server's messages to slog, and its errors to fail as
// well. It replaces NATS's own logger, whose Fatalf exits the process.
type serverLogger struct {
	logger *slog.Logger
	fail   func(cause error)
}

func (l serverLogger) Tracef(string, ...any)              {}
func (l serverLogger) Debugf(string, ...any)              {}
func (l serverLogger) Noticef(format string, args ...any) { l.log(slog.LevelDebug, format, args) }
func (l serverLogger) Fatalf(format string, args ...any)  { l.Errorf(format, args...) }

func (l serverLogger) Warnf(format string, args ...any) {
	switch {
	case strings.HasPrefix(format, "Stream create failed"): // the reply omits the cause, such as a full disk
		l.Errorf(format, args...)
	case strings.HasPrefix(format, "Plaintext passwords"): // ours is random, and never leaves the process
		l.Noticef(format, args...)
	default:
		l.log(slog.LevelWarn, format, args)
	}
}

func (l serverLogger) Errorf(format string, args ...any) {
	l.fail(fmt.Errorf("the store failed: %s", fmt.Sprintf(format, args...)))
	l.log(slog.LevelError, format, args)
}

func (l serverLogger) log(level slog.Level, format string, args []any) {
	if ctx := context.Background(); l.logger.Enabled(ctx, level) {
		l.logger.Log(ctx, level, fmt.Sprintf(format, args...))
	}
}
