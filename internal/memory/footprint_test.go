package memory

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

type order struct {
	ID    string
	At    time.Time
	Lines []int64
	next  *order
}

func filled[T any](n int, value func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func liveHeap() int64 {
	runtime.GC()
	return Heap()
}

func TestFootprintIsCloseToWhatTheCollectorSees(t *testing.T) {
	const n = 50_000
	text := func(i int) string { return strings.Repeat("x", 50+i%100) }
	for name, build := range map[string]func() any{
		"numbers": func() any { return make([]int64, 10*n) },
		"strings": func() any { return filled(n, text) },
		"pointers": func() any {
			return filled(n, func(i int) *order { return &order{ID: text(i), At: time.Now(), Lines: make([]int64, i%20)} })
		},
		"interfaces": func() any { return filled(n, func(i int) any { return order{ID: text(i)} }) },
		"small maps": func() any { return filled(n, func(i int) map[int]string { return map[int]string{i: text(i)} }) },
		"a large map": func() any {
			m := map[int]string{}
			for i := range n {
				m[i] = text(i)
			}
			return m
		},
		"one shared value": func() any {
			shared := &order{Lines: make([]int64, 10*n)}
			return filled(n, func(int) *order { return shared })
		},
		"cycles": func() any {
			return filled(n, func(i int) *order {
				o := &order{ID: text(i)}
				o.next = o
				return o
			})
		},
	} {
		before := liveHeap()
		value := build()
		actual := liveHeap() - before
		for _, effort := range []Effort{Glance, Count} {
			if got := Footprint(effort, value); got < actual*2/3 || got > actual*3/2 {
				t.Errorf("%s, with effort %d: %d bytes, but the heap has grown by %d", name, effort, got, actual)
			}
		}
	}
}

func TestACountFindsOneHugeValueAndAGlanceDoesNotMultiplyIt(t *testing.T) {
	const huge = 10 << 20
	lists := make([][]byte, 2*Glance)
	lists[77] = make([]byte, huge)
	if got := Footprint(Count, lists); got < huge {
		t.Errorf("a count gives %d", got)
	}
	for range 50 {
		if got := Footprint(Glance, lists); got > huge*11/10 {
			t.Fatalf("a glance gives %d", got)
		}
	}
}

func TestFootprintStaysOutOfWhatOthersMayChange(t *testing.T) {
	type cache struct {
		_       sync.Mutex
		entries []byte
	}
	excepted := &order{Lines: make([]int64, 1<<20)}
	if got := Footprint(Count, Except{excepted}, []*order{excepted}, &cache{entries: make([]byte, 1<<20)}, nil); got > 100 {
		t.Errorf("%d bytes", got)
	}
}

func TestASampleStandsForMore(t *testing.T) {
	sample := filled(10, func(int) []byte { return make([]byte, 1000) })
	if got := Footprint(Glance, Like{sample, 1000}); got < 1_000_000 || got > 1_050_000 {
		t.Errorf("%d bytes", got)
	}
}
