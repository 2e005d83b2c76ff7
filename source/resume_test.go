package source_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

func from[T any](src core.Source[T]) func(*ramjet.Pipeline) ramjet.Stage[T] {
	return func(p *ramjet.Pipeline) ramjet.Stage[T] { return p.ReadFrom(src) }
}

// A counter is the state of a processor that emits the numbers up to a limit.
type counter struct{ Index, Next int }

func newCounter(ctx core.Context) (*counter, error) { return &counter{Index: ctx.GlobalIndex}, nil }

func countTo(limit int) func(context.Context, *counter, *source.Buffer[int]) error {
	return func(_ context.Context, c *counter, buf *source.Buffer[int]) error {
		for ; c.Next < limit; c.Next++ {
			buf.Add(c.Next)
		}
		return nil
	}
}

func TestAStreamWithNoSnapshotStartsAfresh(t *testing.T) {
	var creates, destroys atomic.Int32
	j := submit(t, from(source.Stream("counter", func(ctx core.Context) (*counter, error) {
		creates.Add(1)
		return newCounter(ctx)
	}).FillBuffer(countTo(2)).Destroy(func(*counter) error {
		destroys.Add(1)
		return nil
	})))
	j.expect(0, 1)
	j.restart()
	j.expect(0, 1, 0, 1)
	expect.Items(t, []int32{creates.Load(), destroys.Load()}, 2, 1)
}

func TestNoSnapshotOvertakesASlowRestore(t *testing.T) {
	t.Parallel()
	var restored atomic.Bool
	var savedAfter expect.Recorder[int]
	j := submitWith(t, ramjet.JobConfig{SnapshotInterval: time.Millisecond}, from(source.Stream("counter", newCounter).FillBuffer(countTo(100)).
		Snapshot(func(c *counter) int {
			if restored.Load() {
				_ = savedAfter.Add(c.Next)
			}
			return c.Next
		}, func(c *counter, saved []int) error {
			restored.Store(true)
			time.Sleep(500 * time.Millisecond)
			c.Next = saved[0]
			return nil
		})))
	j.awaitCount(100)
	j.restart()
	eventually(func() bool { return len(savedAfter.All()) >= 3 })
	expect.Items(t, slices.Compact(savedAfter.All()), 100)
	j.expect(expect.UpTo(100)...)
}

func TestRestoreGetsEveryStateThatIsNotNilAndPrecedesStart(t *testing.T) {
	for savers, want := range []string{"[start start start]", "[[0] [0] [0] start start start]", "[[0 1] [0 1] [0 1] start start start]"} {
		var calls expect.Recorder[string]
		j := submit(t, from(source.Stream("counter", newCounter).FillBuffer(countTo(1)).Distributed(3).
			Start(func(context.Context, *counter) error { return calls.Add("start") }).
			Snapshot(func(c *counter) *counter {
				if c.Index >= savers {
					return nil
				}
				return c
			}, func(_ *counter, saved []*counter) error {
				var indexes []int
				for _, c := range saved {
					indexes = append(indexes, c.Index)
				}
				return calls.Add(fmt.Sprint(indexes))
			})))
		j.awaitCount(3)
		j.restart()
		j.awaitCount(6)
		expect.Items(t, []string{fmt.Sprint(calls.All()[3:])}, want)
	}
}

func TestAClosedBufferStaysClosed(t *testing.T) {
	var finish atomic.Bool
	j := submit(t, from(source.Batch("indexes", newCounter).
		FillBuffer(func(_ context.Context, c *counter, buf *source.Buffer[int]) error {
			if c.Index == 0 || finish.Load() {
				buf.Add(c.Index)
				buf.Close()
			}
			return nil
		}).Distributed(2).Snapshot(func(*counter) []int { return nil }, func(*counter, [][]int) error { return errBroken })))
	j.expect(0)
	j.restart()
	j.restart()
	finish.Store(true)
	expect.NoError(t, j.Wait(t.Context()))
	j.expect(0, 1)
}

// A pacer lets a test stop a job in the middle of its input.
type pacer struct{ seen, limit atomic.Int64 }

// hold slows the job to a crawl once it has passed the limit.
func (p *pacer) hold(n int) int {
	if p.seen.Add(1) > p.limit.Load() && n%64 == 0 {
		time.Sleep(time.Millisecond)
	}
	return n
}

// runTo lets the job pass so many items.
func (p *pacer) runTo(t *testing.T, items int) {
	t.Helper()
	p.limit.Store(int64(items))
	if !eventually(func() bool { return p.seen.Load() >= int64(items) }) {
		t.Fatalf("only %d of %d items were read", p.seen.Load(), items)
	}
}

func TestItemsResume(t *testing.T) {
	var pace pacer
	all := expect.UpTo(100_000)
	j := submit(t, func(p *ramjet.Pipeline) ramjet.Stage[int] { return p.ReadFrom(source.Items(all...)).Map(pace.hold) })
	pace.runTo(t, 5000)
	j.restart()
	pace.runTo(t, len(all))
	expect.NoError(t, j.Wait(t.Context()))
	j.expect(all...)
}

func TestFilesResumeInEveryForm(t *testing.T) {
	t.Parallel()
	all := expect.UpTo(130_000)
	files := tree{"large": numbered(all[:100_000], 128), "empty": ""}
	for i := 100_000; i < len(all); i += 500 {
		files[fmt.Sprint("small/", i)] = numbered(all[i:i+500], 8)
	}
	d := newLogDir(t, files)
	type form struct {
		processors        int
		orderFree, stream bool
	}
	whole, shared, ranges, stream := form{processors: 1}, form{processors: 2}, form{3, true, false}, form{2, false, true}
	for name, forms := range map[string][]form{
		"whole files": {whole, whole, whole},
		"ranges":      {ranges, ranges, {2, true, false}},
		"stream":      {stream, {3, false, true}, {1, false, true}},
		"changing":    {ranges, shared, ranges, stream, whole},
	} {
		t.Run(name, func(t *testing.T) {
			var pace pacer
			var got expect.Recorder[int]
			now := forms[0]
			j := submitWith(t, ramjet.JobConfig{SnapshotInterval: time.Millisecond}, func(p *ramjet.Pipeline) ramjet.Stage[int] {
				files := source.Files(d.path).Glob("**").MapLines(func(_, line string) int {
					n, _ := strconv.Atoi(line)
					_ = got.Add(pace.hold(n))
					return n
				})
				if now.stream {
					files = files.AsStream()
				}
				vertex, orderFree := files.SourceVertex(), now.orderFree
				supplier := vertex.Supplier
				vertex.Supplier = func(plan core.SourcePlan) core.Supplier[core.SourceProcessor[int]] {
					plan.OrderFree = orderFree
					return supplier(plan)
				}
				return p.ReadFrom(vertex).LocalParallelism(now.processors).Filter(func(int) bool { return false })
			})
			for i, next := range forms[1:] {
				pace.runTo(t, (i+1)*20_000)
				j.closeMember()
				d.write("late", "-1\n")
				now = next
				j.resumeOnNewMember(4)
			}
			pace.runTo(t, len(all))
			expect.NoError(t, j.Wait(t.Context()))
			expect.Items(t, slices.Sorted(slices.Values(got.All())), all...)
			d.remove("late")
		})
	}
}

func TestEverySnapshotOfSharedFilesHasEachLineOnce(t *testing.T) {
	const lines = 60_000
	files, all := tree{}, expect.UpTo(lines)
	for i := 0; i < lines; i += 100 {
		files[strconv.Itoa(i)] = numbered(all[i:i+100], 8)
	}
	dir := files.write(t)
	var seen atomic.Int64
	cfg := ramjet.JobConfig{SnapshotInterval: time.Microsecond, RetryDelay: time.Microsecond, Retries: 100}
	j := submitWith(t, cfg, func(p *ramjet.Pipeline) ramjet.Stage[int64] {
		return p.ReadFrom(source.Files(dir)).TryMap(func(line string) (int, error) {
			switch n := seen.Add(1); {
			case n%5000 == 0 && n < lines:
				return 0, errBroken
			case n%200 == 0:
				time.Sleep(100 * time.Microsecond)
			}
			return strconv.Atoi(line)
		}).Aggregate(aggregate.Sum(func(n int) int64 { return int64(n) }))
	})
	expect.NoError(t, j.Wait(t.Context()))
	j.expect(lines * (lines - 1) / 2)
}

func TestFilesDoNotResumeInChangedInput(t *testing.T) {
	for mention, change := range map[string]func(logDir){
		"has changed": func(d logDir) { d.append("c", "more\n") },
		"is gone":     func(d logDir) { d.remove("c") },
		"":            func(d logDir) { d.remove("a") }, // which has been read
	} {
		var pace pacer
		all := expect.UpTo(100_000)
		d := newLogDir(t, tree{"a": numbered(all[:10], 8), "b": numbered(all[10:99_990], 8), "c": numbered(all[99_990:], 8)})
		j := submit(t, from(source.Files(d.path).MapLines(func(_, line string) int {
			n, _ := strconv.Atoi(line)
			return pace.hold(n)
		})))
		pace.runTo(t, 100)
		j.suspend()
		change(d)
		pace.limit.Store(int64(len(all)))
		err := errors.Join(j.Resume(t.Context()), j.Wait(t.Context()))
		if mention != "" {
			expect.Error(t, err, mention, d.file("c"))
			continue
		}
		expect.NoError(t, err)
		j.expect(all...)
	}
}

func TestASingleFileResumes(t *testing.T) {
	var pace pacer
	all := expect.UpTo(100_000)
	d := newLogDir(t, tree{"a": numbered(all, 8)})
	j := submit(t, from(source.Files(d.file("a")).MapLines(func(_, line string) int {
		n, _ := strconv.Atoi(line)
		return pace.hold(n)
	})))
	pace.runTo(t, 100)
	j.restart()
	pace.runTo(t, len(all))
	j.expect(all...)
}

func TestPartitionsResumeWithAnotherParallelism(t *testing.T) {
	tp, processors := newTopic(2).add("a", open, 1, 2, 3).add("b", closed, 4).add("c", open), 1
	j := submit(t, func(p *ramjet.Pipeline) ramjet.Stage[int] { return p.ReadFrom(tp.source().Distributed(processors)) })
	j.awaitCount(4)
	j.closeMember()
	tp.add("a", closed, 5).add("b", closed, -1).add("c", closed, 6).add("d", closed, 7)
	processors = 3
	j.resumeOnNewMember(4)
	expect.NoError(t, j.Wait(t.Context()))
	expect.Items(t, slices.Sorted(slices.Values(j.All())), 1, 2, 3, 4, 5, 6, 7)
}

// A cursor is a position that fill changes in place.
type cursor struct{ Offsets []int }

// cursors is a source of one partition with the numbers up to *limit, which starts at the limit.
func cursors(limit *atomic.Int64, closesAt int, acks *expect.Recorder[int]) core.Source[int] {
	return source.TimestampedStream("cursors", noState).Partitions(
		func(context.Context, struct{}) (map[string]*cursor, error) {
			return map[string]*cursor{"p": {[]int{int(limit.Load())}}}, nil
		},
		func(_ context.Context, _ struct{}, _ string, pos **cursor, buf *source.TimestampedBuffer[int]) error {
			if next := &(*pos).Offsets[0]; *next == closesAt {
				buf.Close()
			} else if *next < int(limit.Load()) {
				buf.Add(*next, time.Now())
				*next++
			}
			return nil
		}).
		Committed(func(_ context.Context, _ struct{}, _ string, pos *cursor) error { return acks.Add(pos.Offsets[0]) })
}

func TestPositionsAreAcknowledgedAsTheyWereSaved(t *testing.T) {
	var limit atomic.Int64
	var acks expect.Recorder[int]
	limit.Store(10)
	j := submit(t, from(cursors(&limit, 14, &acks)))
	limit.Store(12)
	j.expect(10, 11)
	expect.NoError(t, j.Snapshot(t.Context()))
	expect.NoError(t, j.Snapshot(t.Context()))
	j.suspend()
	expect.Items(t, acks.All(), 10, 12)
	j.resume()
	expect.NoError(t, j.Snapshot(t.Context()))
	limit.Store(14)
	expect.NoError(t, j.Wait(t.Context()))
	j.expect(10, 11, 12, 13)
	expect.Items(t, acks.All(), 10, 12, 12, 14)
}

func TestARunAcknowledgesWithoutSnapshots(t *testing.T) {
	var limit atomic.Int64
	var acks expect.Recorder[int]
	limit.Store(3)
	expect.Items(t, collect(t, read(cursors(&limit, 3, &acks))))
	expect.Items(t, acks.All(), 3)
}
