package operator

import (
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/span"
)

// A splitter sorts the items of a batch by frame.
type splitter struct {
	ends   []int64
	frames *keyspace[int64]
	groups flow.Grouping
	parts  []framePart
}

// A framePart is a batch's items in one frame, in their order.
type framePart struct {
	end   int64
	items flow.Selection
}

// byFrame's result is valid until the next call.
func (s *splitter) byFrame(window span.Window, times []int64) []framePart {
	s.parts = s.parts[:0]
	if end := window.FrameEnd(times[0]); allWithin(times, end-window.Step(), window.Step()) {
		s.parts = append(s.parts, framePart{end, flow.Selection{Hi: len(times)}})
		return s.parts
	}
	if s.frames == nil {
		s.frames, _ = newKeyspace[int64]()
	}
	s.ends = flow.Resize(s.ends, len(times))
	for i, t := range times {
		s.ends[i] = window.FrameEnd(t)
	}
	table := &s.frames.table
	table.Clear()
	slots := s.frames.Insert(table, s.ends)
	s.groups.Sort(slots, table.Len())
	for group, end := range table.Keys() {
		s.parts = append(s.parts, framePart{end, s.groups.Group(group)})
	}
	return s.parts
}

func allWithin(times []int64, start, length int64) bool {
	for _, t := range times {
		if uint64(t-start) >= uint64(length) {
			return false
		}
	}
	return true
}
