package state

import (
	"slices"

	"github.com/ramjet/ramjet/internal/flow"
)

// A PartitionSet has a bit for each key partition.
type PartitionSet [(flow.KeyPartitions + 63) / 64]uint64

// PartitionsWhere returns the set of the partitions for which in is true.
func PartitionsWhere(in func(partition int) bool) (set PartitionSet) {
	for partition := range flow.KeyPartitions {
		if in(partition) {
			set.add(partition)
		}
	}
	return set
}

func (s *PartitionSet) add(partition int) { s[partition/64] |= 1 << (partition % 64) }

// IsZero reports whether the set is empty.
func (s PartitionSet) IsZero() bool { return s == PartitionSet{} }

// And returns the partitions that are in both sets.
func (s PartitionSet) And(other PartitionSet) PartitionSet {
	for i := range s {
		s[i] &= other[i]
	}
	return s
}

// PartitionsOf returns the partitions in which a part has rows. A value has none.
func PartitionsOf(data []byte) (set PartitionSet) {
	eachSection(data, func(partition int, _ []byte) { set.add(partition) })
	return set
}

// Trim returns a copy of a table that has only the rows of some partitions.
func Trim(data []byte, kept PartitionSet) []byte {
	pieces := [][]byte{nil}
	header := eachSection(data, func(partition int, section []byte) {
		if kept[partition/64]&(1<<(partition%64)) != 0 {
			pieces = append(pieces, section)
		}
	})
	pieces[0] = header
	return slices.Concat(pieces...)
}

// eachSection visits the sections of a part that a [Writer] has made, and returns what comes before them.
func eachSection(data []byte, visit func(partition int, section []byte)) (header []byte) {
	p, err := parsePart(data)
	if err != nil || p.kind != tablePart {
		return data
	}
	for c := (cursor{data: p.body}); len(c.data) > 0; {
		rest := c.data
		if partition, _ := c.section(); !c.failed && partition < flow.KeyPartitions {
			visit(partition, rest[:len(rest)-len(c.data)])
		}
	}
	return data[:len(data)-len(p.body)]
}
