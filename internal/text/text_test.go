package text_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/ianaindex"
	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/internal/text"
)

func TestMain(m *testing.M) { testmain.Run(m) }

// A line is what a reader gave for one line: its text or, if it is invalid, its raw bytes and its place in the error.
type line struct {
	offset      int64
	text, place string
}

func readAll(r *text.Reader) (all []line, err error) {
	for lines := new(text.Lines); err == nil; {
		err = r.Read(lines)
		for i, s := range lines.Text {
			all = append(all, line{offset: lines.Offsets[i], text: s})
		}
		for _, invalid := range lines.Invalid {
			place, _, _ := strings.Cut(invalid.Err.Error(), ":")
			all = append(all, line{invalid.Offset, invalid.Raw, place})
		}
	}
	slices.SortFunc(all, func(a, b line) int { return int(a.offset - b.offset) })
	if errors.Is(err, io.EOF) {
		return all, nil
	}
	return all, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode(charset, s string) string {
	return must(must(ianaindex.IANA.Encoding(charset)).NewEncoder().String(s))
}

// A format is a way to write a text.
type format struct {
	declared, actual, mark string
	letters                []string
	invalid                string // bytes that no neighbour can make valid
}

// In UTF-16, U+0A0D and U+0D0A are made of the bytes of LF and CR, and beside U+0100 they look like them out of step.
var anyLetters = []string{"a", " ", "é", "€", "😀", "\uFFFD", "\u0A0D", "\u0D0A", "\u0100"}

var formats = []format{
	{"UTF-8", "UTF-8", "", anyLetters, "\x80\x80\x80\x80"},
	{"latin1", "UTF-8", "\xef\xbb\xbf", anyLetters, "\xff"},
	{"UTF-8", "UTF-16LE", "\xff\xfe", anyLetters, "\x00\xd8a\x00"},
	{"UTF-16LE", "UTF-16BE", "\xfe\xff", anyLetters, "\xd8\x00\x00a"},
	{"UTF-16", "UTF-16BE", "", anyLetters, "\xd8\x00\x00a"},
	{"GB18030", "GB18030", "", anyLetters, "\xff"},
	{"Shift_JIS", "Shift_JIS", "", []string{"a", "表", "ｱ"}, "\xfd"},
	{"US-ASCII", "US-ASCII", "", []string{"a", "\x00"}, "\x80"},
	{"IBM037", "IBM037", "", []string{"a", "é", "\u008e"}, ""},
}

// drawText returns a text and, by a naive model that takes a character at a time, its lines.
func drawText(t *rapid.T) (_ *text.Charset, raw []byte, want []line) {
	f := rapid.SampledFrom(formats).Draw(t, "format")
	const invalid, long = "invalid", "long"
	tokens := rapid.SliceOfN(rapid.SampledFrom(append([]string{"\n", "\r", "\n", "\r", invalid, long}, f.letters...)), 0, 40)

	raw = []byte(f.mark)
	start, current, valid, last := len(raw), "", true, ""
	endLine := func() {
		l := line{offset: int64(start), text: current}
		if !valid {
			l.text, l.place = string(raw[start:]), fmt.Sprint("input, line ", len(want)+1)
		}
		want, current, valid = append(want, l), "", true
	}
	for _, token := range tokens.Draw(t, "tokens") {
		switch token {
		case "\n", "\r":
			if last+token != "\r\n" {
				endLine()
			}
			raw = append(raw, encode(f.actual, token)...)
			start = len(raw)
		case invalid:
			if f.invalid == "" {
				continue
			}
			raw, valid = append(raw, f.invalid...), false
		case long:
			token = strings.Repeat("x", rapid.IntRange(1, 5000).Draw(t, "length"))
			fallthrough
		default:
			raw, current = append(raw, encode(f.actual, token)...), current+token
		}
		last = token
	}
	if start < len(raw) {
		endLine()
	}
	return must(text.LookupCharset(f.declared)), raw, want
}

// pieces gives at most the next of sizes in each read.
type pieces struct {
	from  io.Reader
	sizes []int
	reads int
}

func (p *pieces) Read(buf []byte) (int, error) {
	p.reads++
	return p.from.Read(buf[:min(len(buf), p.sizes[p.reads%len(p.sizes)])])
}

func TestLinesDoNotDependOnReadSizes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			charset, raw, want := drawText(t)
			var from io.Reader = &pieces{from: bytes.NewReader(raw), sizes: rapid.SliceOfN(rapid.IntRange(1, 9000), 1, 5).Draw(t, "sizes")}
			if rapid.Bool().Draw(t, "EOF with the last bytes") {
				from = iotest.DataErrReader(from)
			}
			if got, err := readAll(text.NewReader("input", from, charset)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("got %#v, %v; want %#v", got, err, want)
			}
		}
	})
}

func TestLinesDoNotDependOnRanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			charset, raw, want := drawText(t)
			cuts := []int64{0}
			for _, size := range rapid.SliceOfN(rapid.Int64Range(1, int64(len(raw)/4+1)), 0, 30).Draw(t, "sizes") {
				cuts = append(cuts, cuts[len(cuts)-1]+size)
			}
			ranges, parts := text.NewRanges("input", charset), make([][]line, len(cuts))
			order := make([]int, len(cuts))
			for i := range order {
				order[i] = i
			}
			cuts = append(cuts, math.MaxInt64)
			for _, i := range rapid.Permutation(order).Draw(t, "order") {
				parts[i] = must(readAll(must(ranges.NewReader(bytes.NewReader(raw), cuts[i], cuts[i+1]))))
			}
			if got := slices.Concat(parts...); !slices.Equal(got, want) {
				t.Fatalf("got %#v, want %#v", got, want)
			}
		}
	})
}

func TestALineNeverWaitsForTheNextRead(t *testing.T) {
	for _, input := range []string{"\n", "a\r", "\xef\xbb\xbf\n", "\xff\xfe\r\x00"} {
		var lines text.Lines
		from := io.MultiReader(strings.NewReader(input), iotest.ErrReader(errors.New("read again")))
		if err := text.NewReader("input", from, text.UTF8).Read(&lines); err != nil || len(lines.Text) != 1 {
			t.Errorf("%q gave %q, %v; want one line", input, lines.Text, err)
		}
	}
}

func TestInputThatEndsWithinAMarkOrACodeUnitIsInvalid(t *testing.T) {
	for input, want := range map[string]line{
		"\xef\xbb":       {0, "\xef\xbb", "input, line 1"},
		"\xff\xfea\x00b": {2, "a\x00b", "input, line 1"},
	} {
		if got := must(readAll(text.NewReader("input", strings.NewReader(input), text.UTF8))); !slices.Equal(got, []line{want}) {
			t.Errorf("%q gave %#v, want %#v", input, got, want)
		}
	}
}

func TestAReadErrorDoesNotCompleteALine(t *testing.T) {
	broken := errors.New("broken")
	from := iotest.DataErrReader(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(broken)))
	if got, err := readAll(text.NewReader("input", from, text.UTF8)); !errors.Is(err, broken) || !slices.Equal(got, []line{{text: "a"}}) {
		t.Errorf("got %#v, %v; want a and the error", got, err)
	}
}

func TestTheLineLimitIsExact(t *testing.T) {
	longest := strings.Repeat("x", text.MaxLineBytes)
	read := func(end string) ([]line, error) {
		from := io.MultiReader(strings.NewReader("a\n"), strings.NewReader(longest), strings.NewReader(end))
		return readAll(text.NewReader("input", from, text.UTF8))
	}
	if got, err := read("\r\n"); err != nil || len(got) != 2 || got[1].text != longest {
		t.Errorf("the longest line gave %d lines, %v", len(got), err)
	}
	if _, err := read("x\n"); !errors.Is(err, text.ErrLineTooLong) || !strings.HasPrefix(err.Error(), "input, line 2:") {
		t.Errorf("one byte more gave %v", err)
	}
}

func TestLinesShareAllocations(t *testing.T) {
	const count = 20_000
	input := strings.Repeat("a short line\n", count)
	for _, name := range []string{"UTF-8", "latin1"} {
		charset, lines := must(text.LookupCharset(name)), new(text.Lines)
		allocations := testing.AllocsPerRun(1, func() {
			for r := text.NewReader("input", strings.NewReader(input), charset); r.Read(lines) == nil; {
			}
		})
		if allocations > count/100 {
			t.Errorf("%s: %v allocations for %d lines", name, allocations, count)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	for name, line := range map[string]string{
		"LF":        "one two three four five six seven eight nine and ten\n",
		"CRLF":      "one two three four five six seven eight nine and ten\r\n",
		"word":      "elevenbytes\n",
		"non-ASCII": "один два три четыре пять шесть\n",
	} {
		b.Run(name, func(b *testing.B) {
			input, lines := strings.Repeat(line, 4<<20/len(line)), new(text.Lines)
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				for r := text.NewReader("input", strings.NewReader(input), text.UTF8); r.Read(lines) == nil; {
				}
			}
		})
	}
}
