//go:build interop

package console_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/console"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

// A site is a member whose console is mounted under a prefix.
type site struct {
	t      *testing.T
	member *ramjet.Member
	url    string
	// down has the server hang up on every request.
	down atomic.Bool
}

func serve(t *testing.T, cfg ramjet.Config) *site {
	cfg.Name, cfg.Logger = "alpha", slog.New(slog.DiscardHandler)
	member, err := ramjet.Start(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	s := &site{t: t, member: member}
	handler := console.New(member, console.Options{Logger: cfg.Logger})
	const prefix = "/ops/ramjet"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		http.StripPrefix(prefix, handler).ServeHTTP(w, r)
	}))
	s.url = server.URL + prefix + "/"
	t.Cleanup(func() {
		server.Close()
		handler.Close()
		if err := member.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *site) submit(cfg ramjet.JobConfig, build func(*ramjet.Pipeline)) *ramjet.Job {
	s.t.Helper()
	definition := ramjet.Define(cfg.Name, func(p *ramjet.Pipeline, _ struct{}) error {
		build(p)
		return nil
	})
	job, err := s.member.Submit(s.t.Context(), definition, struct{}{}, cfg)
	if err != nil {
		s.t.Fatal(err)
	}
	return job
}

// A schedule says whether a partition has an item for a moment, and what it is.
type schedule[T any] func(partition string, at time.Time) (T, bool)

// ticking is a source that follows the clock, and asks each partition for an item once in each period.
func ticking[T any](name string, period time.Duration, partitions []string, item schedule[T]) core.Source[T] {
	list := func(context.Context, struct{}) (map[string]time.Time, error) {
		starts := map[string]time.Time{}
		for _, partition := range partitions {
			starts[partition] = time.Now()
		}
		return starts, nil
	}
	fill := func(_ context.Context, _ struct{}, partition string, next *time.Time, buf *source.TimestampedBuffer[T]) error {
		for now := time.Now(); next.Before(now) && buf.Len() < 1000; *next = next.Add(period) {
			if value, ok := item(partition, *next); ok {
				buf.Add(value, *next)
			}
		}
		return nil
	}
	return source.TimestampedStream(name, func(core.Context) (struct{}, error) { return struct{}{}, nil }).Partitions(list, fill)
}

// repeating has the same item every few milliseconds.
func repeating[T any](name string, item T) core.Source[T] {
	return ticking(name, 5*time.Millisecond, []string{"only"}, func(string, time.Time) (T, bool) { return item, true })
}
