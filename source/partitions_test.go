package source_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

// A topic has partitions of events, each of which is its own time in milliseconds.
type topic struct {
	perFill int

	mu       sync.Mutex
	events   map[string][]int
	open     map[string]bool // partitions that do not close when they have been read
	readers  map[string]int
	lists    int
	destroys int
}

func newTopic(perFill int) *topic {
	return &topic{perFill: perFill, events: map[string][]int{}, open: map[string]bool{}, readers: map[string]int{}}
}

const open, closed = true, false

func (tp *topic) add(partition string, staysOpen bool, events ...int) *topic {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.events[partition], tp.open[partition] = append(tp.events[partition], events...), staysOpen
	return tp
}

func (tp *topic) source() source.Partitioned[int, int, int] {
	return source.TimestampedStream("topic", func(ctx core.Context) (int, error) { return ctx.GlobalIndex, nil }).
		Partitions(tp.list, tp.fill).
		Destroy(func(int) error {
			tp.mu.Lock()
			defer tp.mu.Unlock()
			tp.destroys++
			return nil
		})
}

func (tp *topic) list(context.Context, int) (map[string]int, error) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.lists++
	starts := map[string]int{}
	for partition := range tp.events {
		starts[partition] = 0
	}
	return starts, nil
}

func (tp *topic) fill(_ context.Context, reader int, partition string, pos *int, buf *source.TimestampedBuffer[int]) error {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	tp.readers[partition] = reader
	events := tp.events[partition]
	for ; *pos < len(events) && buf.Len() < tp.perFill; *pos++ {
		buf.Add(events[*pos], time.UnixMilli(int64(events[*pos])))
	}
	if *pos == len(events) && !tp.open[partition] {
		buf.Close()
	}
	return nil
}

func TestAPartitionThatIsReadFirstMakesNoOtherLate(t *testing.T) {
	for _, processors := range []int{1, 4} {
		tp := newTopic(100).add("A", closed, expect.UpTo(1011)[1000:]...).add("B", closed, expect.UpTo(11)[1:]...)
		stage := read(tp.source().Distributed(processors)).WithNativeTimestamps(0)
		expect.Items(t, collect(t, countPer(stage, 100*time.Millisecond)), 10, 11)
	}
}

func TestPartitionsAreReadInTurn(t *testing.T) {
	tp := newTopic(1).add("a", closed, 1, 4, 6, 8).add("b", closed, 2).add("c", closed).add("d", closed, 3, 5, 7)
	expect.Items(t, collect(t, read(tp.source())), 1, 2, 3, 4, 5, 6, 7, 8)
}

func TestEachPartitionHasOneReaderAndTheSameOnEveryRun(t *testing.T) {
	var assignments [2]string
	for run := range assignments {
		tp, want := newTopic(3), expect.UpTo(200)
		for i, events := range slices.Collect(slices.Chunk(want, 10)) {
			tp.add(fmt.Sprint(i), closed, events...)
		}
		got := collect(t, read(tp.source().Distributed(3)))
		slices.Sort(got)
		expect.Items(t, got, want...)
		busy := map[int]bool{}
		for _, reader := range tp.readers {
			busy[reader] = true
		}
		if assignments[run] = fmt.Sprint(tp.readers); len(busy) != 3 || tp.destroys != 3 {
			t.Errorf("%d processors read and %d were destroyed, want 3", len(busy), tp.destroys)
		}
	}
	expect.Items(t, assignments[:1], assignments[1])
}

func TestNewPartitionsAreFoundAndClosedOnesStayClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tp := newTopic(10)
		j := start(t, read(tp.source().Distributed(4)))
		time.Sleep(10500 * time.Millisecond)
		if tp.add("keeps the source going", open); tp.lists != 4*11 {
			t.Errorf("4 processors listed %d times in 10.5 s", tp.lists)
		}
		for i := range 8 {
			tp.add(fmt.Sprint(i), closed, i)
			expect.Items(t, []int{j.next(1100 * time.Millisecond)}, i)
		}
		tp.add("keeps the source going", closed)
		expect.NoError(t, <-j.ended)
	})
}

func TestTheSuccessorOfTheLastPartitionIsRead(t *testing.T) {
	newest := 0
	src := source.TimestampedStream("shards", noState).Partitions(
		func(context.Context, struct{}) (map[string]int, error) {
			return map[string]int{fmt.Sprint(newest): newest}, nil
		},
		func(_ context.Context, _ struct{}, _ string, pos *int, buf *source.TimestampedBuffer[int]) error {
			buf.Add(*pos, time.UnixMilli(0))
			buf.Close()
			newest = min(newest+1, 2)
			return nil
		})
	expect.Items(t, collect(t, read(src)), 0, 1, 2)
}

func TestASilentPartitionHoldsTimeBackUntilItIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tp, began := newTopic(10).add("busy", open, 1, 2).add("silent", open), time.Now()
		j := start(t, countPer(read(tp.source()).WithNativeTimestamps(0, ramjet.IdleAfter(time.Second)), 10*time.Millisecond))
		time.Sleep(900 * time.Millisecond)
		tp.add("busy", open, 15)
		expect.Items(t, []int64{j.next(500 * time.Millisecond)}, 2)
		if waited := time.Since(began); waited < time.Second {
			t.Errorf("the window closed after %v", waited)
		}
		j.stop()
	})
}

func TestAProcessorWithNoPartitionHoldsNothingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := newTopic(10).add("only", open, 1, 2, 15).source().Distributed(3)
		j := start(t, countPer(read(src).WithNativeTimestamps(0, ramjet.IdleAfter(0)), 10*time.Millisecond))
		expect.Items(t, []int64{j.next(100 * time.Millisecond)}, 2)
		j.stop()
	})
}

func TestPartitionErrorsSayWhereTheyCameFrom(t *testing.T) {
	builder, tp := source.TimestampedStream("topic", func(core.Context) (int, error) { return 0, nil }), newTopic(1).add("p7", open)
	badList := func(context.Context, int) (map[string]int, error) { return nil, errBroken }
	badFill := func(context.Context, int, string, *int, *source.TimestampedBuffer[int]) error { return errBroken }
	expect.Error(t, failure(t, read(builder.Partitions(badList, tp.fill))), "listing", "broken")
	expect.Error(t, failure(t, read(builder.Partitions(tp.list, badFill))), `"p7"`, "broken")
}
