package operator

import "github.com/ramjet/ramjet/internal/memory"

// These are the operators whose state can grow. Each is a [core.Holder], and leaves out
// its scratch slices: what those point to has been passed on, and may be changing.

func (a *aggregator[K, R, O]) Held() []any {
	return []any{memory.Except{Pointer: a.writer}, &a.windowState, a.behind}
}

func (f *folder[K, R]) Held() []any { return []any{f.frames} }

func (j *joiner[K, T, U, R]) Held() []any {
	return []any{j.space, &j.left.items, &j.left.expiries, &j.right.items, &j.right.expiries}
}

func (p *perKey[T, K, R]) Held() []any { return []any{p.space, p.columns} }

func (p *processor[K, T, S, R]) Held() []any {
	return []any{p.space, p.states, p.lastSeen, &p.waiting, &p.timers}
}

func (t *tableBuilder[K, U]) Held() []any { return []any{t.space, t.rows, t.slots} }

func (p *prober[T, K, U, R]) Held() []any {
	if !p.answersForTable {
		return nil
	}
	return []any{p.table}
}

// Held judges the runs by the one that is filling, as other goroutines are sorting them.
func (s *sorter[T]) Held() []any {
	items := len(s.filling)
	for _, run := range s.runs {
		items += len(run)
	}
	return []any{memory.Like{Sample: s.filling, Len: items}}
}
