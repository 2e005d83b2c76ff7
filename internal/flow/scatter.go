package flow

// A Scatter sorts the indexes of a batch's items by the processor that owns their key partition.
type Scatter struct {
	ownerOf [KeyPartitions]uint16
	indexes [][]int32
}

// ByOwner returns, for each of n processors, the indexes whose partitions it owns.
// The result is valid until the next call.
func (s *Scatter) ByOwner(partitions []uint16, n int) [][]int32 {
	if len(s.indexes) != n {
		s.indexes = make([][]int32, n)
		for p := range s.ownerOf {
			s.ownerOf[p] = uint16(p % n)
		}
	}
	if n == 2 {
		s.byParity(partitions)
		return s.indexes
	}
	for i := range s.indexes {
		s.indexes[i] = s.indexes[i][:0]
	}
	for i, p := range partitions {
		owned := &s.indexes[s.ownerOf[p]]
		*owned = append(*owned, int32(i))
	}
	return s.indexes
}

// byParity keeps both lengths in registers. With two owners, each append would wait for the last one's store half of the time.
func (s *Scatter) byParity(partitions []uint16) {
	even, odd, odds := Resize(s.indexes[0], len(partitions)), Resize(s.indexes[1], len(partitions)), 0
	for i, p := range partitions {
		even[i-odds], odd[odds] = int32(i), int32(i)
		odds += int(p & 1)
	}
	s.indexes[0], s.indexes[1] = even[:len(partitions)-odds], odd[:odds]
}
