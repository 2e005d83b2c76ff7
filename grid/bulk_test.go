package grid_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/store"
)

// Each shard holds more than one reply takes.
func TestALargeScanReturnsEachEntryOnce(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		const entries = 2000
		m, text := member.Grid().Map[int, string]("m"), strings.Repeat("x", 5000)
		must(t, m.SetAll(t.Context(), numbered(entries, func(int) string { return text })))
		found, keys := ok(m.Query(t.Context(), query.Like("this", "x%"))), map[int]bool{}
		for _, e := range found {
			keys[e.Key] = true
		}
		want(t, []int{len(found), len(keys), len(contents(t, m.All(t.Context())))}, []int{entries, entries, entries})
	})
}

func TestAnEvictionSharesTheAppendOfTheWriteThatCausesIt(t *testing.T) {
	const limit, writes, writers = 2000, 1000, 8
	ctx, memory, cfg := t.Context(), store.NewMemory(), configured("m", grid.MapConfig{MaxEntries: limit})
	cfg.Store = memory
	first := start(t, cfg)
	m := first.Grid().Map[int, int]("m")
	for i := range limit {
		must(t, m.Set(ctx, i, i))
	}
	var appends atomic.Int64
	memory.Inject(func(call store.Call) store.Fault {
		if call.Op == store.OpAppend {
			appends.Add(1)
		}
		return store.NoFault
	})
	for i := range writes {
		must(t, m.Set(ctx, limit+i, i))
		want(t, len(ok(m.GetAll(ctx, limit-1, limit+i))), 2) // which keeps one old key in use
	}
	if n := appends.Load(); n > writes*5/4 {
		t.Errorf("%d writes took %d appends", writes, n)
	}
	want(t, ok(m.Len(ctx)), limit)

	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for i := w; i < writes; i += writers {
				if err := m.Set(ctx, -1-i, i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	before := contents(t, m.All(ctx))
	if len(before) > limit || len(before) < limit-writers {
		t.Errorf("the map has %d entries", len(before))
	}
	first.crash()
	_ = first.Close()
	want(t, contents(t, start(t, cfg).Grid().Map[int, int]("m").All(ctx)), before)
}
