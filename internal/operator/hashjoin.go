package operator

import (
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
	"github.com/ramjet/ramjet/internal/state"
)

// A JoinTable is the finished table of a hash join. All of a member's probing processors read the same one.
type JoinTable[K comparable, U any] struct {
	keys keyed.Table[K]
	rows []U
	// The rows of slot s are rows[starts[s]:starts[s+1]]. If each key has one row, starts is nil and that is rows[s].
	starts []int32
}

// BuildTable reads all its input and emits one [*JoinTable]. If there are several processors, each must get all the rows.
func BuildTable[U any, K comparable](key func(U) K) Supplier {
	return supplying(func() core.Processor { return &tableBuilder[K, U]{key: key} })
}

type tableBuilder[K comparable, U any] struct {
	key   func(U) K
	space *keyspace[K]
	rows  []U
	slots []int32 // of each row
	saves bool    // for all the processors
	out   *core.Emitter[*JoinTable[K, U]]
}

func (t *tableBuilder[K, U]) Open(ports *core.Ports) (err error) {
	t.out, t.saves = ports.Emitter(core.Output[*JoinTable[K, U]](0)), ports.Context.GlobalIndex == 0
	ports.Receive(core.Input[U](0), func(b core.Batch[U]) error {
		t.add(b.Items)
		return nil
	})
	t.space, err = newKeyspace[K]()
	return err
}

func (t *tableBuilder[K, U]) add(rows []U) {
	t.slots = append(flow.Reserve(t.slots, len(rows)), t.space.slotsOf(rows, t.key)...)
	t.rows = append(flow.Reserve(t.rows, len(rows)), rows...)
}

// Save is called before the first row and after the last, as no barrier passes while the table is awaited.
func (t *tableBuilder[K, U]) Save(to *core.StateWriter) error {
	if t.saves {
		(*state.Writer)(to).PutLasting("table", new(*flow.Part), t.rows)
	}
	return nil
}

func (t *tableBuilder[K, U]) Restore(from *core.StateReader) error {
	tables, err := from.All[[]U]("table")
	for _, rows := range tables {
		for chunk := range slices.Chunk(rows, keysPerCall) {
			t.add(chunk)
		}
	}
	return err
}

func (t *tableBuilder[K, U]) Complete() error {
	table := &JoinTable[K, U]{keys: t.space.table, rows: t.rows}
	if table.keys.Len() < len(t.rows) {
		var groups flow.Grouping
		groups.Sort(t.slots, table.keys.Len())
		table.rows, table.starts = flow.Append(nil, t.rows, flow.At(groups.Order)), groups.Starts
		t.rows = table.rows
	}
	t.out.Add(table)
	return nil
}

// A Probe describes the probing side of a hash join.
type Probe[T any, K comparable, U, R any] struct {
	Key     func(T) K
	Matched func(T, U) R
	// Unmatched gives the result for an item that has no row. If it is nil, the item is dropped.
	Unmatched func(T) R
}

// ProbeTable joins the items of input 0 with the table that comes first, on input 1.
func ProbeTable[T any, K comparable, U, R any](probe Probe[T, K, U, R]) Supplier {
	return supplying(func() core.Processor { return &prober[T, K, U, R]{Probe: probe} })
}

type prober[T any, K comparable, U, R any] struct {
	Probe[T, K, U, R]
	table  *JoinTable[K, U]
	finder *keyed.Finder[K]
	keys   []K
	rows   []U
	out    expander[R]

	answersForTable bool // to the memory budget
}

func (p *prober[T, K, U, R]) Open(ports *core.Ports) (err error) {
	p.out = expander[R]{out: ports.Emitter(core.Output[R](0)), limit: ports.BatchSize()}
	p.answersForTable = ports.Context.LocalIndex == 0
	ports.Receive(core.Input[T](0), p.receive)
	ports.Receive(core.Input[*JoinTable[K, U]](1), func(b core.Batch[*JoinTable[K, U]]) error {
		p.table = b.Items[0]
		return nil
	})
	p.finder, err = keyed.NewFinder[K]()
	return err
}

func (p *prober[T, K, U, R]) receive(b core.Batch[T]) error {
	p.keys = flow.Map(p.keys, b.Items, p.Key)
	slots := p.finder.Lookup(&p.table.keys, p.keys)
	if p.table.starts == nil && allFound(slots) {
		// Fetching the rows in a pass of their own overlaps their cache misses.
		p.rows = flow.Append(p.rows[:0], p.table.rows, flow.At(slots))
		p.out.results = zip(p.out.results, b.Items, p.rows, p.Matched)
		p.out.out.Emit(p.out.results, b.Stamps)
		p.out.results = p.out.results[:0]
		return nil
	}
	e := &p.out
	e.begin(b.Stamps)
	for i, slot := range slots {
		for _, row := range p.table.rowsOf(slot) {
			e.add(p.Matched(b.Items[i], row))
		}
		if slot < 0 && p.Unmatched != nil {
			e.add(p.Unmatched(b.Items[i]))
		}
		e.nextItem()
	}
	e.flush()
	return nil
}

func (t *JoinTable[K, U]) rowsOf(slot int32) []U {
	switch {
	case slot < 0:
		return nil
	case t.starts == nil:
		return t.rows[slot : slot+1]
	}
	return t.rows[t.starts[slot]:t.starts[slot+1]]
}

func allFound(slots []int32) bool {
	var signs int32
	for _, slot := range slots {
		signs |= slot
	}
	return signs >= 0
}

func zip[T, U, R any](reuse []R, items []T, rows []U, fn func(T, U) R) []R {
	results := flow.Resize(reuse, len(items))[:len(items)]
	rows = rows[:len(items)]
	for i := range items {
		results[i] = fn(items[i], rows[i])
	}
	return results
}
