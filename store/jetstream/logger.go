package jetstream

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// serverLogger passes the server's messages to slog, and its errors to failed
// as well. It replaces NATS's own logger, whose Fatalf exits the process.
type serverLogger struct {
	logger *slog.Logger
	// failed learns whether the server, or one of its streams, is out of action until a restart.
	failed func(cause error, fatal bool)
}

func (l serverLogger) Tracef(string, ...any)              {}
func (l serverLogger) Debugf(string, ...any)              {}
func (l serverLogger) Noticef(format string, args ...any) { l.log(slog.LevelDebug, format, args) }
func (l serverLogger) Fatalf(format string, args ...any)  { l.fail(true, format, args) }

func (l serverLogger) Warnf(format string, args ...any) {
	switch {
	case strings.HasPrefix(format, "Stream create failed"): // the reply omits the cause, such as a full disk
		l.Errorf(format, args...)
	case strings.HasPrefix(format, "Plaintext passwords"): // ours guard nothing
		l.Noticef(format, args...)
	default:
		l.log(slog.LevelWarn, format, args)
	}
}

func (l serverLogger) Errorf(format string, args ...any) {
	text := strings.ToLower(format) // Raft and the file store start with a capital, and streams do not
	l.fail(strings.Contains(text, "critical write error") || strings.Contains(text, "will be disabled"), format, args)
}

func (l serverLogger) fail(fatal bool, format string, args []any) {
	l.failed(fmt.Errorf(format, args...), fatal)
	l.log(slog.LevelError, format, args)
}

func (l serverLogger) log(level slog.Level, format string, args []any) {
	if ctx := context.Background(); l.logger.Enabled(ctx, level) {
		l.logger.Log(ctx, level, fmt.Sprintf(format, args...))
	}
}
