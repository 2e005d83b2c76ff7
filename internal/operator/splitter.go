package operator

import (
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/span"
)

// A splitter sorts the items of a batch by frame.
type splitter struct {
	ends             []int64
	groupOf, groupAt []int32 // by item, and by millisecond
	frames           *keyspace[int64]
	groups           flow.Grouping
	parts            []framePart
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
	var groupOf []int32
	var ends []int64
	if first, last := extremes(times); last-first < int64(len(times)) {
		groupOf, ends = s.byTable(window, times, first, last)
	} else {
		groupOf, ends = s.byHash(window, times)
	}
	s.groups.Sort(groupOf, len(ends))
	for group, end := range ends {
		if items := s.groups.Group(group); items.Len() > 0 {
			s.parts = append(s.parts, framePart{end, items})
		}
	}
	return s.parts
}

// byTable is for times that lie close together. It works out the frame of each millisecond, not of each item.
func (s *splitter) byTable(window span.Window, times []int64, first, last int64) (groupOf []int32, ends []int64) {
	groupAt, groupOf := flow.Resize(s.groupAt, int(last-first)+1), flow.Resize(s.groupOf, len(times))
	ends = s.ends[:0]
	ends = append(ends, window.FrameEnd(first))
	for i := range groupAt {
		if end := ends[len(ends)-1]; first+int64(i) == end {
			ends = append(ends, end+window.Step())
		}
		groupAt[i] = int32(len(ends) - 1)
	}
	for i, t := range times {
		groupOf[i] = groupAt[t-first]
	}
	s.groupAt, s.groupOf, s.ends = groupAt, groupOf, ends
	return groupOf, ends
}

func (s *splitter) byHash(window span.Window, times []int64) (groupOf []int32, ends []int64) {
	if s.frames == nil {
		s.frames, _ = newKeyspace[int64]()
	}
	s.ends = flow.Map(s.ends, times, window.FrameEnd)
	table := &s.frames.table
	table.Clear()
	groupOf = s.frames.Insert(table, s.ends)
	return groupOf, table.Keys()
}

func extremes(times []int64) (first, last int64) {
	first, last = times[0], times[0]
	for _, t := range times {
		first, last = min(first, t), max(last, t)
	}
	return first, last
}

func allWithin(times []int64, start, length int64) bool {
	for _, t := range times {
		if uint64(t-start) >= uint64(length) {
			return false
		}
	}
	return true
}
