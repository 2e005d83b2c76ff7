package operator

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Call is a function that can fail, with the service that it needs.
type Call[S, T, R any] struct {
	Open    func(core.Context) (S, error)
	Fn      func(context.Context, S, T) (R, error)
	Timeout time.Duration
}

// bounded returns Fn under the timeout.
func (c Call[S, T, R]) bounded() func(context.Context, S, T) (R, error) {
	if c.Timeout == 0 {
		return c.Fn
	}
	return func(ctx context.Context, service S, item T) (R, error) {
		ctx, cancel := context.WithTimeout(ctx, c.Timeout)
		defer cancel()
		return c.Fn(ctx, service, item)
	}
}

// CallEach emits the call's result for each item, one call at a time, and rejects the items that it fails on.
func CallEach[S, T, R any](call Call[S, T, R]) Supplier {
	fn := call.bounded()
	return transforming(func(ports *core.Ports, out *core.Emitter[R]) (func(core.Batch[T]) error, error) {
		rejecter := ports.Rejecter()
		service, err := call.Open(ports.Context)
		var results []R
		return func(b core.Batch[T]) error {
			for start := 0; ; start++ {
				var cause error
				results, cause = callUntilError(ports.Context.Context, service, fn, b.Items[start:], results)
				out.Emit(results, b.Range(start, start+len(results)))
				if start += len(results); cause == nil {
					return nil
				}
				if err := rejecter.Reject(b, start, cause); err != nil {
					return err
				}
			}
		}, err
	})
}

func callUntilError[S, T, R any](ctx context.Context, service S, fn func(context.Context, S, T) (R, error), items []T, reuse []R) ([]R, error) {
	results := flow.Resize(reuse, len(items))[:len(items)]
	for i := range items {
		result, err := fn(ctx, service, items[i])
		if err != nil {
			return results[:i], err
		}
		results[i] = result
	}
	return results, nil
}
