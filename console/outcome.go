package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/untyped"
	"github.com/ramjet/ramjet/store"
)

// finish logs the call, and tells the caller of its error.
func (c *call) finish(err error) {
	failure := c.classify(err)
	c.log(failure)
	switch {
	case failure == nil:
	case c.answered:
		panic(http.ErrAbortHandler) // so that half an answer does not look whole
	default:
		if failure.Kind == api.Unauthenticated {
			c.w.Header().Set("WWW-Authenticate", `Bearer realm="ramjet"`) // with Basic, browsers would keep and volunteer passwords
		}
		c.w.Header().Del("Content-Disposition")
		_ = c.send(failure.Kind.Status(), api.Failure{Error: failure})
	}
}

// log leaves out the query and the body, which may hold keys, values and arguments.
func (c *call) log(failure *api.Error) {
	level, outcome := slog.LevelDebug, "done"
	if c.route.isAudited() && c.caller != nil {
		level = slog.LevelInfo
	}
	if failure != nil {
		outcome = string(failure.Kind)
		guessed := failure.Kind == api.Unauthenticated && c.r.Header.Get("Authorization") != ""
		if failure.Kind == api.Internal || c.answered {
			level, outcome = slog.LevelWarn, failure.Message
		} else if guessed || failure.Kind == api.Denied && c.caller == nil {
			level = slog.LevelWarn
		}
	}
	c.options.Logger.Log(c.r.Context(), level, "console request", "request", fmt.Sprintf("%.20s %.600s", c.r.Method, c.r.URL.EscapedPath()),
		"caller", c.caller.Name(), "from", c.r.RemoteAddr, "outcome", outcome)
}

var errClosed = api.Unavailable.Errorf("the console has closed")

// kinds classifies errors by the first of these that they wrap.
var kinds = []struct {
	err  error
	kind api.Kind
}{
	{access.ErrUnauthenticated, api.Unauthenticated},
	{access.ErrDenied, api.Denied},
	{ramjet.ErrNotFound, api.NotFound},
	{untyped.ErrNoEntry, api.NotFound},
	{grid.ErrTooLarge, api.TooLarge},
	{hzwire.ErrLongJSON, api.TooLarge},
	{ramjet.ErrNotEmpty, api.Conflict},
	{ramjet.ErrBadBackup, api.BadRequest},
	{store.ErrInvalid, api.BadRequest},
	{ramjet.ErrClosed, api.Unavailable},
	{store.ErrClosed, api.Unavailable},
}

// classify returns nil for nil.
func (c *call) classify(err error) *api.Error {
	if known, ok := errors.AsType[*api.Error](err); ok || err == nil {
		return known
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return c.classify(api.TooLarge.Errorf("the request's body is over the limit of %d bytes", tooLarge.Limit))
	}
	if errors.Is(err, untyped.ErrNeedsKeyType) {
		return &api.Error{Kind: api.BadRequest, Code: api.NeedsKeyType, Message: err.Error()}
	}
	for _, k := range kinds {
		if errors.Is(err, k.err) {
			return &api.Error{Kind: k.kind, Message: err.Error()}
		}
	}
	switch {
	case errors.Is(err, context.Canceled) && c.life.Err() != nil:
		return c.classify(errClosed)
	case errors.Is(err, context.DeadlineExceeded) && c.route.timeout != unlimited:
		return c.classify(api.Unavailable.Errorf("the request was not done within its limit of %v: %v", c.route.timeLimit(), err))
	case shard.MayPass(err), errors.As(err, new(*exec.OutageError)), errors.As(err, new(*grid.LostError)):
		return &api.Error{Kind: api.Unavailable, Message: err.Error()}
	}
	return &api.Error{Kind: cmp.Or(c.route.refusal, api.Internal), Message: err.Error()}
}
