package ramjet_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/ramjettest"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type logCell = ramjet.Cell[bool, int, string]

func oneKey(int64) bool { return true }

func logItem(c *logCell, at int64) {
	c.State++
	c.Emit(fmt.Sprintf("item %d #%d", at, c.State))
}

func logTimer(c *logCell) { c.Emit(fmt.Sprintf("timer %d %v", c.Time().UnixMilli(), c.Draining())) }

func TestItemsAndTimersComeInEventTimeOrder(t *testing.T) {
	d := ramjettest.New(t)
	times, send := d.Input(time.UnixMilli)
	take := d.Output(times.GroupBy(oneKey).Process(func(c *logCell, at int64) {
		logItem(c, at)
		c.SetTimer(time.UnixMilli(at + 10))
	}, logTimer))
	send(20, 10, 45)
	wantEqual(t, take(), nil)
	d.AdvanceTo(time.UnixMilli(20))
	wantEqual(t, take(), []string{"item 10 #1", "item 20 #2"})
	d.Restart()
	send(20, 19) // at the watermark, and late
	wantEqual(t, take(), []string{"item 20 #3"})
	d.AdvanceTo(time.UnixMilli(21))
	wantEqual(t, take(), []string{"timer 20 false"})
	d.Finish()
	wantEqual(t, take(), []string{"timer 30 false", "item 45 #4", "timer 55 true"})
}

func TestArrivalOrderDoesNotWait(t *testing.T) {
	d := ramjettest.New(t)
	times, send := d.Input(time.UnixMilli)
	take := d.Output(times.GroupBy(oneKey).Process(logItem, nil, ramjet.ArrivalOrder(), ramjet.TTL(10*ms)))
	send(100, 90)
	d.AdvanceTo(time.UnixMilli(110))
	send(5)
	wantEqual(t, take(), []string{"item 100 #1", "item 90 #2", "item 5 #3"})
	d.AdvanceTo(time.UnixMilli(111))
	send(111)
	wantEqual(t, take(), []string{"item 111 #1"})
}

func TestPeriodicTimerLetsTheJobEnd(t *testing.T) {
	again := func(c *logCell) { c.SetTimer(c.Time().Add(10 * ms)) }
	fired := newPipeline().ReadFrom(source.Items[int64](25, 0)).WithTimestamps(time.UnixMilli, 0).GroupBy(oneKey).
		Process(func(c *logCell, at int64) {
			if at == 0 {
				again(c)
			}
		}, func(c *logCell) { logTimer(c); again(c) })
	wantEqual(t, collect(t, fired), []string{"timer 10 false", "timer 20 false", "timer 30 true"})
}

func TestStateWithoutKeys(t *testing.T) {
	numbers := newPipeline().ReadFrom(source.Items(1, 2, 3)).Map(identity)
	totals := numbers.RollingAggregate(aggregate.Sum(identity[int])).MapStateful(func(product *int, n int) int {
		*product = max(*product, 1) * n
		return *product
	})
	wantEqual(t, collect(t, totals), []int{1, 3, 18})
}

func TestMistakesOfStatefulStages(t *testing.T) {
	keyed := func() ramjet.KeyedStage[bool, int64] {
		return newPipeline().ReadFrom(streamOf[int64]()).GroupBy(oneKey)
	}
	self := func(how join.Kind) ramjet.Stage[string] {
		s := keyed()
		return s.Join(s, how, func(bool, join.Side[int64], join.Side[int64]) string { return "" })
	}
	for _, c := range []struct {
		stage   ramjet.Stage[string]
		message string
	}{
		{keyed().Process(logItem, logTimer), "needs timestamps"},
		{keyed().Process(logItem, nil, ramjet.TTL(0)), "at least a millisecond"},
		{self(join.Inner()), "add Within"},
		{self(join.Left().Within(0, ms)), "needs timestamps"},
		{self(join.Full().Within(ms, 0)), "the lower one first"},
	} {
		_, err := c.stage.Collect(t.Context())
		wantMessage(t, err, c.message, "process_test.go:")
	}
}

// Every item has a new key, or moves a far timer of an old one. Only what is live may take memory.
func TestMemoryIsFlatOverAnEndlessStream(t *testing.T) {
	type keyed = ramjet.KeyedStage[int64, int64]
	type cell = ramjet.Cell[int64, time.Time, string]
	for name, c := range map[string]struct {
		key func(int64) int64
		add func(keyed) ramjet.Stage[string]
	}{
		"TTL": {identity[int64], func(s keyed) ramjet.Stage[string] {
			return s.Process(func(c *cell, _ int64) { c.State = c.Time() }, nil, ramjet.TTL(time.Second))
		}},
		"Clear": {identity[int64], func(s keyed) ramjet.Stage[string] {
			return s.Process(func(c *cell, _ int64) { c.SetTimer(c.Time().Add(time.Second)) }, (*cell).Clear)
		}},
		"cancelled timers": {func(n int64) int64 { return n % 100 }, func(s keyed) ramjet.Stage[string] {
			return s.Process(func(c *cell, _ int64) {
				c.CancelTimer(c.State)
				c.State = c.Time().Add(1000 * time.Hour)
				c.SetTimer(c.State)
			}, func(*cell) {})
		}},
		"Within": {identity[int64], func(s keyed) ramjet.Stage[string] {
			return s.Join(s, join.Full().Within(0, time.Second), func(int64, join.Side[int64], join.Side[int64]) string { return "" })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			d := ramjettest.New(t)
			times, send := d.Input(time.UnixMilli)
			c.add(times.GroupBy(c.key)).WriteTo(sink.Discard[string]())
			next, batch := int64(0), make([]int64, 5000)
			heapAfter := func(batches int) int64 {
				for range batches {
					for i := range batch {
						batch[i], next = next, next+1
					}
					send(batch...)
					d.AdvanceTo(time.UnixMilli(next))
				}
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				return int64(stats.HeapAlloc)
			}
			if early, late := heapAfter(20), heapAfter(80); late-early > 1<<20 {
				t.Fatalf("the heap grew by %d bytes over 400,000 items", late-early)
			}
		})
	}
}
