package format_test

import (
	"compress/gzip"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// packed returns a file of the lines, compressed as its name says.
func packed(t *testing.T, name string, lines ...string) string {
	dir := t.TempDir()
	expect.NoError(t, write(t, sink.Lines(dir).Single(name), lines...))
	return load(t, filepath.Join(dir, name))
}

func TestOtherReadersTakeOurGzip(t *testing.T) {
	long := strings.Repeat("ab", 1<<20)
	for want, lines := range map[string][]string{"": nil, long + "\nc\n": {long, "c"}} {
		r, err := gzip.NewReader(strings.NewReader(packed(t, "out.GZ", lines...)))
		expect.NoError(t, err)
		if got, err := io.ReadAll(r); err != nil || string(got) != want {
			t.Errorf("got %d bytes and the error %v, want %d", len(got), err, len(want))
		}
	}
}

func TestDamagedFilesFailTheJob(t *testing.T) {
	for _, name := range []string{"in.gz", "in.zst"} {
		whole := packed(t, name, "one", "two")
		wantRead(t, source.Files(save(t, name, packed(t, name)+whole+whole)), "one", "two", "one", "two")
		for _, damaged := range []string{"", "one\ntwo\nthree\n", whole[:len(whole)-1], whole[:len(whole)-1] + "?", whole + whole[:5]} {
			expect.Error(t, failure(t, source.Files(save(t, name, damaged))), "decompressing", name)
		}
	}
}

func TestDecompressionIsLimited(t *testing.T) {
	if testing.Short() {
		t.Skip("reads a huge input")
	}
	w, err := zstd.NewWriter(nil)
	expect.NoError(t, err)
	repeated := func(text string, mebibytes int) source.FileSource[string] {
		return source.Files(save(t, "in.zst", strings.Repeat(string(w.EncodeAll([]byte(text), nil)), mebibytes)))
	}
	spaces := strings.Repeat(" ", 1<<20)
	expect.Error(t, failure(t, repeated(spaces, 10_000)), "MaxLineBytes")
	expect.Error(t, failure(t, repeated(spaces, 10_000).JSONArray[int]()), "MaxLineBytes")
	length := func(_, line string) int { return len(line) }
	expect.Error(t, failure(t, repeated(spaces+"\n", 10_000).MapLines(length)), "more than 500 times", "MaxExpansion")
	wantRead(t, repeated(spaces+"\n", 260).MaxExpansion(100_000).MapLines(length), slices.Repeat([]int{len(spaces)}, 260)...)
	const emptyFrameWithAWindowOf1GiB = "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
	expect.Error(t, failure(t, source.Files(save(t, "in.zst", emptyFrameWithAWindowOf1GiB))), "limit of 128 MiB")
}
