package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/ramjet/ramjet"
)

// logger returns the program's own, unless a level is asked for.
func (s *session) logger(level string) (*slog.Logger, error) {
	if level == "" && s.Config.Logger != nil {
		return s.Config.Logger, nil
	}
	var least slog.Level
	if least.UnmarshalText([]byte(cmp.Or(level, "info"))) != nil {
		return nil, fmt.Errorf("%q is none of debug, info, warn and error", level)
	}
	if s.json {
		return slog.New(slog.NewJSONHandler(s.screen, &slog.HandlerOptions{Level: least})), nil
	}
	return slog.New(slog.NewTextHandler(s.screen, &slog.HandlerOptions{Level: least})), nil
}

// withoutFailure drops the log's record of a job's final failure, which the command reports itself.
type withoutFailure struct {
	slog.Handler
	job   string
	ofJob bool
}

func (h withoutFailure) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withoutFailure{h.Handler.WithAttrs(attrs), h.job, h.ofJob || slices.ContainsFunc(attrs, slog.String("job", h.job).Equal)}
}

func (h withoutFailure) Handle(ctx context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if h.ofJob && slog.String("status", ramjet.StatusSuspended).Equal(attr) {
			return nil
		}
	}
	return h.Handler.Handle(ctx, r)
}
