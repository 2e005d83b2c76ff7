package core

import (
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A Guarantee says how often a job's results take effect when it is restarted.
type Guarantee = flow.Guarantee

const (
	// ExactlyOnce has sinks write in transactions that commit with the job's snapshots.
	ExactlyOnce = flow.ExactlyOnce
	// AtLeastOnce keeps state exact, but has sinks write at once, so a restart repeats some results.
	AtLeastOnce = flow.AtLeastOnce
	// NoGuarantee takes no snapshots. A restart begins afresh.
	NoGuarantee = flow.NoGuarantee
)

// An execution calls the interfaces in this file in this order:
//
//	create, Open, Restore, Start, { input, Prepare, Save, Commit }, Complete, Prepare, Save, Commit, Close
//
// A [SourceProcessor] may implement them too. It is then called between fills.

// A Snapshotter has state that must survive a restart.
type Snapshotter interface {
	// Save is called before the first item, at each snapshot, and after the last item.
	Save(*StateWriter) error
	// Restore is called if any of the vertex's processors saved something. There may now be more or fewer of them.
	Restore(*StateReader) error
}

// A Starter is called once every processor of the job has been restored, and before any gets input. It must not emit.
type Starter interface {
	Start() error
}

// A Preparer is called when all the input before a snapshot has come, and none after it; and again after Complete.
// It may emit. It is also called for the commits of a run that keeps no snapshots.
type Preparer interface {
	Prepare() error
}

// A Committer is told that a snapshot has been committed which holds all that it has prepared and saved.
// Not every snapshot is committed. A source is told only after the sinks, and only if a crash
// can no longer lose the results of what it had read.
type Committer interface {
	Commit() error
}

// A StateWriter takes a processor's state. Each piece has a name, which Restore asks for.
//
// State is encoded by field name. It may hold numbers, strings, times, arrays, slices, maps, pointers,
// structs whose fields are all exported, and types with MarshalBinary and UnmarshalBinary.
// Anything else fails the job before it reads any input.
type StateWriter state.Writer

// Put saves a value that every processor will get.
func (w *StateWriter) Put[S any](name string, value S) { (*state.Writer)(w).Put(name, value) }

// PutKeyed saves values[i] for the processor that will own keys[i] on a partitioned edge. It keeps neither slice.
func (w *StateWriter) PutKeyed[K comparable, S any](name string, keys []K, values []S) {
	(*state.Writer)(w).PutTable(name, 0, keys, flow.Selection{Hi: len(keys)}, codec.VectorOf(&values))
}

// A StateReader gives a processor the state that its vertex saved.
type StateReader state.Reader

// All returns the values that all of the vertex's processors put under a name, in the order of their global indexes.
func (r *StateReader) All[S any](name string) ([]S, error) {
	saved, err := (*state.Reader)(r).All[S](name)
	return flow.Map(nil, saved, func(s state.Saved[S]) S { return s.Value }), err
}

// Keyed returns the keys that this processor owns, of all that were put under a name, with their values.
func (r *StateReader) Keyed[K comparable, S any](name string) (keys []K, values []S, err error) {
	err = (*state.Reader)(r).Tables(name, func(t *state.Table[K]) error {
		keys = append(keys, t.Keys...)
		return t.Append(codec.VectorOf(&values))
	})
	return keys, values, err
}

// A MismatchError says that state cannot be saved, or that a snapshot does not fit the program. Trying again would not help.
type MismatchError = state.MismatchError

func addRecoveryHooks(hooks *flow.Hooks, processor any, ports *Ports) {
	if p, ok := processor.(Snapshotter); ok {
		hooks.Save = func() ([]*flow.Part, error) {
			var w state.Writer
			if err := p.Save((*StateWriter)(&w)); err != nil {
				return nil, err
			}
			return w.Parts()
		}
		hooks.Restore = func(saved flow.SavedVertex) error {
			r, err := state.NewReader(saved, ports.Context.GlobalIndex, ports.Context.TotalParallelism)
			if err != nil {
				return err
			}
			if err := p.Restore((*StateReader)(r)); err != nil {
				return err
			}
			return r.Unclaimed()
		}
	}
	if p, ok := processor.(Starter); ok {
		hooks.Start = p.Start
	}
	if p, ok := processor.(Preparer); ok {
		hooks.Prepare = func() error { return ports.settle(p.Prepare()) }
	}
	if p, ok := processor.(Committer); ok {
		hooks.Commit = p.Commit
	}
}
