package exec

import (
	"maps"
	"weak"

	"github.com/ramjet/ramjet/internal/flow"
)

// A partitionTable gives each of another member's partitions one identity on this member. It does not keep
// them alive: once nothing refers to one, a new identity cannot be told from the old. The zero value is empty.
type partitionTable struct {
	bySerial map[uint64]weak.Pointer[flow.Partition]
	pruneAt  int
}

func (t *partitionTable) find(serial uint64, name, way []byte) *flow.Partition {
	if p := t.bySerial[serial].Value(); p != nil {
		return p
	}
	if len(t.bySerial) >= t.pruneAt {
		t.prune()
	}
	p := flow.NewPartition(string(name))
	p.Way, t.bySerial[serial] = string(way), weak.Make(p)
	return p
}

func (t *partitionTable) prune() {
	const least = 64
	if t.bySerial == nil {
		t.bySerial = map[uint64]weak.Pointer[flow.Partition]{}
	}
	maps.DeleteFunc(t.bySerial, func(_ uint64, p weak.Pointer[flow.Partition]) bool { return p.Value() == nil })
	t.pruneAt = 2*len(t.bySerial) + least
}
