package aggregate

import (
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/column"
)

// TopN gives the n greatest items by cmp, greatest first, or all of them if
// there are fewer. The choice and order among items that tie are unspecified.
func TopN[T any](n int, cmp func(a, b T) int) Op[T, []T] {
	if cmp == nil {
		return invalid[T, []T]("TopN", "cmp is nil")
	}
	return greatest("TopN", n, cmp)
}

// BottomN gives the n least items by cmp, least first, or all of them if
// there are fewer. The choice and order among items that tie are unspecified.
func BottomN[T any](n int, cmp func(a, b T) int) Op[T, []T] {
	if cmp == nil {
		return invalid[T, []T]("BottomN", "cmp is nil")
	}
	return greatest("BottomN", n, reversed(cmp))
}

func greatest[T any](constructor string, n int, cmp func(a, b T) int) Op[T, []T] {
	if n < 1 {
		return invalid[T, []T](constructor, "n is %d, and must be at least 1", n)
	}
	descending := reversed(cmp)
	return leaf(fmt.Sprintf("%s(%d)", constructor, n), column.Fold[T, minHeap[T], []T]{
		Add: func(heaps []minHeap[T], slots []int32, items []T) error {
			for i, slot := range slots {
				heaps[slot].offer(items[i], n, cmp)
			}
			return nil
		},
		Combine: func(heap, other *minHeap[T]) error {
			for _, item := range *other {
				heap.offer(item, n, cmp)
			}
			return nil
		},
		Result: func(heap *minHeap[T]) ([]T, error) {
			items := copyOf(*heap)
			slices.SortFunc(items, descending)
			return items, nil
		},
	})
}

// A minHeap is a binary heap with its least item first. Unlike container/heap, it boxes nothing.
type minHeap[T any] []T

// offer keeps item if it is among the n greatest so far. Most are not, which takes one comparison.
func (h *minHeap[T]) offer(item T, n int, cmp func(a, b T) int) {
	if len(*h) < n {
		h.push(item, cmp)
	} else if cmp(item, (*h)[0]) > 0 {
		h.replaceLeast(item, cmp)
	}
}

func (h *minHeap[T]) push(item T, cmp func(a, b T) int) {
	*h = append(*h, item)
	heap, hole := *h, len(*h)-1
	for hole > 0 {
		parent := (hole - 1) / 2
		if cmp(item, heap[parent]) >= 0 {
			break
		}
		heap[hole], hole = heap[parent], parent
	}
	heap[hole] = item
}

func (h *minHeap[T]) replaceLeast(item T, cmp func(a, b T) int) {
	heap, hole := *h, 0
	for child := 1; child < len(heap); child = 2*hole + 1 {
		if child+1 < len(heap) && cmp(heap[child+1], heap[child]) < 0 {
			child++
		}
		if cmp(item, heap[child]) <= 0 {
			break
		}
		heap[hole], hole = heap[child], child
	}
	heap[hole] = item
}
