package console

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failure[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, kind api.Kind, part string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %#v, want %q with %q", err, kind, part)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

type tickArgs struct {
	Every time.Duration
	// StuckAt is the number of items after which partition "b" has no more, unless it is 0.
	StuckAt int64
	Stage   string
	Key     access.Secret
}

// ticks has two partitions, each with an item at every interval from its start.
var ticks = ramjet.Define("ticks", func(p *ramjet.Pipeline, args tickArgs) error {
	began, every, seen := time.Now(), max(args.Every, 20*time.Millisecond), p.Counter("seen")
	clock := source.TimestampedStream("clock", func(core.Context) (int, error) { return 0, nil }).
		Partitions(func(context.Context, int) (map[string]int64, error) {
			return map[string]int64{"a": 0, "b": 0}, nil
		}, func(_ context.Context, _ int, partition string, next *int64, buf *source.TimestampedBuffer[int]) error {
			stuck := partition == "b" && args.StuckAt > 0 && *next >= args.StuckAt
			if due := began.Add(time.Duration(*next) * every); !due.After(time.Now()) && !stuck {
				buf.Add(7, due)
				*next++
			}
			return nil
		})
	p.ReadFrom(clock).WithNativeTimestamps(0).Map(func(n int) int { seen.Add(1); return n }).Named("see" + args.Stage).
		Window(window.Tumbling(every)).Aggregate(aggregate.Count[int]()).WriteTo(sink.Discard[window.Result[int64]]())
	return nil
}).Help("Counts the ticks of a clock.")

// numbers ends by itself, and fails at a negative one.
var numbers = ramjet.Define("numbers", func(p *ramjet.Pipeline, args struct{ Items []int }) error {
	seen := p.Counter("seen")
	p.ReadFrom(source.Items(args.Items...)).TryMap(func(n int) (int, error) {
		if seen.Add(1); n < 0 {
			return 0, errors.New("it is negative")
		}
		return n, nil
	}).Named("check").WriteTo(sink.List[int]("numbers"))
	return nil
})

func startMember(t testing.TB, cfg ramjet.Config) *ramjet.Member {
	cfg.Jobs, cfg.Logger = append(cfg.Jobs, ticks, numbers), slog.New(slog.DiscardHandler)
	patient := &rig.Rig{Timing: cluster.Timing{Lease: time.Minute}} // so that a slow machine does not change the coordinator
	m := ok(ramjet.Start(rig.With(t.Context(), patient), cfg))
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// These secrets are long enough to work however many wrong ones a test has given.
const root, nobody, password = "the token of root", "the token of nobody", "hunter2-hunter2-hunter2"

// A site is a member with its console on loopback, under a prefix. Its client has the token root.
type site struct {
	*api.Client
	member  *ramjet.Member
	handler *Handler
	log     *lockedBuffer
}

func newSite(t *testing.T, cfg ramjet.Config) site {
	s := site{member: startMember(t, cfg), log: new(lockedBuffer)}
	s.handler = New(s.member, Options{
		Logger: slog.New(slog.NewTextHandler(s.log, &slog.HandlerOptions{Level: slog.LevelDebug})), MaxRestoreBytes: 1 << 20,
	})
	server := httptest.NewServer(http.StripPrefix("/ops", s.handler))
	t.Cleanup(server.Close)
	t.Cleanup(s.handler.Close)
	s.Client = &api.Client{URL: server.URL + "/ops", Token: root}
	return s
}

func (s site) as(token string) *api.Client { return &api.Client{URL: s.URL, Token: token} }

// raw makes a request with headers, which are names and values in turn.
func (s site) raw(method, path, body string, headers ...string) (*http.Response, string) {
	r := ok(http.NewRequest(method, s.URL+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	answer := ok(http.DefaultClient.Do(r))
	defer func() { _ = answer.Body.Close() }()
	return answer, string(ok(io.ReadAll(answer.Body)))
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
