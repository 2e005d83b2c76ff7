// Package console serves a member over HTTP: a web page, a JSON API, Prometheus metrics, health and readiness.
//
// The member's principals say who may do what. With none, only this machine is served, and no other web page can make
// a browser use the console. With some, a request from beyond loopback must come over TLS. See docs/console.md.
package console

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
)

// Options configure a console. The zero value is ready to use.
type Options struct {
	// Logger gets a line for each change that is asked for, with the caller's name, and for each refusal of credentials.
	Logger *slog.Logger
	// MaxRestoreBytes is the largest backup that can be restored. The default is 64 GiB.
	MaxRestoreBytes int64
}

// A Handler is a member's console. To mount it under a prefix, use [http.StripPrefix].
type Handler struct {
	member  *ramjet.Member
	options Options
	mux     *http.ServeMux

	page, prometheus http.Handler
	history          *history
	probes           singleflight.Group

	life    context.Context
	stop    context.CancelFunc
	sampler sync.WaitGroup
}

// New returns a member's console, which begins to record the history of its jobs and must be closed.
func New(m *ramjet.Member, options Options) *Handler {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	options.MaxRestoreBytes = cmp.Or(options.MaxRestoreBytes, 64<<30)
	h := &Handler{member: m, options: options, mux: http.NewServeMux(), page: page(), history: newHistory(m)}
	h.life, h.stop = context.WithCancel(context.Background())
	h.prometheus = newPrometheus(h)
	for _, r := range routes() {
		h.mux.Handle(r.pattern, h.guarded(r))
	}
	h.sampler.Go(func() { h.history.record(h.life) })
	return h
}

// Close stops the recording and ends the requests that wait or stream, so call it before [http.Server.Shutdown].
// Later requests are refused. It does not close the member.
func (h *Handler) Close() {
	h.stop()
	h.sampler.Wait()
}

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if r.URL.Path == "" { // the prefix itself, where the page's relative links would go astray
		prefix, _, _ := strings.Cut(r.RequestURI, "?")
		header.Set("Location", "./"+path.Base(prefix)+"/")
		w.WriteHeader(http.StatusFound)
		return
	}
	h.mux.ServeHTTP(w, r)
}

func (c *call) servePage() error {
	if c.r.Method != http.MethodGet && c.r.Method != http.MethodHead {
		return c.noRoute()
	}
	c.page.ServeHTTP(c.w, c.r)
	return nil
}

func (c *call) noRoute() error {
	return api.NotFound.Errorf("the console has no route %s %.200q", c.r.Method, c.r.URL.EscapedPath())
}
