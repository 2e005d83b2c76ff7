package sink_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
)

// intoDatabase returns a cluster whose sink has the member's parallelism.
func intoDatabase(t *testing.T, parallelism int) (*cluster, *database) {
	db := newDatabase()
	return newCluster(t, parallelism, func(c *cluster, numbers ramjet.Stage[int]) {
		numbers.Rebalance().WriteTo(db.sink().LocalParallelism(c.parallelism))
	}), db
}

func (db *database) wantAllOnce(t *testing.T) {
	t.Helper()
	expect.Items(t, sorted(db.rows), expect.UpTo(total)...)
	db.wantSettled(t)
}

func TestASinkFailsTwiceThenWorks(t *testing.T) {
	for _, method := range []string{"AbortStale", "Begin", "Write", "Prepare", "Commit"} {
		t.Run(method, func(t *testing.T) {
			c, db := intoDatabase(t, 3)
			db.faults[method] = []int{2, 3}
			c.submit(ramjet.JobConfig{SnapshotInterval: time.Millisecond})
			for step, parallelism := range []int{1, 4, 2} {
				n := 300 * (step + 1)
				c.released.Store(int64(n))
				await(t, func() bool { return len(db.visible()) >= n })
				c.stopMember()
				c.startMember(parallelism)
			}
			c.finish()
			db.wantAllOnce(t)
			if db.calls[method] <= 3 {
				t.Errorf("%s was called only %d times", method, db.calls[method])
			}
		})
	}
}

func TestTransactionsPileUpAndAreCommittedInOrder(t *testing.T) {
	c, db := intoDatabase(t, 1)
	c.submit(noRetry)
	for _, n := range []int{100, 200} {
		c.release(n)
		c.failSnapshot()
	}
	expect.Items(t, db.visible())
	c.release(300)
	c.snapshot()
	expect.Items(t, db.visible(), expect.UpTo(300)...)
	c.finish()
	db.wantAllOnce(t)
}

func TestRestoredTransactionsAreCommittedWhateverTheParallelism(t *testing.T) {
	for _, parallelism := range [][2]int{{4, 1}, {1, 4}, {3, 2}} {
		c, db := intoDatabase(t, parallelism[0])
		c.submit(noRetry)
		c.release(200)
		c.failSnapshot()
		c.release(400)
		c.crashInSnapshot()
		expect.Items(t, db.visible())
		c.startMember(parallelism[1])
		await(t, func() bool { return len(db.visible()) == 400 })
		c.finish()
		db.wantAllOnce(t)
	}
}

func TestCancelKeepsOnlyWhatASnapshotHeld(t *testing.T) {
	c, db := intoDatabase(t, 2)
	c.submit(noRetry)
	c.release(100)
	c.snapshot()
	c.release(200)
	c.failSnapshot()
	expect.NoError(t, c.job.Cancel(t.Context()))
	expect.Items(t, sorted(db.rows), expect.UpTo(100)...)
	db.wantSettled(t)
}

func TestWeakerGuaranteesCommitWithoutASnapshot(t *testing.T) {
	for _, guarantee := range []core.Guarantee{core.AtLeastOnce, core.NoGuarantee} {
		c, db := intoDatabase(t, 2)
		c.submit(ramjet.JobConfig{Guarantee: guarantee})
		c.release(100)
		await(t, func() bool { return len(db.visible()) == 100 })
		c.finish()
		db.wantAllOnce(t)
	}
}

// A spy keeps what AbortStale was given.
type spy struct {
	*connection
	stale *[]func(string) bool
}

func (s spy) AbortStale(ctx context.Context, prefix string, stale func(string) bool) error {
	*s.stale = append(*s.stale, stale)
	return s.connection.AbortStale(ctx, prefix, stale)
}

func TestOnlyEarlierExecutionsOfTheSameJobAreStale(t *testing.T) {
	db := newDatabase()
	var stale []func(string) bool
	c := newCluster(t, 1, func(_ *cluster, numbers ramjet.Stage[int]) {
		numbers.WriteTo(sink.Transactional("db", func(ctx core.Context) (spy, error) {
			conn, err := db.connect(ctx)
			return spy{conn, &stale}, err
		}))
	})
	c.submit(noRetry)
	for _, n := range []int{100, 200} {
		c.release(n)
		expect.NoError(t, c.job.Restart(t.Context()))
	}
	c.finish()
	c.submit(noRetry) // another job of the same name
	c.finish()

	const executions = 4
	if len(stale) != executions || len(db.begun) != executions {
		t.Fatalf("%d calls of AbortStale and %d transactions, want %d of each", len(stale), len(db.begun), executions)
	}
	for judge, isStale := range stale {
		for maker, id := range db.begun {
			if want := maker < judge && judge < 3; isStale(id) != want {
				t.Errorf("execution %d finds %s stale: %t, want %t", judge, id, !want, want)
			}
		}
	}
}

func TestIDsAreSafeWhateverTheNames(t *testing.T) {
	stages := []string{"a", "A", "a_b", "a-b", "a b", "a--b", "../../etc", "'; drop table x; --", `c:\"%`, "nul\x00\n", "日本", "中国",
		strings.Repeat("long", 500), strings.Repeat("long", 500) + "er"}
	safe := regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,198}$`)
	for _, job := range stages {
		db := newDatabase()
		c := newCluster(t, 1, func(_ *cluster, numbers ramjet.Stage[int]) {
			for _, stage := range stages {
				numbers.WriteTo(sink.Transactional(stage, db.connect))
			}
		})
		c.submit(ramjet.JobConfig{Name: job[:min(len(job), 100)]})
		c.finish()
		for _, id := range db.begun {
			owners := slices.DeleteFunc(slices.Clone(db.prefixes), func(prefix string) bool { return !strings.HasPrefix(id, prefix) })
			if !safe.MatchString(id) || len(owners) != 1 {
				t.Errorf("the id %q has the prefixes %q", id, owners)
			}
		}
		if len(db.begun) != len(stages) {
			t.Errorf("%d transactions, want %d", len(db.begun), len(stages))
		}
	}
}

// An unsavable names its transactions by a type that cannot be saved.
type unsavable struct{ *connection }

func (unsavable) Prepare(context.Context) (chan int, error) { return nil, nil }
func (unsavable) Commit(context.Context, chan int) error    { return nil }

func TestATransactionNameThatCannotBeSavedIsRefusedBeforeAnyInput(t *testing.T) {
	db := newDatabase()
	c := newCluster(t, 1, func(_ *cluster, numbers ramjet.Stage[int]) {
		numbers.WriteTo(sink.Transactional("db", func(ctx core.Context) (unsavable, error) {
			conn, err := db.connect(ctx)
			return unsavable{conn}, err
		}))
	})
	c.released.Store(total)
	_, err := c.member.Submit(t.Context(), c.def, struct{}{}, noRetry)
	if _, refused := errors.AsType[*core.MismatchError](err); !refused || c.read.Load() != 0 {
		t.Errorf("got %v after %d items, want a MismatchError before any", err, c.read.Load())
	}
	db.wantSettled(t)
}
