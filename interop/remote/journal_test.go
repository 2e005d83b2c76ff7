//go:build interop

package remote

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func follow[T any](t *testing.T, m *ramjet.Member, name string, from core.Source[T]) (*recorder[T], *ramjet.Job) {
	r := new(recorder[T])
	return r, submit(t, m, ramjet.Define(name, func(p *ramjet.Pipeline, _ string) error {
		p.ReadFrom(from).WriteTo(r.sink())
		return nil
	}), "")
}

func testJournalEvents(t *testing.T, c cluster) {
	inMapAndCache(t, journalled, func(t *testing.T, in collection) {
		m := start(t, c, 1)
		french, moved, promoted := Customer{1, "Ann", "silver", "FR", ""}, Customer{1, "Ann", "silver", "DE", ""}, Customer{1, "Ann", "gold", "DE", ""}
		c.Put(t, in, compact, french)
		oldest, _ := follow(t, m, "oldest", in.events(source.FromOldest))
		current, _ := follow(t, m, "current", in.journal(source.FromCurrent))
		contents, _ := follow(t, m, "contents", in.journal(source.FromContents).Project(toSlim))
		view, _ := follow(t, m, "view", in.events(source.FromOldest).Where(german).Project(toSlim))
		kinds, _ := follow(t, m, "kinds", in.events(source.FromCurrent).Select(func(e event) (grid.EventKind, bool) { return e.Kind, e.Kind != grid.Updated }))
		for _, customer := range []Customer{moved, promoted, french} {
			c.Put(t, in, compact, customer)
		}
		c.Remove(t, in, 1)
		c.Put(t, in, compact, moved)

		want(t, oldest.await(t, 6), []event{
			{Kind: grid.Added, Key: 1, New: french}, {Kind: grid.Updated, Key: 1, Old: french, New: moved},
			{Kind: grid.Updated, Key: 1, Old: moved, New: promoted}, {Kind: grid.Updated, Key: 1, Old: promoted, New: french},
			{Kind: grid.Removed, Key: 1, Old: french}, {Kind: grid.Added, Key: 1, New: moved},
		})
		want(t, current.await(t, 4), mapped([]Customer{moved, promoted, french, moved}, entryOf))
		want(t, contents.await(t, 5), mapped([]Customer{french, moved, promoted, french, moved}, slimOf))
		want(t, view.await(t, 4), []grid.Event[int64, slim]{
			{Kind: grid.Added, Key: 1, New: slimOf(moved)}, {Kind: grid.Updated, Key: 1, Old: slimOf(moved), New: slimOf(promoted)},
			{Kind: grid.Removed, Key: 1, Old: slimOf(promoted)}, {Kind: grid.Added, Key: 1, New: slimOf(moved)},
		})
		want(t, kinds.await(t, 2), []grid.EventKind{grid.Removed, grid.Added})

		// The remote sink's own writes must carry old values too, or a view would miss that an entry has left it.
		to := sink.RemoteMapEvents[int64, Customer](in.name)
		if in.space == aCache {
			to = sink.RemoteCacheEvents[int64, Customer](in.name)
		}
		expect.NoError(t, write(t, m, to.DataConnection("crm"), event{Kind: grid.Updated, Key: 1, New: french}, event{Kind: grid.Removed, Key: 1}))
		want(t, oldest.await(t, 8)[6:], []event{{Kind: grid.Updated, Key: 1, Old: moved, New: french}, {Kind: grid.Removed, Key: 1, Old: french}})
	})
}

func awaitList(t *testing.T, m *ramjet.Member, name string, wanted []entry) {
	t.Helper()
	size := func() int { return ok(m.Grid().List[entry](name).Len(t.Context())) }
	eventually(t, func() bool { return size() >= len(wanted) }, func() any { return size() })
	wantAnyOrder(t, collect(t, m, source.List[entry](name)), wanted)
}

// testJournalIsExactlyOnce has a job on a Ramjet cluster of three fail between snapshots.
func testJournalIsExactlyOnce(t *testing.T, c cluster) {
	inMapAndCache(t, journalled, func(t *testing.T, in collection) {
		var failed sync.Map
		def := ramjet.Define("copy", func(p *ramjet.Pipeline, _ string) error {
			p.ReadFrom(in.journal(source.FromContents)).TryMap(func(e entry) (entry, error) {
				if _, before := failed.LoadOrStore(e.Key, true); !before && e.Key%1000 == 500 {
					return e, errors.New("a failure that passes")
				}
				return e, nil
			}).WriteTo(sink.List[entry]("copy"))
			return nil
		})
		m, all := start(t, c, 3, def), customers(0, 3000)
		c.Put(t, in, compact, all[:1000]...)
		job := submit(t, m, def, "")
		for batch := range slices.Chunk(all[1000:], 250) {
			c.Put(t, in, compact, batch...)
			time.Sleep(100 * time.Millisecond)
		}
		awaitList(t, m, "copy", mapped(all, entryOf))
		if info := ok(job.Info(t.Context())); info.Epoch < 2 {
			t.Errorf("the job never restarted")
		}
	})
}

func testJournalLoss(t *testing.T, c cluster) {
	inMapAndCache(t, forgetful, func(t *testing.T, in collection) {
		m, all := start(t, c, 1), customers(0, 3000)
		_, strict := follow(t, m, "strict", in.journal(source.FromCurrent))
		kept, lenient := follow(t, m, "lenient", in.journal(source.FromCurrent).SkipLost())
		expect.NoError(t, errors.Join(strict.Suspend(t.Context()), lenient.Suspend(t.Context())))
		c.Put(t, in, compact, all...)
		expect.NoError(t, errors.Join(strict.Resume(t.Context()), lenient.Resume(t.Context())))

		err := strict.Wait(t.Context())
		lost, isLost := errors.AsType[*grid.LostError](err)
		if !isLost {
			t.Fatalf("got %v", err)
		}
		expect.Error(t, err, in.name, fmt.Sprint(lost.Events, " events"))
		left := len(all) - int(lost.Events)
		oldest, _ := follow(t, m, "oldest", in.journal(source.FromOldest))
		oldest.await(t, left)
		kept.await(t, left)
		expect.NoError(t, lenient.Suspend(t.Context()))
		if wantAnyOrder(t, kept.All(), oldest.All()); len(kept.All()) != left {
			t.Errorf("%d events were read and %d counted as lost, of %d", len(kept.All()), lost.Events, len(all))
		}
	})
}

// testContentsAreOfOneInstant changes a map while its contents are read. Every event must follow from those before it.
func testContentsAreOfOneInstant(t *testing.T, c cluster) {
	inMapAndCache(t, journalled, func(t *testing.T, in collection) {
		m, all := start(t, c, 1), customers(0, 2000)
		c.Put(t, in, compact, all[:1500]...)
		changed := make(chan struct{})
		events, _ := follow(t, m, "follow", in.events(source.FromContents).Select(func(e event) (event, bool) {
			<-changed
			return e, true
		}))
		for i := range all {
			all[i].Tier = "platinum"
		}
		c.Put(t, in, compact, all[1000:]...)
		c.Remove(t, in, mapped(all[:1000], idOf)...)
		close(changed)

		state := map[int64]Customer{}
		for _, e := range events.await(t, 1500+1000+1000) {
			if old, had := state[e.Key]; had == (e.Kind == grid.Added) || old != e.Old {
				t.Fatalf("%v follows %v", e, old)
			}
			if state[e.Key] = e.New; e.Kind == grid.Removed {
				delete(state, e.Key)
			}
		}
		wantAnyOrder(t, slices.Collect(maps.Values(state)), all[1000:])
	})
}

// testQuietPartitionsLetWindowsClose takes a customer's ID as its time, in seconds.
func testQuietPartitionsLetWindowsClose(t *testing.T, c cluster) {
	in, counts := named(t, aMap, journalled), new(recorder[int64])
	for batch := range slices.Chunk(customers(0, 20_000), 1000) {
		c.Put(t, in, compact, batch...)
	}
	def := ramjet.Define("count", func(p *ramjet.Pipeline, _ string) error {
		p.ReadFrom(in.journal(source.FromOldest)).
			WithTimestamps(func(e entry) time.Time { return time.Unix(e.Key, 0) }, 1000*time.Second, ramjet.IdleAfter(0)).
			Window(window.Tumbling(5000 * time.Second)).Aggregate(aggregate.Count[entry]()).
			Map(func(w window.Result[int64]) int64 { return w.Value }).WriteTo(counts.sink())
		return nil
	})
	job := submit(t, start(t, c, 2, def), def, "")
	c.Put(t, in, compact, customers(30_000, 30_001)...) // to one partition of hundreds
	want(t, counts.await(t, 4), []int64{5000, 5000, 5000, 5000})
	if late := ok(job.Info(t.Context())).Late; late > 0 {
		t.Errorf("%d events were late", late)
	}
}

// testMirror runs the example, and replays what it prints.
func testMirror(t *testing.T, c cluster) {
	in, all, cfg := collection{aMap, "customers"}, customers(0, 2000), c.Config()
	c.Put(t, in, compact, all[:1000]...)
	program := filepath.Join(t.TempDir(), "mirror")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../examples/mirror").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), program, append([]string{cmp.Or(cfg.ClusterName, "dev")}, cfg.Addresses...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "HAZELCAST_USERNAME="+cfg.Username, "HAZELCAST_PASSWORD="+cfg.Password), t.Output()
	lines, mirror := bufio.NewScanner(ok(cmd.StdoutPipe())), map[string]string{}
	expect.NoError(t, cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	converge := func() {
		t.Helper()
		wanted := map[string]string{}
		for _, customer := range filtered(c.Read(t, in), isGerman) {
			wanted[fmt.Sprint(customer.ID)] = customer.Name + " " + customer.Tier
		}
		for !maps.Equal(mirror, wanted) {
			if !lines.Scan() {
				t.Fatalf("the mirror stopped at %d entries, of %d", len(mirror), len(wanted))
			}
			id, value, _ := strings.Cut(lines.Text(), " ")
			if mirror[id] = value; value == "gone" {
				delete(mirror, id)
			}
		}
	}
	converge()
	all[0].Country, all[1].Country, all[10].Tier = "FR", "DE", "platinum"
	c.Put(t, in, compact, all...)
	c.Remove(t, in, mapped(all[500:700], idOf)...)
	converge()
	expect.NoError(t, cmd.Process.Signal(os.Interrupt))
	expect.NoError(t, cmd.Wait())
}
