package ramjet_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func TestWindowBounds(t *testing.T) {
	for name, c := range map[string]struct {
		def        window.Definition
		lag        time.Duration
		times      []int64
		want       string
		wantLate   []int64
		boundedToo bool
	}{
		"offset": {
			def: window.Tumbling(10 * ms).Offset(5 * ms), times: []int64{4, 5, 14, 15},
			want: "[-5,5)=1 [5,15)=2 [15,25)=1", boundedToo: true,
		},
		"negative times": {
			def: window.Tumbling(10 * ms), times: []int64{-11, -10, -1, 0},
			want: "[-20,-10)=1 [-10,0)=2 [0,10)=1", boundedToo: true,
		},
		"a late item is in none of its windows": {
			def: window.Sliding(30*ms, 10*ms), times: []int64{5, 25, 15, 100}, wantLate: []int64{15},
			want: "[-20,10)=1 [-10,20)=1 [0,30)=2 [10,40)=1 [20,50)=1 [80,110)=1 [90,120)=1 [100,130)=1",
		},
		"behind the watermark but in an open frame": {
			def: window.Tumbling(10 * ms), times: []int64{12, 15, 11, 9}, wantLate: []int64{9}, want: "[10,20)=3",
		},
		"a gap equal to the timeout does not merge": {
			def: window.Session(10 * ms), times: []int64{0, 10, 19}, want: "[0,10)=1 [10,29)=2", boundedToo: true,
		},
		"an item bridges two sessions": {
			def: window.Session(10 * ms), lag: 100 * ms, times: []int64{0, 15, 8}, want: "[0,25)=3", boundedToo: true,
		},
		"late within an open session": {
			def: window.Session(10 * ms), times: []int64{100, 105, 103, 105}, wantLate: []int64{103}, want: "[100,115)=3",
		},
		"a leap of decades is skipped": {
			def: window.Sliding(2*ms, ms), times: []int64{1, 1_700_000_000_000},
			want: "[0,2)=1 [1,3)=1 [1699999999999,1700000000001)=1 [1700000000000,1700000000002)=1", boundedToo: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sources := []core.Source[int64]{streamOf(c.times...)}
			if c.boundedToo {
				sources = append(sources, source.Items(c.times...))
			}
			for _, src := range sources {
				windows, late := newPipeline().ReadFrom(src).WithTimestamps(time.UnixMilli, c.lag).Window(c.def), &bin[int64]{}
				wantEqual(t, spans(collect(t, windows.LateTo(late).Aggregate(aggregate.Count[int64]()))), strings.Fields(c.want))
				wantEqual(t, late.get(), c.wantLate)

				windows = newPipeline().ReadFrom(src).WithTimestamps(time.UnixMilli, c.lag).Window(c.def)
				wantEqual(t, spans(collect(t, windows.Aggregate(aggregate.Count[int64]()))), strings.Fields(c.want))
			}
		})
	}
}

func TestSlidingSumOfZeroIsEmitted(t *testing.T) {
	events := streamOf(event{Value: 5, Time: 1}, event{Value: -5, Time: 11})
	sums := newPipeline().ReadFrom(events).WithTimestamps(event.at, 0).Window(window.Sliding(20*ms, 10*ms)).Aggregate(aggregate.Sum(eventValue))
	wantEqual(t, spans(collect(t, sums)), []string{"[-10,10)=5", "[0,20)=0", "[10,30)=-5"})
}

func TestSlidingKeepsOrderWithoutDeduct(t *testing.T) {
	concat := aggregate.New(aggregate.Funcs[string, string, string]{
		Add:     func(acc *string, item string) { *acc += item },
		Combine: func(acc, other *string) { *acc += *other },
		Result:  func(acc *string) string { return *acc },
		Ordered: true,
	})
	letters := newPipeline().ReadFrom(streamOf(strings.Split("abcdefg", "")...)).
		WithTimestamps(func(s string) time.Time { return time.UnixMilli(int64(s[0] - 'a')) }, 0)
	words := letters.Window(window.Sliding(3*ms, ms)).Aggregate(concat).Map(func(r window.Result[string]) string { return r.Value })
	wantEqual(t, collect(t, words), strings.Fields("a ab abc bcd cde def efg fg g"))
}

func TestBoundedInputHasNoLateItems(t *testing.T) {
	counts := newPipeline().ReadFrom(source.Items[int64](100, 1, 50, 2)).WithTimestamps(time.UnixMilli, 0).
		Window(window.Tumbling(10 * ms)).Aggregate(aggregate.Count[int64]())
	wantEqual(t, spans(collect(t, counts)), []string{"[0,10)=2", "[50,60)=1", "[100,110)=1"})
}

func TestManySessionsOfOneKeyInAnyOrder(t *testing.T) {
	const sessions = 100_000
	var times []int64
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(3 * sessions) {
		times = append(times, int64(i/3*100+i%3*6))
	}
	counts := collect(t, newPipeline().ReadFrom(source.Items(times...)).WithTimestamps(time.UnixMilli, 0).
		Window(window.Session(10*ms)).Aggregate(aggregate.Count[int64]()))
	wantEqual(t, []int{len(counts)}, []int{sessions})
	for i, c := range counts {
		wantEqual(t, []int64{c.Start.UnixMilli(), c.End.UnixMilli(), c.Value}, []int64{int64(i * 100), int64(i*100 + 22), 3})
	}
}

// A live is a pipeline over channels, in a synctest bubble.
type live struct {
	inputs []chan int64
	out    *bin[window.Result[int64]]
	log    bytes.Buffer
	stop   func()
}

func startLive(t *testing.T, inputs int, def window.Definition, stamp func(ramjet.Stage[int64]) ramjet.Stage[int64]) *live {
	l := &live{}
	p := newPipeline(ramjet.Logger(slog.New(slog.NewTextHandler(&l.log, nil))))
	var stages []ramjet.Stage[int64]
	for i := range inputs {
		l.inputs = append(l.inputs, make(chan int64))
		stages = append(stages, stamp(p.ReadFrom(source.Channel(l.inputs[i]))))
	}
	l.out = into(stages[0].Merge(stages[1:]...).Window(def).Aggregate(aggregate.Count[int64]()))
	l.stop = background(t, p)
	return l
}

func (l *live) send(input int, times ...int64) {
	for _, at := range times {
		l.inputs[input] <- at
	}
	synctest.Wait()
}

func (l *live) want(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	wantEqual(t, spans(l.out.get()), want)
}

func stamped(opts ...ramjet.TimeOption) func(ramjet.Stage[int64]) ramjet.Stage[int64] {
	return func(s ramjet.Stage[int64]) ramjet.Stage[int64] {
		return s.Map(identity).WithTimestamps(time.UnixMilli, 0, opts...)
	}
}

func TestWindowComesOutAtOnceAfterALeap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startLive(t, 1, window.Tumbling(time.Second), stamped())
		l.send(0, 1, 1_700_000_000_000)
		l.want(t, "[0,1000)=1")
	})
}

func TestOneEventThenSilence(t *testing.T) {
	for name, c := range map[string]struct {
		stamp   func(ramjet.Stage[int64]) ramjet.Stage[int64]
		results int
	}{
		"ingestion time":    {ramjet.Stage[int64].WithIngestionTimestamps, 1},
		"advance when idle": {stamped(ramjet.IdleAfter(100*ms), ramjet.AdvanceWhenIdle()), 1},
		"idle alone":        {stamped(ramjet.IdleAfter(100 * ms)), 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := startLive(t, 1, window.Tumbling(time.Second), c.stamp)
				l.send(0, 0)
				time.Sleep(950 * ms)
				l.want(t)
				time.Sleep(150 * ms)
				wantEqual(t, []int{len(l.out.get())}, []int{c.results})
			})
		})
	}
}

func TestIdleInputStopsHoldingTimeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := startLive(t, 2, window.Tumbling(10*ms), stamped(ramjet.IdleAfter(time.Second)))
		l.send(0, 1, 2, 25)
		time.Sleep(900 * ms)
		l.send(0, 26)
		l.want(t)
		time.Sleep(500 * ms)
		l.want(t, "[0,10)=2")

		l.send(1, 3, 4, 5, 27) // it wakes, too late for the first three, and holds time back again
		l.send(0, 100)
		l.want(t, "[0,10)=2")
		l.send(1, 100)
		l.want(t, "[0,10)=2", "[20,30)=3")
		l.stop()
		wantEqual(t, []int{loggedLate(l.log.String())}, []int{3})
	})
}

// loggedLate adds up the counts in a log's warnings.
func loggedLate(log string) (total int) {
	for _, match := range regexp.MustCompile(`dropped late items.* count=(\d+)`).FindAllStringSubmatch(log, -1) {
		n, _ := strconv.Atoi(match[1])
		total += n
	}
	return total
}

// An idle source's items are folded before anyone can know that they are late. They must still be counted.
func TestLateItemsAreCountedAfterFolding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		inputs := []chan int64{make(chan int64), make(chan int64)}
		src := source.Stream("two", func(c core.Context) (chan int64, error) { return inputs[c.GlobalIndex], nil }).
			FillBuffer(func(ctx context.Context, ch chan int64, buf *source.Buffer[int64]) error {
				select {
				case at, open := <-ch:
					if open {
						buf.Add(at)
					} else {
						buf.Close()
					}
				case <-ctx.Done():
				}
				return nil
			}).Distributed(2)
		go func() {
			time.Sleep(2 * time.Second)
			inputs[0] <- 100
			time.Sleep(ms)
			for _, at := range []int64{1, 2, 3, 100} {
				inputs[1] <- at
			}
			close(inputs[0])
			close(inputs[1])
		}()
		counts := newPipeline(ramjet.Parallelism(2), ramjet.Logger(slog.New(slog.NewTextHandler(&log, nil)))).ReadFrom(src).
			WithTimestamps(time.UnixMilli, 0, ramjet.IdleAfter(time.Second)).Window(window.Tumbling(10 * ms)).Aggregate(aggregate.Count[int64]())
		wantEqual(t, spans(collect(t, counts)), []string{"[100,110)=2"})
		wantEqual(t, []int{loggedLate(log.String())}, []int{3})
	})
}

// Partition A is read first and is far ahead. Then a slow sink blocks the source for much longer than IdleAfter.
func TestBacklogAndBackPressureMakeNothingLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src := source.TimestampedStream("two", func(core.Context) (*int, error) { return new(int), nil }).
			Partitions(func(context.Context, *int) (map[string]int64, error) {
				return map[string]int64{"A": 1000, "B": 1}, nil
			}, func(_ context.Context, fills *int, name string, next *int64, buf *source.TimestampedBuffer[string]) error {
				if name == "B" && *fills == 0 {
					return nil
				}
				*fills++
				for end := map[string]int64{"A": 1010, "B": 10}[name]; *next <= end; *next++ {
					buf.Add(strconv.FormatInt(*next, 10), time.UnixMilli(*next))
				}
				buf.Close()
				return nil
			})
		parsed := newPipeline(ramjet.BatchSize(1), ramjet.Parallelism(1)).ReadFrom(src).
			TryMap(func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) }).
			WithTimestamps(time.UnixMilli, 0, ramjet.IdleAfter(100*ms)).
			Peek(func(int64) { time.Sleep(time.Second) })
		wantEqual(t, spans(collect(t, parsed.Window(window.Tumbling(500*ms)).Aggregate(aggregate.Count[int64]()))), []string{"[0,500)=10", "[1000,1500)=11"})
	})
}

func TestEarlyResults(t *testing.T) {
	for name, c := range map[string]struct {
		def          window.Definition
		final, early string
	}{
		"tumbling": {window.Tumbling(10 * ms), "[0,10)=2", "[10,20)=1"},
		"sliding":  {window.Sliding(20*ms, 10*ms), "[-10,10)=2", "[0,20)=3 [10,30)=1"},
		"session":  {window.Session(5 * ms), "[1,7)=2", "[12,17)=1"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := startLive(t, 1, c.def.EarlyResults(time.Second), stamped())
				l.send(0, 1, 2, 12)
				l.want(t, c.final)
				time.Sleep(2500 * ms)
				got := l.out.get()
				for i, r := range got {
					wantEqual(t, []bool{r.Early}, []bool{i > 0})
				}
				wantSame(t, spans(got), strings.Fields(c.final+" "+c.early+" "+c.early))
			})
		})
	}
}

func TestMaxAhead(t *testing.T) {
	now := time.Now().UnixMilli()
	times, future := streamOf(now, now+2*time.Hour.Milliseconds(), now+1), &bin[core.DeadLetter]{}
	counts := newPipeline().ReadFrom(times).WithTimestamps(time.UnixMilli, 0, ramjet.MaxAhead(time.Hour)).DeadLetters(future).
		Window(window.Session(time.Second)).Aggregate(aggregate.Count[int64]())
	wantEqual(t, spans(collect(t, counts)), []string{fmt.Sprintf("[%d,%d)=2", now, now+1001)})
	wantEqual(t, []string{future.get()[0].Item}, []string{fmt.Sprint(now + 2*time.Hour.Milliseconds())})

	_, err := newPipeline().ReadFrom(times).WithTimestamps(time.UnixMilli, 0, ramjet.MaxAhead(time.Hour)).Collect(t.Context())
	wantMessage(t, err, `stage "timestamps"`, "MaxAhead")
}

func TestEventTimeOutOfRange(t *testing.T) {
	for _, src := range []core.Source[int64]{source.Items[int64](1, math.MaxInt64), streamOf[int64](1, math.MinInt64)} {
		_, err := newPipeline().ReadFrom(src).WithTimestamps(time.UnixMilli, 0).Collect(t.Context())
		wantMessage(t, err, "beyond the limit")
	}
}
