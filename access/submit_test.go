package access_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
)

func start(t *testing.T, cfg ramjet.Config) *ramjet.Member {
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	m := ok(ramjet.Start(t.Context(), cfg))
	t.Cleanup(func() { _ = m.Close() })
	return m
}

type build = func(*ramjet.Pipeline)

func from[T any](s core.Source[T]) build {
	return func(p *ramjet.Pipeline) { p.ReadFrom(s).WriteTo(sink.Discard[T]()) }
}

func to[T any](s core.Sink[T]) build {
	return func(p *ramjet.Pipeline) { p.ReadFrom(source.Items[T]()).WriteTo(s) }
}

func through(stage func(ramjet.Stage[int]) ramjet.Stage[int]) build {
	return func(p *ramjet.Pipeline) {
		stage(p.ReadFrom(source.Items(1))).Filter(func(int) bool { return true }).WriteTo(sink.Discard[int]())
	}
}

func using[S any](f service.Factory[S], opts ...service.CallOption) build {
	return through(func(s ramjet.Stage[int]) ramjet.Stage[int] {
		return s.MapUsingService(f, func(_ context.Context, _ S, n int) (int, error) { return n, nil }, opts...)
	})
}

func define(name string, b build) *ramjet.JobDefinition[int] {
	return ramjet.Define(name, func(p *ramjet.Pipeline, _ int) error { b(p); return nil })
}

// wantNeeded submits a job without each of some permissions in turn, and then with just them.
func wantNeeded(t *testing.T, m *ramjet.Member, def *ramjet.JobDefinition[int], cfg ramjet.JobConfig, needed ...string) {
	t.Helper()
	for i, missing := range needed {
		ctx := access.WithCaller(t.Context(), callerWith(slices.Delete(slices.Clone(needed), i, i+1)...))
		if _, err := m.Submit(ctx, def, 0, cfg); !errors.Is(err, access.ErrDenied) || !strings.Contains(err.Error(), missing) {
			t.Fatalf("without %s: got %v", missing, err)
		}
		if _, err := m.Job(t.Context(), cfg.Name); !errors.Is(err, ramjet.ErrNotFound) {
			t.Fatalf("without %s, looking for the job gives %v", missing, err)
		}
	}
	if _, err := m.Submit(access.WithCaller(t.Context(), callerWith(needed...)), def, 0, cfg); errors.Is(err, access.ErrDenied) {
		t.Fatal(err)
	}
}

func TestASubmitterNeedsWhatTheStagesDo(t *testing.T) {
	type (
		row   struct{ ID int64 }
		entry = grid.Entry[int, int]
	)
	create := func(core.Context) (int, error) { return 0, nil }
	own := source.Stream("in", create).FillBuffer(func(context.Context, int, *source.Buffer[int]) error { return nil }).Permission("own")
	this, oldest := query.Attribute[int]("this"), source.FromOldest
	for needed, builds := range map[string][]build{
		"map:x:read": {
			from(source.Map[int, int]("x")), from(source.Map[int, int]("x").Project(this)), from(source.MapJournal[int, int]("x", oldest)),
			from(source.Map[int, int]("x").Select(func(entry) (int, bool) { return 0, true })),
			from(source.MapJournalEvents[int, int]("x", source.FromContents)),
			through(func(s ramjet.Stage[int]) ramjet.Stage[int] {
				return s.MapUsingMap("x", func(n int) int { return n }, func(n, _ int, _ bool) int { return n })
			}),
		},
		"cache:x:read":  {from(source.Cache[int, int]("x")), from(source.CacheJournalEvents[int, int]("x", oldest))},
		"list:x:read":   {from(source.List[int]("x"))},
		"map:x:write":   {to(sink.Map[int, int]("x")), to(sink.MapEvents[int, int]("x"))},
		"cache:x:write": {to(sink.Cache[int, int]("x"))},
		"list:x:write":  {to(sink.List[int]("x"))},
		"map:x:read map:x:write": {
			to(sink.MapMerging[int]("x", func(a, b int) (int, bool) { return a + b, true })),
			using(service.Map[int, int]("x")), using(service.Map[int, int]("x"), service.Concurrency(2)),
		},
		"replicated-map:x:read replicated-map:x:write": {using(service.ReplicatedMap[int, int]("x").Destroy(nil))},
		// The member has no such connection, so these reach nothing.
		"connection:c": {
			from(source.RemoteMap[int, int]("x").DataConnection("c")), from(source.RemoteMap[int, int]("x").DataConnection("c").Project(this)),
			from(source.RemoteCache[int, int]("x").DataConnection("c")), from(source.RemoteList[int]("x").DataConnection("c")),
			from(source.RemoteMapJournalEvents[int, int]("x", oldest).DataConnection("c")),
			to(sink.RemoteMap[int, int]("x").DataConnection("c")), to(sink.RemoteList[int]("x").DataConnection("c")),
			from(kafka.ReadValues("c", kafka.String(), "t")), to(kafka.WriteValues("c", kafka.String(), "t")),
			from(sqldb.Query[row]("c", "SELECT 1")), from(sqldb.Query[row]("c", "SELECT 1").SplitBy("id")),
			to(sqldb.Insert[row]("c", "t")), to(sqldb.Upsert[row]("c", "t", "id")),
		},
		"own": {
			from(own), using(service.Shared(create).Permission("own")),
			to(sink.New("out", create).Receive(func(context.Context, int, int) error { return nil }).Permission("own")),
			to(sink.Transactional[int, int]("out", func(core.Context) (sink.Tx[int, int], error) { return nil, errors.ErrUnsupported }).Permission("own")),
		},
		"own map:x:read": {from(own.Permission("map:x:read"))},
		"own list:x:write": {func(p *ramjet.Pipeline) {
			p.ReadFrom(own).TryMap(func(n int) (int, error) { return n, nil }).
				DeadLetters(sink.New("dead", create).Receive(func(context.Context, int, core.DeadLetter) error { return nil }).Permission("list:x:write")).
				WriteTo(sink.Discard[int]())
		}},
	} {
		for _, b := range builds {
			t.Run(needed, func(t *testing.T) {
				cfg := ramjet.JobConfig{Name: "j", Retries: -1}
				wantNeeded(t, start(t, ramjet.Config{}), define("j", b), cfg, append(strings.Fields(needed), "job:j:submit")...)
			})
		}
	}
}

func TestASubmitterNeedsTheNameTheDefinitionAndTheSnapshot(t *testing.T) {
	m := start(t, ramjet.Config{Principals: []access.Principal{{Name: "ann", Token: "t"}}})
	def := define("d", from(source.Channel(make(chan int))))
	if err := ok(m.Submit(t.Context(), def, 0, ramjet.JobConfig{})).ExportSnapshot(t.Context(), "v1"); err != nil {
		t.Fatal(err)
	}
	wantNeeded(t, m, def, ramjet.JobConfig{Name: "j", FromSnapshot: "v1"}, "job:j:submit", "job:d:submit", "snapshot:v1:read")
	ok(m.Job(t.Context(), "j"))

	ann := access.WithCaller(t.Context(), ok(m.Guard().Authenticate(access.Credentials{Token: "t"})))
	unbuilt := define("d", func(*ramjet.Pipeline) { t.Error("the definition has run") })
	if _, err := m.Submit(ann, unbuilt, 0, ramjet.JobConfig{}); !errors.Is(err, access.ErrDenied) {
		t.Errorf("submitting a live job again gives %v", err)
	}
}

func TestStartRefusesAMistakeInThePrincipals(t *testing.T) {
	_, err := ramjet.Start(t.Context(), ramjet.Config{Principals: []access.Principal{{Name: "ann", Token: "t", Permissions: []string{"maps:a:read"}}}})
	if want := `Config.Principals: the principal "ann": the permission "maps:a:read" seems misspelt`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestPrincipalsNeedAGuardedStore(t *testing.T) {
	_, err := ramjet.Start(t.Context(), ramjet.Config{
		Principals: []access.Principal{{Name: "ann", Token: "t"}}, Store: jetstream.Embedded{Peers: []string{freeport.Address()}},
	})
	if want := "needs a secret or TLS"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}
