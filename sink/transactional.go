package sink

import (
	"context"
	"errors"
	"slices"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
)

// A Tx writes items of T in two-phase transactions. X names a prepared transaction and is
// kept in the job's snapshots, so it must be of a type that a [core.StateWriter] can save.
//
// Each processor has a Tx of its own, and calls one method at a time. It has at most one open
// transaction, but may have several prepared ones. After an error it calls only Close.
type Tx[T, X any] interface {
	// Begin opens a transaction. It is called only when there are items to write.
	//
	// The id is unique, and starts with the job and stage. It is shorter than 200 bytes, and
	// has only ASCII letters, digits, '-' and '_', so it is safe in file names and quoted strings.
	Begin(ctx context.Context, id string) error
	// Write adds items to the open transaction. It must not change or keep the slice.
	Write(ctx context.Context, items []T) error
	// Prepare ends the open transaction, and leaves it so that it can be committed even after a crash.
	Prepare(ctx context.Context) (X, error)
	// Commit makes a prepared transaction take effect. A processor's transactions are committed in order.
	// It may be called again for one that is committed, and on another Tx, on any member of the cluster.
	// So it must fail, and not succeed, for one that is out of its reach.
	Commit(ctx context.Context, prepared X) error
	// AbortStale aborts the transactions whose ids start with prefix and for which stale is true: those
	// of the job's earlier executions. It runs once per execution, on one member, after the restored commits and before any Begin.
	AbortStale(ctx context.Context, prefix string, stale func(id string) bool) error
	// Close runs once, however the execution ends. It should abort the open
	// transaction, if there is one, and must leave the prepared ones as they are.
	Close() error
}

// Transactional returns a sink whose writes take effect exactly once, because its transactions
// commit with the job's snapshots. open runs once for each processor and execution.
//
// In a job with a weaker guarantee than [core.ExactlyOnce], a transaction commits
// as soon as no more items are ready, and at least every 100 ms while they keep coming.
func Transactional[T, X any, W Tx[T, X]](name string, open func(core.Context) (W, error)) TransactionalSink[T] {
	v := core.SinkVertex[T]{Name: name, LocalParallelism: 1, Buffered: true, Transactional: true}
	v.Supplier = core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
		tx, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return newTwoPhase[T, X](ctx, tx), nil
	})
	if open == nil {
		v.Err = errors.New("the open function is nil")
	}
	return TransactionalSink[T]{v}
}

// A TransactionalSink writes through a [Tx]. See [Transactional].
type TransactionalSink[T any] struct{ vertex core.SinkVertex[T] }

// LocalParallelism sets the number of processors on each member. The default is 1.
// It may differ from that of the execution whose snapshot is restored.
func (s TransactionalSink[T]) LocalParallelism(n int) TransactionalSink[T] {
	s.vertex.LocalParallelism, s.vertex.Err = n, errors.Join(s.vertex.Err, checkParallelism(n))
	return s
}

// Permission is as for [Custom.Permission].
func (s TransactionalSink[T]) Permission(permission string) TransactionalSink[T] {
	s.vertex.Permissions = append(slices.Clip(s.vertex.Permissions), access.Permission(permission))
	return s
}

// SinkVertex implements [core.Sink].
func (s TransactionalSink[T]) SinkVertex() core.SinkVertex[T] { return s.vertex }
