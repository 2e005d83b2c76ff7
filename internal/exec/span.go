package exec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A vertex's processors are numbered across its members in turn: processor i is number i/members on
// member i%members. So key partition p is on member p%members, however many processors each one has.

// total is the number of processors on all members.
func (v *vertex) total() int { return v.parallelism * v.members }

func (l *Layout) membersOf(v *flow.Vertex) int {
	if v.Confined {
		return 1
	}
	return l.config.size()
}

// span decides whether an edge leads from member to member. In a submitted job it refuses,
// even on one member, what would not work on several.
func (l *Layout) span(e *edge) error {
	stays := e.Local || e.Routing == flow.Isolated
	leaves := !stays && (!e.From.Confined || !e.To.Confined)
	e.crosses = leaves && l.config.size() > 1
	switch {
	case e.Local && e.Routing == flow.Partitioned:
		return errors.New("a partitioned edge cannot be local")
	case !l.config.Submitted:
	case stays && e.To.Confined && !e.From.Confined:
		return errors.New("it runs on one member, which an isolated or local edge from all members cannot reach")
	case leaves && e.From.Err == nil && e.To.Err == nil:
		if _, err := e.NewCarrier(); err != nil {
			return fmt.Errorf("its input cannot be encoded, as a submitted job's must: %w", err)
		}
	}
	return nil
}

// ends returns how many producers and consumers an edge joins: those of all members if it crosses, and otherwise one member's.
func (e *edge) ends() (producers, consumers int) {
	if e.crosses {
		return e.from.total(), e.to.total()
	}
	return e.from.parallelism, e.to.parallelism
}

// consumersOf returns the processors to which a producer sends, both counted as by ends.
func (e *edge) consumersOf(producer int) []int {
	first, step := 0, 1
	producers, consumers := e.ends()
	switch {
	case e.Routing == flow.AllToOne:
		step = consumers
	case e.Routing != flow.Isolated:
	case e.Ordered:
		first, step = producer%cmp.Or(e.from.dealers, producers)%consumers, consumers
	default:
		first, step = producer%consumers, min(producers, consumers)
	}
	var indexes []int
	for i := first; i < consumers; i += step {
		indexes = append(indexes, i)
	}
	return indexes
}

// Owned returns the key partitions of a vertex whose processors are on this member. With no processors here it has none.
func (l *Layout) Owned(v *flow.Vertex) state.PartitionSet {
	return state.PartitionsWhere(func(partition int) bool { return partition%l.membersOf(v) == l.config.Self })
}

// fingerprint is the same on members whose layouts fit each other.
func (l *Layout) fingerprint() uint64 {
	description := []byte(l.Text())
	for _, e := range l.edges {
		description = fmt.Appendln(description, e.from.Name, e.from.members, e.to.Name, e.to.members, e.crosses, e.Items.Type())
	}
	return xxh3.Hash(description)
}
