package hzproto

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

// fragment returns a piece of message id, made of whole frames.
func fragment(id int64, flags uint16, of []byte) []byte {
	b := append(le.AppendUint64(appendHeader(nil, 8, flags), uint64(id)), of...)
	last := frames(b)
	for rest := last; len(rest) > 0; rest.next() {
		last = rest
	}
	le.PutUint16(last[flagsAt:], last.flags()|flagFinal)
	return b
}

func inFragments(id int64, m []byte) (pieces [][]byte) {
	for rest := frames(m); len(rest) > 0; {
		var flags uint16
		before := rest
		if rest.next(); len(before) == len(m) {
			flags = flagFirstFragment
		} else if len(rest) == 0 {
			flags = flagLastFragment
		}
		pieces = append(pieces, fragment(id, flags, before[:len(before)-len(rest)]))
	}
	return pieces
}

func TestInterleavedFragmentsAreJoined(t *testing.T) {
	whole := ListAddAll.AppendRequest(nil, 1, 2, &ItemsRequest{"l", listOf("a", "", strings.Repeat("b", 3*leastBuffer))})
	var stream []byte
	for i, piece := range inFragments(1, whole) {
		stream = slices.Concat(stream, piece, inFragments(2, whole)[i])
	}
	r := NewReader(bytes.NewReader(append(stream, whole...)))
	for range 3 {
		var got ItemsRequest
		m, err := r.Next()
		if err == nil {
			err = ListAddAll.ReadRequest(m, &got)
		}
		if err != nil || !bytes.Equal(ListAddAll.AppendRequest(nil, 1, 2, &got), whole) {
			t.Fatalf("the message came back changed: %v", err)
		}
	}
}

func TestBadStreamsAreRefusedWithoutWaitingForMore(t *testing.T) {
	head := append(appendHeader(nil, 16, flagUnfragmented), make([]byte, 16)...)
	begins := func(n int) []byte { return bytes.Repeat(appendHeader(nil, 0, flagBegin), n) }
	var manyBegun []byte
	for id := range int64(mostUnfinished + 1) {
		manyBegun = append(manyBegun, fragment(id, flagFirstFragment, nil)...)
	}
	for name, c := range map[string]struct {
		stream []byte
		want   error
	}{
		"huge frame":        {appendHeader(nil, 1<<30, flagUnfragmented), ErrTooLarge},
		"many frames":       {append(head, bytes.Repeat(appendHeader(nil, 0, 0), 1000)...), ErrTooLarge},
		"many fragments":    {append(fragment(1, flagFirstFragment, head), bytes.Repeat(fragment(1, 0, head), 1000)...), ErrTooLarge},
		"many unfinished":   {manyBegun, ErrTooLarge},
		"deep":              {append(head, begins(MaxDepth+1)...), ErrTooLarge},
		"deep in fragments": {append(fragment(1, flagFirstFragment, append(head, begins(MaxDepth)...)), fragment(1, flagLastFragment, begins(1))...), ErrTooLarge},
		"negative length":   {appendHeader(nil, -7, 0), ErrMalformed},
		"short first frame": {appendHeader(nil, 0, flagUnfragmented|flagFinal), ErrMalformed},
		"stray fragment":    {fragment(1, flagLastFragment, head), ErrMalformed},
		"cut off":           {head[:10], io.ErrUnexpectedEOF},
	} {
		r := NewReader(bytes.NewReader(c.stream))
		r.Limit = 4096
		if _, err := r.Next(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestReadingAllocatesNothingPerFrame(t *testing.T) {
	const entries = 5000
	stream := MapFetchEntries.AppendResponse(nil, 1, &Fetched{StartOfScan(), listOf(slices.Repeat([]string{"key", "value"}, entries)...)})
	src := bytes.NewReader(nil)
	r, seen := NewReader(src), 0
	var got Fetched
	allocations := testing.AllocsPerRun(10, func() {
		src.Reset(stream)
		m, _ := r.Next()
		if err := MapFetchEntries.ReadResponse(m, &got); err != nil {
			t.Fatal(err)
		}
		seen = 0
		for range got.Items.Entries() {
			seen++
		}
	})
	if seen != entries || allocations > 4 {
		t.Errorf("%d entries took %v allocations", seen, allocations)
	}
}

func FuzzReader(f *testing.F) {
	members := MembersChanged.Append(nil, 1, AnyPartition, &MembersView{1, []Member{{Endpoints: make([]Pair[Endpoint, Address], 1)}}})
	f.Add(members)
	f.Add(slices.Concat(inFragments(1, members)...))
	f.Add(PartitionsChanged.Append(nil, 1, AnyPartition, &PartitionsView{1, []Pair[UUID, []int32]{{UUID{1}, []int32{1}}}}))
	f.Add(AppendError(nil, 1, Errorf(CodeIO, "lost")))
	f.Add(Authenticate.AppendRequest(nil, 1, AnyPartition, &Credentials{Labels: []string{"a"}}))
	f.Add(CacheGetConfig.AppendResponse(nil, 1, new(&CacheConfig{})))
	f.Add(MapJournalRead.AppendResponse(nil, 1, &JournalEvents{1, listOf(string(unhex(f, hazelcastsEvent))), []int64{1}, 2}))
	f.Fuzz(func(t *testing.T, stream []byte) {
		for r := NewReader(bytes.NewReader(stream)); ; {
			m, err := r.Next()
			if err != nil {
				return
			}
			_, _, _ = m.Correlation(), m.Partition(), m.Err()
			_ = MembersChanged.Read(m, new(MembersView))
			_ = PartitionsChanged.Read(m, new(PartitionsView))
			_ = Authenticate.ReadRequest(m, new(Credentials))
			_ = CacheGetConfig.ReadResponse(m, new(*CacheConfig))
			var events, again JournalEvents
			if MapJournalRead.ReadResponse(m, &events) != nil {
				continue
			}
			for item := range events.Items.All() {
				_ = new(JournalEvent).Parse(item)
			}
			err = MapJournalRead.ReadResponse(receive(t, MapJournalRead.AppendResponse(nil, 1, &events)), &again)
			if err != nil || again.Items.Len() != events.Items.Len() {
				t.Fatalf("what was read cannot be sent on: %v", err)
			}
		}
	})
}
