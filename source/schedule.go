package source

import (
	"cmp"
	"container/heap"
	"math"
)

// A schedule says which input to read next: the one whose event time is furthest
// behind and, of those, the one that has waited longest. The zero value is empty.
type schedule[I any] struct {
	waiting turnHeap[I]
	turns   int
}

type turn[I any] struct {
	input     I
	partition string
	progress  int64 // as last seen; the true value can only be greater
	number    int
}

func (s *schedule[I]) len() int { return len(s.waiting) }

func (s *schedule[I]) add(partition string, input I) {
	s.turns++
	heap.Push(&s.waiting, &turn[I]{input, partition, math.MinInt64, s.turns})
}

// next returns the input to read, and puts it behind its equals. As progress
// only grows, that is the one on top as soon as its own is up to date.
func (s *schedule[I]) next(progress func(partition string) int64) I {
	for {
		top := s.waiting[0]
		top.progress = progress(top.partition)
		if heap.Fix(&s.waiting, 0); s.waiting[0] == top {
			s.turns++
			top.number = s.turns
			return top.input
		}
	}
}

// finish ends the turn that next began. The input has further turns only if again is set.
func (s *schedule[I]) finish(again bool) {
	if again {
		heap.Fix(&s.waiting, 0)
	} else {
		heap.Pop(&s.waiting)
	}
}

// A turnHeap implements [heap.Interface].
type turnHeap[I any] []*turn[I]

func (h turnHeap[I]) Len() int      { return len(h) }
func (h turnHeap[I]) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h turnHeap[I]) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].progress, h[j].progress), cmp.Compare(h[i].number, h[j].number)) < 0
}

func (h *turnHeap[I]) Push(t any) { *h = append(*h, t.(*turn[I])) }
func (h *turnHeap[I]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
