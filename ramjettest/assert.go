package ramjettest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet/core"
)

// The assertion sinks fail the job if what they receive is not as wanted. They compare
// with [reflect.DeepEqual], and remember their items through a job's restarts.

// AssertOrdered checks, at the end of the input, that it was exactly want.
func AssertOrdered[T any](want ...T) core.Sink[T] {
	return AssertCollected(func(got []T) error { return compareOrdered(got, want) })
}

// AssertAnyOrder checks, at the end of the input, that it was want in any order.
func AssertAnyOrder[T any](want ...T) core.Sink[T] {
	return AssertCollected(func(got []T) error {
		if missing, extra := difference(want, got), difference(got, want); len(missing)+len(extra) > 0 {
			return fmt.Errorf("missing %s; unexpected %s", brief(missing), brief(extra))
		}
		return nil
	})
}

// AssertContains checks, at the end of the input, that it had all of want.
func AssertContains[T any](want ...T) core.Sink[T] {
	return AssertCollected(func(got []T) error {
		if missing := difference(want, got); len(missing) > 0 {
			return fmt.Errorf("missing %s", brief(missing))
		}
		return nil
	})
}

// AssertCollected calls check with all the items, at the end of the input.
func AssertCollected[T any](check func([]T) error) core.Sink[T] { return assertion(check, 0) }

// ErrAssertionMet is the cause with which [AssertEventually] ends a job.
var ErrAssertionMet = errors.New("the assertion has been met")

// AssertEventually is for unbounded input. It calls check with all the items so far whenever more have come.
// Once that returns nil it ends the job with [ErrAssertionMet]; after the timeout, or at the end of the input, with check's error.
func AssertEventually[T any](timeout time.Duration, check func([]T) error) core.Sink[T] {
	return assertion(check, max(timeout, 1))
}

func assertion[T any](check func([]T) error, timeout time.Duration) core.Sink[T] {
	var byJob sync.Map // job ID to *[]T
	return core.SinkVertex[T]{Name: "assertion", LocalParallelism: 1, Supplier: core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
		items, _ := byJob.LoadOrStore(ctx.JobID+ctx.StageName, new([]T))
		return &asserter[T]{check, timeout, items.(*[]T)}, nil
	})}
}

type asserter[T any] struct {
	check   func([]T) error
	timeout time.Duration // 0 unless the check is to hold eventually
	items   *[]T
}

func (a *asserter[T]) Open(ports *core.Ports) error {
	ports.Receive(core.Input[T](0), func(b core.Batch[T]) error {
		*a.items = append(*a.items, b.Items...)
		return nil
	})
	if a.timeout > 0 {
		ports.WakeAfter(a.timeout)
	}
	return nil
}

func (a *asserter[T]) Flush() error {
	if a.timeout > 0 && a.check(*a.items) == nil {
		return ErrAssertionMet
	}
	return nil
}

func (a *asserter[T]) OnWake() error { return a.Complete() }

func (a *asserter[T]) Complete() error {
	if err := a.check(*a.items); err != nil || a.timeout == 0 {
		return err
	}
	return ErrAssertionMet
}

func compareOrdered[T any](got, want []T) error {
	at := 0
	for at < min(len(got), len(want)) && reflect.DeepEqual(got[at], want[at]) {
		at++
	}
	if at == len(got) && at == len(want) {
		return nil
	}
	return fmt.Errorf("got %d items, want %d; from index %d, got %s, want %s", len(got), len(want), at, brief(got[at:]), brief(want[at:]))
}

// difference returns the items of a that b does not have as often.
func difference[T any](a, b []T) (rest []T) {
	b = slices.Clone(b)
	for _, item := range a {
		if at := slices.IndexFunc(b, func(other T) bool { return reflect.DeepEqual(item, other) }); at < 0 {
			rest = append(rest, item)
		} else {
			b[at] = b[0]
			b = b[1:]
		}
	}
	return rest
}

func brief[T any](items []T) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%+v and %d more", items[:shown], len(items)-shown)
	}
	return fmt.Sprintf("%+v", items)
}
