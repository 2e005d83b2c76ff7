package sink

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/ramjet/ramjet/core"
)

// Func returns a sink that calls fn with each item. An error fails the job.
// fn is called by one goroutine at a time, even if several stages or jobs write to the sink.
// In a cluster, each member calls its own fn with the items that it has.
func Func[T any](fn func(T) error) core.Sink[T] {
	var mu sync.Mutex
	receive := receiver[T](func(items []T) error {
		mu.Lock()
		defer mu.Unlock()
		for _, item := range items {
			if err := fn(item); err != nil {
				return err
			}
		}
		return nil
	})
	v := core.SinkVertex[T]{Name: "func", Supplier: receive.supplier(), LocalParallelism: 1}
	if fn == nil {
		v.Err = errors.New("the function is nil")
	}
	return v
}

// Logger returns a sink that writes one record at level Info to the job's
// logger for each item, with the item as the attribute "item".
func Logger[T any]() core.Sink[T] {
	return New("logger", func(ctx core.Context) (*slog.Logger, error) { return ctx.Logger, nil }).
		Receive(func(ctx context.Context, logger *slog.Logger, item T) error {
			logger.LogAttrs(ctx, slog.LevelInfo, "received", slog.Any("item", item))
			return nil
		})
}

// Discard returns a sink that drops its items.
func Discard[T any]() core.Sink[T] {
	drop := receiver[T](func([]T) error { return nil })
	return core.SinkVertex[T]{Name: "discard", Supplier: drop.supplier(), OrderFree: true, Idempotent: true}
}
