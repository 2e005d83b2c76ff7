package operator

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// Sort emits its input in order when that has ended. Equal items keep their order.
// It sorts runs on all cores while it receives, and merges them as it emits.
func Sort[T any](cmp func(a, b T) int) Supplier {
	return supplying(func() core.Processor {
		return &sorter[T]{cmp: cmp, cores: make(chan struct{}, runtime.GOMAXPROCS(0))}
	})
}

// runLength keeps the sorting of a run within a core's cache, and short enough not to delay a cancellation.
const runLength = 1 << 16

type sorter[T any] struct {
	cmp       func(a, b T) int
	ctx       core.Context
	out       *core.Emitter[T]
	runs      [][]T
	saved     []*flow.Part // for each run
	filling   []T
	completed bool
	cores     chan struct{} // holds a token for each run that is being sorted
}

func (s *sorter[T]) Open(ports *core.Ports) error {
	s.ctx, s.out = ports.Context, ports.Emitter(core.Output[T](0))
	ports.Receive(core.Input[T](0), func(b core.Batch[T]) error { return s.add(b.Items) })
	return nil
}

func (s *sorter[T]) add(items []T) error {
	if len(s.filling)+len(items) > runLength {
		if err := s.cutRun(); err != nil {
			return err
		}
		s.filling = make([]T, 0, runLength)
	}
	s.filling = append(flow.Reserve(s.filling, len(items)), items...)
	return nil
}

func (s *sorter[T]) cutRun() error {
	run := s.filling
	if len(run) == 0 {
		return nil
	}
	if err := s.takeCore(); err != nil {
		return err
	}
	s.runs, s.filling = append(s.runs, run), nil
	s.ctx.Go(func(context.Context) error {
		mergeSort(slices.Clone(run), run, s.cmp)
		<-s.cores // not deferred: after a panic, the run must not look sorted
		return nil
	})
	return nil
}

func (s *sorter[T]) takeCore() error {
	select {
	case s.cores <- struct{}{}:
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// awaitRuns returns when all runs are sorted.
func (s *sorter[T]) awaitRuns() error {
	for range cap(s.cores) {
		if err := s.takeCore(); err != nil {
			return err
		}
	}
	for range cap(s.cores) {
		<-s.cores
	}
	return nil
}

func (s *sorter[T]) Complete() error {
	if err := errors.Join(s.cutRun(), s.awaitRuns()); err != nil {
		return err
	}
	s.merge()
	s.runs, s.completed = nil, true
	return nil
}

func (s *sorter[T]) Save(to *core.StateWriter) error {
	if err := s.awaitRuns(); err != nil || s.completed {
		return err
	}
	s.saved = flow.Extend(s.saved, len(s.runs))
	for i, run := range s.runs {
		(*state.Writer)(to).PutLasting("items", &s.saved[i], run)
	}
	to.Put("items", s.filling)
	return nil
}

// Restore sorts the runs again, in case the order has been changed.
func (s *sorter[T]) Restore(from *core.StateReader) error {
	runs, err := from.All[[]T]("items")
	for i := 0; err == nil && i < len(runs); i++ {
		err = s.add(runs[i])
	}
	return err
}

// merge plays a tournament between the runs' first items. Node n of the tree
// holds the loser of its match, so a new item needs one comparison per level.
func (s *sorter[T]) merge() {
	runs, k := s.runs, len(s.runs)
	if k == 0 {
		return
	}
	beats := func(a, b int) bool {
		if len(runs[a]) == 0 || len(runs[b]) == 0 {
			return len(runs[a]) > 0
		}
		order := s.cmp(runs[a][0], runs[b][0])
		return order < 0 || order == 0 && a < b
	}
	losers := make([]int, k)
	var play func(node int) int
	play = func(node int) (winner int) {
		if node >= k {
			return node - k
		}
		winner, losers[node] = play(2*node), play(2*node+1)
		if beats(losers[node], winner) {
			winner, losers[node] = losers[node], winner
		}
		return winner
	}
	for winner := play(1); len(runs[winner]) > 0; {
		s.out.Add(runs[winner][0])
		runs[winner] = runs[winner][1:]
		for node := (winner + k) / 2; node > 0; node /= 2 {
			if beats(losers[node], winner) {
				winner, losers[node] = losers[node], winner
			}
		}
	}
}

// mergeSort sorts into to, stably. from holds the same items and is used as scratch.
// The standard library's stable sort works in place, and takes several times as long.
func mergeSort[T any](from, to []T, cmp func(a, b T) int) {
	const inPlace = 12
	if len(to) <= inPlace {
		slices.SortStableFunc(to, cmp)
		return
	}
	mid := len(to) / 2
	mergeSort(to[:mid], from[:mid], cmp)
	mergeSort(to[mid:], from[mid:], cmp)
	left, right, n := from[:mid], from[mid:], 0
	for ; len(left) > 0 && len(right) > 0; n++ {
		if cmp(right[0], left[0]) < 0 {
			to[n], right = right[0], right[1:]
		} else {
			to[n], left = left[0], left[1:]
		}
	}
	copy(to[n+copy(to[n:], left):], right)
}
