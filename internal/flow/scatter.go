package flow

// A Scatter sorts the indexes of a batch's items by the processor that owns their key partition.
type Scatter struct {
	owner   [KeyPartitions]uint16
	indexes [][]int32
}

// ByOwner returns, for each of n processors, the indexes whose partitions it owns.
// The result is valid until the next call.
func (s *Scatter) ByOwner(partitions []uint16, n int) [][]int32 {
	if len(s.indexes) != n {
		s.indexes = make([][]int32, n)
		for p := range s.owner {
			s.owner[p] = uint16(p % n)
		}
	}
	for i := range s.indexes {
		s.indexes[i] = s.indexes[i][:0]
	}
	for i, p := range partitions {
		owned := &s.indexes[s.owner[p]]
		*owned = append(*owned, int32(i))
	}
	return s.indexes
}
