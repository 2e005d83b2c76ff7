package format_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/format"
	"github.com/ramjet/ramjet/internal/text"
	"github.com/ramjet/ramjet/source"
)

// A script is a cursor of so many batches, each with its number.
type script struct {
	batches, next int
	size          int64
	decode        func(n int) error
}

func (s *script) Close() error { return nil }

func (s *script) Next(b *format.Batch[int]) (_ format.Decode, err error) {
	n := s.next
	if s.next++; s.next == s.batches {
		err = io.EOF
	}
	b.Size = s.size
	return func() error { b.Items = []int{n}; return s.decode(n) }, err
}

func drain[T any](t interface{ Fatal(...any) }, r *format.Reader[T], cores int, each func(*format.Batch[T])) (err error) {
	for b := new(format.Batch[T]); err == nil; {
		if err = r.Read(b, cores); err == nil || errors.Is(err, io.EOF) {
			each(b)
		}
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	return err
}

func TestBatchesAreDecodedAtOnceAndComeInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		laterIsDone, bad := make(chan struct{}), errors.New("bad")
		var got []int
		err := drain(t, format.NewReader(&script{batches: 100, decode: func(n int) error {
			switch n {
			case 20:
				<-laterIsDone
				return bad
			case 22:
				close(laterIsDone)
				return errors.New("the first to fail, but not the first in the file")
			}
			return nil
		}}), 2, func(b *format.Batch[int]) { got = append(got, b.Items...) })
		if !errors.Is(err, bad) || len(got) != 20 || !slices.IsSorted(got) {
			t.Errorf("got %v and the error %v", got, err)
		}
	})
}

func TestLongRecordsAreNotReadFarAhead(t *testing.T) {
	cursor := &script{batches: 100, size: text.MaxLineBytes, decode: func(int) error { return nil }}
	r, b := format.NewReader(cursor), new(format.Batch[int])
	for range 50 {
		expect.NoError(t, r.Read(b, 8))
	}
	if expect.NoError(t, r.Close()); cursor.next > 51 {
		t.Errorf("it has taken %d batches, and given 50", cursor.next)
	}
}

type touchy struct{}

func (*touchy) UnmarshalText(text []byte) error {
	if string(text) == "boom" {
		panic("touched")
	}
	return nil
}

func TestAPanicWhileDecodingFailsOnlyTheJob(t *testing.T) {
	expect.Error(t, failure(t, file(t, "v\n"+strings.Repeat("harmless\n", 100_000)+"boom").CSV[struct{ V touchy }]()), "touched", "panic at reader_test.go")
}

func TestLargeFilesKeepTheirOrderAndTheirPositions(t *testing.T) {
	type record struct{ N int }
	const n, every = 120_000, 9973
	for name, c := range map[string]struct{ head, record, between, tail string }{
		"csv":   {"n,pad\n", "%v,padding", "\n", ""},
		"jsonl": {"\n", `{"n": %v}`, "\n", ""},
		"json":  {"[\n", `{"n": %v}`, ",\n", "]"},
	} {
		t.Run(name, func(t *testing.T) {
			var want []record
			var bad []format.BadRecord
			content := []byte(c.head)
			for i := range n {
				if i%every == every-1 {
					bad = append(bad, format.BadRecord{Raw: fmt.Sprintf(c.record, true), Offset: int64(len(content)), Err: fmt.Errorf("line %d:", i+2)})
					content = fmt.Appendf(content, c.record+c.between, true)
					continue
				}
				want, content = append(want, record{i}), fmt.Appendf(content, c.record+c.between, i)
			}
			in := file(t, strings.TrimSuffix(string(content), c.between)+c.tail)
			from := map[string]source.FileSource[record]{"csv": in.CSV[record](), "jsonl": in.JSONLines[record](), "json": in.JSONArray[record]()}[name]
			got, letters := sift(t, from)
			if !slices.Equal(got, want) || len(letters) != len(bad) {
				t.Fatalf("got %d items and %d dead letters, want %d in order and %d", len(got), len(letters), len(want), len(bad))
			}
			for i, b := range bad {
				wantLetter(t, letters[i], b.Raw, int(b.Offset), b.Err.Error())
			}
			expect.Error(t, failure(t, from), bad[0].Err.Error())
		})
	}
}

// Padding moves the text under test to where the array is first cut, and a later cursor starts wherever one has stopped.
func TestAnArrayReadsTheSameWhereverItIsCut(t *testing.T) {
	const firstCut = 64 << 10
	path := save(t, "in.json", "")
	values := rapid.SampledFrom([]string{`1`, `"a,b"`, `"\\"`, `"\\\"],["`, `"{{{{{{{{{"`, `[[1,2],{"a":[",",3]}]`, `{"k":"\"","l":{}}`, `"long and plain, as most are"`, "\n[]  \r\n"})
	rapid.Check(t, func(t *rapid.T) {
		tail := strings.Join(rapid.SliceOfN(values, 1, 8).Draw(t, "values"), ",") + "]"
		if rapid.Bool().Draw(t, "damaged") {
			at := rapid.IntRange(0, len(tail)-1).Draw(t, "at")
			tail = tail[:at] + rapid.SampledFrom([]string{"", ",", ",,", `"`, `\`, "]", "[", "}", ",]"}).Draw(t, "damage") + tail[at+rapid.IntRange(0, 1).Draw(t, "lost"):]
		}
		head := rapid.SampledFrom([]string{"[", "[0,"}).Draw(t, "head")
		content := head + strings.Repeat(" ", firstCut-len(head)-rapid.IntRange(-2, len(tail)).Draw(t, "before")) + tail
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		read := func(lo int64) (items []any, stops map[int64]int, err error) {
			f, err := os.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			cursor, err := format.JSONArray[any](format.Dialect{}, nil).Open(t.Context(), &format.File{Charset: text.UTF8}, f, format.Range{Lo: lo, Hi: math.MaxInt64})
			if err != nil {
				t.Fatal(err)
			}
			stops = map[int64]int{}
			err = drain(t, format.NewReader(cursor), 1, func(b *format.Batch[any]) {
				if items = append(items, b.Items...); stops[b.Next] == 0 {
					stops[b.Next] = len(items)
				}
			})
			return items, stops, errors.Join(err, f.Close())
		}
		var want []any
		invalid := json.Unmarshal([]byte(content), &want)
		got, stops, err := read(0)
		if errors.Is(err, io.EOF) == (invalid != nil) || invalid == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("got %v and the error %v, want %v and the error %v", got, err, want, invalid)
		}
		for lo, before := range stops {
			if rest, _, _ := read(lo); lo > 0 && invalid == nil && fmt.Sprint(rest) != fmt.Sprint(want[before:]) {
				t.Fatalf("from %d got %v, want %v", lo, rest, want[before:])
			}
		}
	})
}

func TestAnElementHasALimit(t *testing.T) {
	if testing.Short() {
		t.Skip("reads a huge input")
	}
	expect.Error(t, failure(t, file(t, "[1,\n\""+strings.Repeat("x", text.MaxLineBytes+1<<20)).JSONArray[any]()), "line 2", "limit of 64 MiB")
}
