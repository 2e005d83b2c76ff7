package text_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/text"
)

func TestQuotedLineBreaksEndNoLine(t *testing.T) {
	for input, want := range map[string][]string{
		"a,\"b\r\nc\",d\ne":        {"a,\"b\r\nc\",d", "e"},
		" \"a\"\"\n\" ,\"\n\"\nb":  {" \"a\"\"\n\" ,\"\n\"", "b"},
		"5\" pipe\n6\",x\n":        {`5" pipe`, `6",x`},
		"\"stray\na,\"b\nc\"\n\"d": {`"stray`, "a,\"b\nc\"", `"d`},
	} {
		var got []string
		for _, l := range must(readAll(text.NewReader("input", strings.NewReader(input), text.UTF8).Quoted(","))) {
			got = append(got, l.text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", input, got, want)
		}
	}
}

func TestQuotedLinesAreTheSameHoweverTheyAreRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tokens := rapid.SampledFrom([]string{`"`, `"`, `""`, ",", ",\"", "\",", "\n", "\r\n", "\r", " ", "a", "\u220a", "\u0a22"})
		raw := []byte(strings.Join(rapid.SliceOfN(tokens, 10, 80).Draw(t, "tokens"), "") + "\xff")
		if rapid.Bool().Draw(t, "UTF-16") {
			raw = append(must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes(raw)), 0xd8, 0)
		}
		want := must(readAll(text.NewReader("input", bytes.NewReader(raw), text.UTF8).Quoted(",")))
		inPieces := &pieces{from: bytes.NewReader(raw), sizes: rapid.SliceOfN(rapid.IntRange(1, 9), 1, 5).Draw(t, "sizes")}
		if got := must(readAll(text.NewReader("input", inPieces, text.UTF8).Quoted(","))); !slices.Equal(got, want) {
			t.Fatalf("in pieces: got %v, want %v", got, want)
		}
		cuts := rapid.SliceOfNDistinct(rapid.Int64Range(1, int64(len(raw))), 1, 6, rapid.ID).Draw(t, "cuts")
		ranges, file := text.NewRanges("input", text.UTF8).Quoted(","), bytes.NewReader(raw)
		must(ranges.Align(t.Context(), file, cuts[0]))
		cuts = slices.Sorted(slices.Values(append(cuts, 0, math.MaxInt64)))
		var got []line
		for i, lo := range cuts[:len(cuts)-1] {
			got = append(got, must(readAll(must(ranges.NewReader(file, must(ranges.Align(t.Context(), file, lo)), cuts[i+1]))))...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("in ranges: got %v, want %v", got, want)
		}
	})
}
