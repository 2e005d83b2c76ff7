package sink

import (
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/core"
)

// preparedState names a twoPhase's saved state: its uncommitted transactions, oldest first.
const preparedState = "prepared transactions"

// A twoPhase is a processor that takes a [Tx] through the steps of the job's snapshots.
type twoPhase[T, X any] struct {
	ctx core.Context
	tx  Tx[T, X]
	ids *idSeries

	gathered []T    // not yet written; its capacity is the size of a full batch
	openID   string // empty unless a transaction is open
	prepared []X
	restored []X // those of all processors, until Start; only a member's first processor has them
}

func newTwoPhase[T, X any](ctx core.Context, tx Tx[T, X]) *twoPhase[T, X] {
	return &twoPhase[T, X]{ctx: ctx, tx: tx, ids: newIDSeries(ctx)}
}

func (p *twoPhase[T, X]) Open(ports *core.Ports) error {
	p.gathered = make([]T, 0, ports.BatchSize())
	return receiver[T](p.gather).Open(ports)
}

func (p *twoPhase[T, X]) Restore(r *core.StateReader) error {
	saved, err := r.All[[]X](preparedState)
	if p.ctx.LocalIndex == 0 {
		p.restored = slices.Concat(saved...)
	}
	return err
}

// Start settles what earlier executions left. The first processor in the cluster does it all, since there
// may be no heir to the one that prepared a transaction, and so that no abort overtakes a commit.
func (p *twoPhase[T, X]) Start() error {
	if p.ctx.GlobalIndex != 0 {
		return nil
	}
	return p.settle(p.restored, p.ids.isStale)
}

func (p *twoPhase[T, X]) settle(prepared []X, stale func(id string) bool) error {
	p.prepared, p.restored = prepared, nil
	if err := p.Commit(); err != nil {
		return err
	}
	if err := p.tx.AbortStale(p.ctx.Context, p.ids.prefix, stale); err != nil {
		return fmt.Errorf("aborting the transactions of earlier executions: %w", err)
	}
	return nil
}

// gather makes full batches again of the small ones that a slow sink is given, since a write may cost as much for one item as for many.
func (p *twoPhase[T, X]) gather(items []T) error {
	for len(items) > 0 {
		n := min(len(items), cap(p.gathered)-len(p.gathered))
		p.gathered, items = append(p.gathered, items[:n]...), items[n:]
		if len(p.gathered) == cap(p.gathered) {
			if err := p.write(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *twoPhase[T, X]) write() error {
	if len(p.gathered) == 0 {
		return nil
	}
	if p.openID == "" {
		p.openID = p.ids.next()
		if err := p.tx.Begin(p.ctx.Context, p.openID); err != nil {
			return fmt.Errorf("beginning transaction %s: %w", p.openID, err)
		}
	}
	if err := p.tx.Write(p.ctx.Context, p.gathered); err != nil {
		return fmt.Errorf("writing in transaction %s: %w", p.openID, err)
	}
	clear(p.gathered)
	p.gathered = p.gathered[:0]
	return nil
}

func (p *twoPhase[T, X]) Flush() error {
	if p.ctx.Guarantee == core.ExactlyOnce {
		return p.write()
	}
	if err := p.Prepare(); err != nil {
		return err
	}
	return p.Commit()
}

func (p *twoPhase[T, X]) Prepare() error {
	if err := p.write(); err != nil || p.openID == "" {
		return err
	}
	prepared, err := p.tx.Prepare(p.ctx.Context)
	if err != nil {
		return fmt.Errorf("preparing transaction %s: %w", p.openID, err)
	}
	p.prepared, p.openID = append(p.prepared, prepared), ""
	return nil
}

// Save puts even an empty list, so that an X that cannot be saved is found before any input is read.
func (p *twoPhase[T, X]) Save(w *core.StateWriter) error {
	w.Put(preparedState, p.prepared)
	return nil
}

func (p *twoPhase[T, X]) Commit() error {
	for _, prepared := range p.prepared {
		if err := p.tx.Commit(p.ctx.Context, prepared); err != nil {
			return fmt.Errorf("committing a transaction: %w", err)
		}
	}
	p.prepared = nil
	return nil
}

func (p *twoPhase[T, X]) Close() error { return p.tx.Close() }
