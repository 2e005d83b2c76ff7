package sink_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func index(ctx core.Context) (int, error) { return ctx.GlobalIndex, nil }

func ignore(context.Context, int, int) error { return nil }

func TestEachItemReachesOneProcessor(t *testing.T) {
	var received [3][]int
	to := sink.New("shares", index).Receive(func(_ context.Context, index, item int) error {
		received[index] = append(received[index], item)
		return nil
	})
	want := expect.UpTo(10_000)
	expect.NoError(t, write(t, to.LocalParallelism(3), want...))
	expect.Items(t, slices.Sorted(slices.Values(slices.Concat(received[:]...))), want...)

	received = [3][]int{}
	expect.NoError(t, write(t, to, want...))
	expect.Items(t, received[0], want...) // by default there is one processor, which keeps the order
}

func TestFlushFollowsItemsAndPrecedesDestroy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls []string
		note := func(call string) error {
			calls = append(calls, call)
			return nil
		}
		items, ended := start(t.Context(), sink.New("notes", index).
			Receive(func(_ context.Context, _ int, item string) error { return note(item) }).
			Flush(func(context.Context, int) error { return note("flush") }).
			Destroy(func(int) error { return note("destroy") }))
		items <- "a"
		synctest.Wait()
		expect.Items(t, calls, "a", "flush")
		items <- "b"
		close(items)
		expect.NoError(t, <-ended)
		expect.Items(t, calls, "a", "flush", "b", "flush", "destroy")
	})
}

func TestDestroyRunsOnceForEachCreate(t *testing.T) {
	for name, c := range map[string]struct {
		receive func(context.CancelFunc) error
		want    error
	}{
		"success": {func(context.CancelFunc) error { return nil }, nil},
		"error":   {func(context.CancelFunc) error { return errBroken }, errBroken},
		"panic":   {func(context.CancelFunc) error { panic(errBroken) }, errBroken},
		"cancel":  {func(cancel context.CancelFunc) error { cancel(); return nil }, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var destroyed [3]int
			to := sink.New("ends", index).
				Receive(func(context.Context, int, int) error { return c.receive(cancel) }).
				Destroy(func(index int) error { destroyed[index]++; return nil }).
				LocalParallelism(3)
			if err := pipe(to, source.Items(expect.UpTo(10_000)...)).Run(ctx); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			expect.Items(t, destroyed[:], 1, 1, 1)
		})
	}
}

func TestAnErrorFromAnyFunctionFailsTheJob(t *testing.T) {
	valid := sink.New("faulty", index).Receive(ignore)
	expect.Error(t, write(t, valid.Flush(func(context.Context, int) error { return errBroken }), 1), "faulty", "broken")
	expect.Error(t, write(t, valid.Destroy(func(int) error { return errBroken }), 1), "faulty", "broken")
	expect.Error(t, write(t, sink.New("faulty", func(core.Context) (int, error) { return 0, errBroken }).Receive(ignore).
		Destroy(func(int) error {
			t.Error("destroy ran though create failed")
			return nil
		}), 1), "faulty", "broken")
}

func mistake[T any](to core.Sink[T]) error {
	_, err := pipe(to, source.Items[T]()).Explain()
	return err
}

func TestMistakesAreReportedBeforeAnythingRuns(t *testing.T) {
	valid := sink.New("s", index).Receive(ignore)
	for _, c := range []struct {
		err  error
		want string
	}{
		{mistake(sink.New[int]("s", nil).Receive(ignore)), "create function is nil"},
		{mistake(sink.New("s", index).Receive[int](nil)), "receive function is nil"},
		{mistake(valid.Flush(nil)), "flush function is nil"},
		{mistake(valid.Destroy(nil)), "destroy function is nil"},
		{mistake(valid.LocalParallelism(0)), "at least 1"},
		{mistake(sink.Func[int](nil)), "function is nil"},
		{mistake(sink.Writer[int](nil)), "writer is nil"},
		{mistake(sink.Socket[int]("localhost")), "missing port"},
		{mistake(sink.Socket[int]("localhost:1").Charset("klingon")), `"klingon"`},
		{mistake(sink.Lines("")), "empty"},
		{mistake(sink.Lines("d").RollBySize(0)), "at least 1"},
		{mistake(sink.Lines("d").RollByDate("")), "date layout"},
		{mistake(sink.Lines("d").RollByDate("../2006")), "date layout"},
		{mistake(sink.Lines("d").RollByDate(`2006\01`)), "date layout"},
		{mistake(sink.Lines("d").Single("")), "name of a file"},
		{mistake(sink.Lines("d").Single("..")), "name of a file"},
		{mistake(sink.Lines("d").Single("a/b")), "name of a file"},
		{mistake(sink.Lines("d").Single(hidden)), "name of a file"},
		{mistake(sink.Lines("d").Single("a").RollBySize(1)), "cannot roll"},
		{mistake(sink.Transactional[int, string, *connection]("s", nil)), "open function is nil"},
		{mistake(newDatabase().sink().LocalParallelism(0)), "at least 1"},
	} {
		expect.Error(t, c.err, c.want)
	}
	expect.NoError(t, mistake(valid))
}
