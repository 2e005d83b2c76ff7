package control_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// The fixture holds this job and these types, so they must not change.

type deposit struct{ Account, Amount int }

const accounts = 7

func nthDeposit(n int) deposit { return deposit{n % accounts, n} }

// bank follows the deposits' journal. It has keyed state, both transactional sinks of the grid, and a plain one.
var bank = ramjet.Define("bank", func(p *ramjet.Pipeline, _ struct{}) error {
	type entry = grid.Entry[int, deposit]
	account := func(e entry) int { return e.Value.Account }
	deposits := p.ReadFrom(source.MapJournal[int, deposit]("deposits", source.FromOldest))
	deposits.WriteTo(sink.Map[int, deposit]("mirror"))
	deposits.WriteTo(sink.MapUpdating("balances", account, func(e entry, sum int, _ bool) (int, bool) { return sum + e.Value.Amount, true }))
	deposits.GroupBy(account).RollingAggregate(aggregate.Count[entry]()).
		Map(func(e grid.Entry[int, int64]) string { return fmt.Sprint(e.Key, e.Value) }).WriteTo(sink.List[string]("receipts"))
	return nil
})

func makeDeposits(t *testing.T, m *ramjet.Member, from, to int) {
	t.Helper()
	for n := from; n < to; n++ {
		check(t, m.Grid().Map[int, deposit]("deposits").Set(t.Context(), n, nthDeposit(n)))
	}
}

// keepDepositing makes one deposit after another, and counts those that are done.
func keepDepositing(t *testing.T, m *ramjet.Member) (made *atomic.Int64, stop func()) {
	made = new(atomic.Int64)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for n := 0; ctx.Err() == nil; n++ {
			if err := m.Grid().Map[int, deposit]("deposits").Set(context.WithoutCancel(ctx), n, nthDeposit(n)); err != nil { // none is left in doubt
				t.Error(err)
			}
			if made.Add(1); n%20 == 0 {
				time.Sleep(time.Millisecond) // or an in-memory grid would make the test long
			}
		}
	}()
	stop = func() { cancel(); <-stopped }
	t.Cleanup(stop)
	return made, stop
}

// audit checks that the deposits are the first so many with no gap, makes some more, and checks that each has had its effects once.
func audit(t *testing.T, m *ramjet.Member) (found int) {
	t.Helper()
	found = len(mapOf[int, deposit](t, m, "deposits"))
	total := found + 2*accounts
	makeDeposits(t, m, found, total)
	deposits, balances, receipts := map[int]deposit{}, map[int]int{}, []string{}
	for n := range total {
		deposits[n] = nthDeposit(n)
		balances[n%accounts] += n
		receipts = append(receipts, fmt.Sprint(n%accounts, n/accounts+1))
	}
	if got := mapOf[int, deposit](t, m, "deposits"); !maps.Equal(got, deposits) {
		t.Fatalf("the %d deposits that were there have a gap", found)
	}
	job := jobOf(t, m, "bank")
	eventually(t, "the receipts", func() bool {
		if info := infoOf(t, job); info.Status != ramjet.StatusRunning {
			t.Fatalf("the job is %s: %v", info.Status, info.Cause)
		}
		n, err := m.Grid().List[string]("receipts").Len(t.Context())
		return err == nil && n >= total
	})
	check(t, job.Snapshot(bounded(t)))
	if got := listOf[string](t, m, "receipts"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(receipts))) {
		t.Errorf("the %d receipts are not those of %d deposits", len(got), total)
	}
	if got := mapOf[int, int](t, m, "balances"); !maps.Equal(got, balances) {
		t.Errorf("the balances are %v, want %v", got, balances)
	}
	if got := mapOf[int, deposit](t, m, "mirror"); !maps.Equal(got, deposits) {
		t.Errorf("the mirror has %d entries, want the %d deposits", len(got), total)
	}
	return found
}
