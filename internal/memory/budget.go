// Package memory estimates what jobs hold, and keeps their sum within a budget.
package memory

import (
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// ErrOverBudget is wrapped by the error of a job that has been failed for the size of its state.
var ErrOverBudget = errors.New("the memory budget is exceeded")

// defaultPercent leaves room for the collector, which lets the heap grow to twice what is live.
const defaultPercent = 40

// A Budget bounds the state of all the jobs that share it. It is safe for concurrent use.
type Budget struct {
	limit int64

	mu       sync.Mutex
	accounts map[*Account]struct{} // those that hold anything
}

// Default is shared by all the process's jobs that have been given no other.
var Default = &Budget{}

// NewBudget returns a budget of so many bytes: [Default] for 0, and one without a limit for fewer.
func NewBudget(bytes int64) *Budget {
	switch {
	case bytes == 0:
		return Default
	case bytes < 0:
		bytes = math.MaxInt64
	}
	return &Budget{limit: bytes}
}

// Limit returns the budget's bytes. By default they are a share of the least of GOMEMLIMIT, the cgroup's limit and the machine's memory.
func (b *Budget) Limit() int64 {
	if b.limit != 0 {
		return b.limit
	}
	return min(debug.SetMemoryLimit(-1), systemLimit()) / 100 * defaultPercent
}

var systemLimit = sync.OnceValue(func() int64 {
	least := uint64(math.MaxInt64)
	for _, limit := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := limit(); err == nil && bytes > 0 {
			least = min(least, bytes)
		}
	}
	return int64(least) //nolint:gosec // it is at most MaxInt64
})

// Heap returns the bytes of the process's objects, with those that are yet to be collected. No state is larger.
func Heap() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64()) //nolint:gosec // no heap is that large
}

// An Account is one job's use of a budget. Its zero value, with Budget set, holds nothing.
type Account struct {
	Budget *Budget

	stages map[string]int64
	total  int64
	closed bool
}

// Add changes what a stage holds.
func (a *Account) Add(stage string, bytes int64) {
	if bytes == 0 {
		return
	}
	b := a.Budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.closed {
		return
	}
	if a.stages == nil {
		a.stages = map[string]int64{}
	}
	if b.accounts == nil {
		b.accounts = map[*Account]struct{}{}
	}
	a.stages[stage] += bytes
	if a.total += bytes; a.total == 0 {
		delete(b.accounts, a)
	} else {
		b.accounts[a] = struct{}{}
	}
}

// Overdrawn reports whether the budget is exceeded, and no other account holds more.
func (a *Account) Overdrawn() bool {
	a.Budget.mu.Lock()
	defer a.Budget.mu.Unlock()
	_, overdrawn := a.standing()
	return overdrawn
}

func (a *Account) standing() (all int64, overdrawn bool) {
	var most int64
	for other := range a.Budget.accounts {
		all, most = all+other.total, max(most, other.total)
	}
	return all, !a.closed && a.total == most && all > a.Budget.Limit()
}

// CloseIfOverdrawn returns the largest stage and the error with which the job must fail, if it must.
// What it holds then no longer counts, so that no other job fails while it lets go.
func (a *Account) CloseIfOverdrawn() (largest string, err error) {
	a.Budget.mu.Lock()
	defer a.Budget.mu.Unlock()
	all, overdrawn := a.standing()
	if !overdrawn {
		return "", nil
	}
	a.closed = true
	delete(a.Budget.accounts, a)
	for stage, bytes := range a.stages {
		if bytes > a.stages[largest] {
			largest = stage
		}
	}
	return largest, fmt.Errorf("%w: this stage holds about %s, its job %s and all jobs %s, and the budget is %s; "+
		"keep less state, or raise the budget with Config.MemoryBudget or the option MemoryBudget "+
		"(by default it is %d%% of the least of GOMEMLIMIT, the container's limit and the machine's memory)",
		ErrOverBudget, mebibytes(a.stages[largest]), mebibytes(a.total), mebibytes(all), mebibytes(a.Budget.Limit()), defaultPercent)
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
