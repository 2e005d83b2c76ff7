package column

import (
	"slices"
	"sync"
)

// scratch lends slices for the results of inner columns. It belongs to an
// operation and not to a column, because there may be a million columns.
type scratch[R any] struct{ pool sync.Pool }

// borrow returns a slice of length n, to be given to release.
func (s *scratch[R]) borrow(n int) *[]R {
	buf, ok := s.pool.Get().(*[]R)
	if !ok {
		buf = new([]R)
	}
	*buf = slices.Grow((*buf)[:0], n)[:n]
	return buf
}

func (s *scratch[R]) release(buf *[]R) {
	clear(*buf)
	s.pool.Put(buf)
}
