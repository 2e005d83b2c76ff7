package sourcesink_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func TestUndistributedSourcesAreReadOnce(t *testing.T) {
	var got expect.Recorder[int]
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) {
		all, ch := expect.UpTo(400), make(chan int, 100)
		for _, n := range all[200:300] {
			ch <- n
		}
		close(ch)
		custom := source.Batch("custom", func(core.Context) ([]int, error) { return all[300:], nil }).
			FillBuffer(func(_ context.Context, items []int, buf *source.Buffer[int]) error {
				for _, n := range items {
					buf.Add(n)
				}
				buf.Close()
				return nil
			})
		for _, src := range []core.Source[int]{source.Items(all[:100]...), source.Seq(slices.Values(all[100:200])), source.Channel(ch), custom} {
			p.ReadFrom(src).WriteTo(sink.Func(got.Add))
		}
	})
	c.submit(onlyWhenTold)
	c.finish()
	wantEachOnce(t, got.All(), 400)
}

func TestItemsResumeOnAnotherMember(t *testing.T) {
	const total = 60_000
	var pace pacer
	out, items := t.TempDir(), expect.UpTo(total)
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) {
		p.ReadFrom(source.Items(items...)).Map(strconv.Itoa).Map(pace.hold).WriteTo(sink.Lines(out))
	})
	c.submit(often)
	c.churn(func(n int) { pace.runTo(c, n*2000) })
	pace.release()
	c.finish()
	wantEachOnce(t, output(t, out), total)
}

// A topic has partitions of consecutive numbers. It notes who reads each.
type topic struct {
	mu      sync.Mutex
	events  map[string][]int
	closed  map[string]bool
	next    int
	readers map[reading]int
	// onClose is called, under the lock, when a partition has first been read to its end.
	onClose func(partition string)
	acks    map[string]int
}

type reading struct {
	epoch     uint64
	partition string
}

func newTopic() *topic {
	return &topic{events: map[string][]int{}, closed: map[string]bool{}, readers: map[reading]int{}, acks: map[string]int{}, onClose: func(string) {}}
}

func (tp *topic) locked(do func()) {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	do()
}

func (tp *topic) add(partition string, count int) {
	for range count {
		tp.events[partition] = append(tp.events[partition], tp.next)
		tp.next++
	}
}

func (tp *topic) source() source.Partitioned[core.Context, int, string] {
	return source.TimestampedStream("topic", func(ctx core.Context) (core.Context, error) { return ctx, nil }).
		Partitions(tp.list, tp.fill).Distributed(2).
		Committed(func(_ context.Context, _ core.Context, partition string, pos int) error {
			tp.locked(func() { tp.acks[partition] = max(tp.acks[partition], pos) })
			return nil
		})
}

func (tp *topic) list(context.Context, core.Context) (map[string]int, error) {
	starts := map[string]int{}
	tp.locked(func() {
		for partition := range tp.events {
			starts[partition] = 0
		}
	})
	return starts, nil
}

func (tp *topic) fill(_ context.Context, reader core.Context, partition string, pos *int, buf *source.TimestampedBuffer[string]) error {
	tp.mu.Lock()
	defer tp.mu.Unlock()
	key := reading{reader.Epoch, partition}
	if other, read := tp.readers[key]; read && other != reader.GlobalIndex {
		return &core.MismatchError{Err: fmt.Errorf("processors %d and %d both read it", other, reader.GlobalIndex)}
	}
	tp.readers[key] = reader.GlobalIndex
	for events := tp.events[partition]; *pos < len(events) && buf.Len() < 7; *pos++ {
		buf.Add(strconv.Itoa(events[*pos]), time.UnixMilli(0))
	}
	if *pos == len(tp.events[partition]) && tp.closed[partition] {
		buf.Close()
		tp.onClose(partition)
	}
	return nil
}

func TestEachPartitionIsReadOnceWhereverItLands(t *testing.T) {
	tp, out := newTopic(), t.TempDir()
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) { p.ReadFrom(tp.source()).WriteTo(sink.Lines(out)) })
	c.submit(often)
	c.churn(func(n int) {
		before := tp.next
		tp.locked(func() { // four partitions appear, and the three oldest close
			for i := 3 * n; i < 4*(n+1); i++ {
				tp.add(strconv.Itoa(i), 50)
				tp.closed[strconv.Itoa(i)] = i < 3*(n+1) || n == churnSteps-1
			}
		})
		c.awaitLines(before+1, out)
	})
	c.finish()
	wantEachOnce(t, output(t, out), tp.next)
	for partition, events := range tp.events {
		if tp.acks[partition] != len(events) {
			t.Errorf("%d of partition %s's %d events are acknowledged", tp.acks[partition], partition, len(events))
		}
	}
}

func TestNoMemberEndsWhileASuccessorMayBeItsToRead(t *testing.T) {
	const generations = 20
	tp, out := newTopic(), t.TempDir()
	tp.onClose = func(string) {
		if n := len(tp.events); n < generations {
			tp.add(strconv.Itoa(n), 10)
			tp.closed[strconv.Itoa(n)] = true
		}
	}
	tp.onClose("")
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) { p.ReadFrom(tp.source()).WriteTo(sink.Lines(out)) })
	c.submit(onlyWhenTold)
	c.finish()
	wantEachOnce(t, output(t, out), generations*10)
	members := map[int]bool{}
	for _, processor := range tp.readers {
		members[processor%3] = true
	}
	if len(members) != 3 {
		t.Errorf("%d members have read, want 3", len(members))
	}
}

// serve accepts connections on loopback until the test ends, and closes each after handle.
func serve(t *testing.T, handle func(net.Conn)) (address string) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	var handlers sync.WaitGroup
	t.Cleanup(func() {
		check(t, listener.Close())
		handlers.Wait()
	})
	handlers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			handlers.Go(func() {
				handle(conn)
				_ = conn.Close()
			})
		}
	})
	return listener.Addr().String()
}

func TestEveryMemberOpensItsOwnConnections(t *testing.T) {
	var dialled, written atomic.Int64
	var got expect.Recorder[int]
	in := serve(t, func(conn net.Conn) { _, _ = fmt.Fprintln(conn, dialled.Add(1)-1) })
	out := serve(t, func(conn net.Conn) {
		written.Add(1)
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			n, _ := strconv.Atoi(lines.Text())
			_ = got.Add(n)
		}
	})
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) {
		p.ReadFrom(source.Socket(in)).LocalParallelism(2).WriteTo(sink.Socket[string](out))
	})
	c.submit(onlyWhenTold)
	c.finish()
	c.await("six lines", func() bool { return len(got.All()) >= 6 })
	if wantEachOnce(t, got.All(), 6); written.Load() != 3 {
		t.Errorf("the sink made %d connections, want 3", written.Load())
	}
}
