package grid_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/history"
	"github.com/ramjet/ramjet/store"
)

// exercise has some clients use a map until disturb returns, and checks what they saw.
func exercise(t *testing.T, grids func(*rand.Rand) *grid.Grid, disturb func(calls func() int)) {
	var h history.History
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for client := range 6 {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for ctx.Err() == nil {
				call := history.RandomCall(random)
				err := h.Record(call, func() (history.Answer, error) { return call.Make(t.Context(), grids(random).Map[int, int64]("m")) })
				if err != nil && !errors.Is(err, grid.ErrClosed) && !errors.Is(err, grid.ErrUnknown) {
					t.Error(err)
				}
			}
		})
	}
	disturb(h.Len)
	stop()
	clients.Wait()
	must(t, h.Check())
	t.Logf("%d calls, %d of unknown outcome", h.Len(), h.Unknown())
}

func awaitCalls(t *testing.T, calls func() int, more int) {
	more += calls()
	eventually(t, "the clients went on", func() bool { return calls() >= more })
}

func TestHistoriesAreLinearizable(t *testing.T) {
	t.Run("volatile", func(t *testing.T) {
		g := newGrid(t)
		exercise(t, func(*rand.Rand) *grid.Grid { return g }, func(calls func() int) { awaitCalls(t, calls, 20_000) })
	})
	t.Run("under store faults", func(t *testing.T) {
		memory := store.NewMemory()
		g := start(t, ramjet.Config{Store: memory}).Grid()
		memory.Inject(faults(1, 50))
		exercise(t, func(*rand.Rand) *grid.Grid { return g }, func(calls func() int) { awaitCalls(t, calls, 5000) })
	})
	t.Run("while members come and go", func(t *testing.T) {
		memory := store.NewMemory()
		cfg := ramjet.Config{Store: memory.Shared()}
		var members [3]atomic.Pointer[member]
		for i := range members {
			members[i].Store(new(start(t, cfg)))
		}
		memory.Inject(faults(2, 200))
		defer memory.Inject(nil)
		exercise(t, func(random *rand.Rand) *grid.Grid {
			time.Sleep(100 * time.Microsecond)
			return members[random.IntN(len(members))].Load().Grid()
		}, func(calls func() int) {
			for turn := range 6 {
				memory.Inject(nil) // a start is not retried
				old := members[turn%len(members)].Swap(new(start(t, cfg)))
				memory.Inject(faults(uint64(turn), 200))
				if awaitCalls(t, calls, 500); turn%2 == 0 {
					old.crash()
				} else {
					must(t, old.Close())
				}
				awaitCalls(t, calls, 1000)
			}
		})
	})
}
