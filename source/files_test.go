package source_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type tree map[string]string

// write puts the files in a new directory, whose own name looks like a glob.
func (files tree) write(t *testing.T) (dir string) {
	dir = filepath.Join(t.TempDir(), "[data]{a,b}")
	expect.NoError(t, os.Mkdir(dir, 0o777))
	for name, content := range files {
		path := filepath.Join(dir, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		expect.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	return dir
}

func fileName(file, _ string) string { return file }

// numbered returns a line of the given width for each number.
func numbered(numbers []int, width int) string {
	var b strings.Builder
	for _, n := range numbers {
		fmt.Fprintf(&b, "%0*d\r\n", width-2, n)
	}
	return b.String()
}

// withDeadLetters has the stage's dead letters appended to letters.
func withDeadLetters[T any](stage ramjet.Stage[T], letters *[]core.DeadLetter) ramjet.Stage[T] {
	return stage.DeadLetters(sink.Func(func(letter core.DeadLetter) error {
		*letters = append(*letters, letter)
		return nil
	}))
}

// count needs no order, so large files are read in ranges.
func count[T any](stage ramjet.Stage[T]) ramjet.Stage[int64] {
	return stage.Aggregate(aggregate.Count[T]())
}

func TestFilesAreReadInNameOrder(t *testing.T) {
	dir := tree{"b": "3\r\n\r\n4\r5", "a": "\ufeff1\n2\n", "ab": "", "c": "\xff\xfe6\x00\n\x00"}.write(t)
	expect.Items(t, collect(t, read(source.Files(dir))), "1", "2", "3", "", "4", "5", "6")
}

func TestGlob(t *testing.T) {
	dir := tree{".hidden": "x", "a.txt": "x", "b.csv": "x", "dir.txt/c.txt": "x", "dir.txt/deep/d.txt": "x"}.write(t)
	expect.NoError(t, os.Symlink("a.txt", filepath.Join(dir, "link")))
	expect.NoError(t, os.Symlink(".", filepath.Join(dir, "loop")))
	files := source.Files(dir).MapLines(fileName)
	expect.Items(t, collect(t, read(files)), ".hidden", "a.txt", "b.csv", "link")
	for pattern, want := range map[string][]string{
		"*.txt":        {"a.txt"},
		"{b.*,?.csv}":  {"b.csv"},
		"[!a].*":       {"b.csv"},
		"*/*.txt":      {"dir.txt/c.txt"},
		"**/*.txt":     {"a.txt", "dir.txt/c.txt", "dir.txt/deep/d.txt"},
		"loop/a.txt":   {"loop/a.txt"},
		"dir.txt/**":   {"dir.txt/c.txt", "dir.txt/deep/d.txt"},
		"nothing/**/*": nil,
	} {
		t.Run(pattern, func(t *testing.T) { expect.Items(t, collect(t, read(files.Glob(pattern).AllowEmpty())), want...) })
	}
}

func TestOneFile(t *testing.T) {
	path := filepath.Join(tree{"[a].txt": "x\ny", "other": "z"}.write(t), "[a].txt")
	src := source.Files(path).MapLines(func(file, line string) [2]string { return [2]string{file, line} })
	expect.Items(t, collect(t, read(src)), [2]string{"[a].txt", "x"}, [2]string{"[a].txt", "y"})
	expect.Error(t, failure(t, read(src.Glob("*.csv"))), path, "*.csv")
}

func TestMissingInputIsAnError(t *testing.T) {
	dir := tree{"sub/a.txt": "x"}.write(t)
	expect.Error(t, failure(t, read(source.Files(dir))), dir, `"*"`, "AllowEmpty")
	expect.Items(t, collect(t, read(source.Files(dir).AllowEmpty().AsStream())))

	missing := filepath.Join(dir, "missing")
	if err := failure(t, read(source.Files(missing).AllowEmpty())); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), missing) {
		t.Errorf("a missing directory gave %v", err)
	}
	expect.NoError(t, os.Symlink(missing, filepath.Join(dir, "dangling")))
	expect.Error(t, failure(t, read(source.Files(dir).AllowEmpty())), "dangling")
}

func TestFileCharsets(t *testing.T) {
	dir := tree{"a": "caf\xe9 \x80\n", "b": "\xfe\xff\x00\xe9\xff\xfd", "c": "\ufeffé\uFFFD"}.write(t)
	expect.Items(t, collect(t, read(source.Files(dir).Charset("Windows-1252"))), "café €", "é\uFFFD", "é\uFFFD")
	expect.Error(t, failure(t, read(source.Files(dir).Charset("us-ascii"))), "line 1", "us-ascii", "Charset")
}

func TestAnInvalidLineFailsTheJobOrIsADeadLetter(t *testing.T) {
	path := filepath.Join(tree{"menu": "tea\r\ncaf\xe9\r\nmilk"}.write(t), "menu")
	expect.Error(t, failure(t, read(source.Files(path))), path, "line 2", "UTF-8", "Charset")

	var letters []core.DeadLetter
	expect.Items(t, collect(t, withDeadLetters(read(source.Files(path)), &letters)), "tea", "milk")
	if len(letters) != 1 || letters[0].Item != "caf\xe9" || letters[0].Origin != path+":5" {
		t.Errorf("the dead letters are %q", letters)
	}
}

func TestALaterStageKnowsALinesOffset(t *testing.T) {
	path := filepath.Join(tree{"numbers": "\xff\xfe1\x00\n\x00x\x00\n\x003\x00"}.write(t), "numbers")
	var letters []core.DeadLetter
	expect.Items(t, collect(t, withDeadLetters(read(source.Files(path)).TryMap(strconv.Atoi), &letters)), 1, 3)
	if len(letters) != 1 || letters[0].Item != "x" || letters[0].Origin != path+":6" {
		t.Errorf("the dead letters are %q", letters)
	}
}

func TestALongLineIsReadWhole(t *testing.T) {
	long := strings.Repeat("x", 5<<20)
	files := source.Files(tree{"long": "a\n" + long + "\nb\n"}.write(t))
	expect.Items(t, collect(t, read(files)), "a", long, "b")
	expect.Items(t, collect(t, read(files).Aggregate(aggregate.Sum(func(line string) int { return len(line) }))), len(long)+2)
}

func TestALineOverTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	path := filepath.Join(tree{"image": "a\n"}.write(t), "image")
	expect.NoError(t, os.Truncate(path, 2*source.MaxLineBytes))
	expect.Error(t, failure(t, read(source.Files(path))), path, "line 2", "64 MiB")
	expect.Error(t, failure(t, count(read(source.Files(path)))), path, "line 2", "64 MiB")
}

func TestALargeFileIsSharedWhereOrderIsFree(t *testing.T) {
	const lines = 100_000
	// The empty first line puts the end of the first range between a CR and its LF.
	dir := tree{"large": "\n" + numbered(expect.UpTo(lines), 128)}.write(t)
	var met sync.WaitGroup
	met.Add(2)
	numbers := read(source.Files(dir).MapLines(func(_, line string) int {
		n, _ := strconv.Atoi(line)
		if n == 1 || n == lines-1 { // both can be here only if two processors read the file
			met.Done()
			met.Wait()
		}
		return n
	}))
	got := collect(t, numbers.Aggregate(aggregate.Both(aggregate.Count[int](), aggregate.Sum(func(n int) int64 { return int64(n) }))))
	expect.Items(t, []string{fmt.Sprint(got)}, fmt.Sprintf("[{%d %d}]", lines+1, int64(lines*(lines-1)/2)))
}

func TestAnInvalidLineInARangeHasItsNumber(t *testing.T) {
	valid := numbered(expect.UpTo(50_000), 128)
	files := source.Files(tree{"large": valid + "\xff\n" + valid + "\xfe\n"}.write(t))
	var letters []core.DeadLetter
	expect.Items(t, collect(t, count(withDeadLetters(read(files), &letters))), 100_000)
	expect.Error(t, fmt.Errorf("%v", letters), "line 50001:", "line 100002:")
}

func TestSeveralProcessorsKeepEachFilesOrder(t *testing.T) {
	all := expect.UpTo(150_000)
	dir := tree{"a": numbered(all[:50_000], 128), "b": numbered(all[50_000:100_000], 8), "c": numbered(all[100_000:], 8)}.write(t)
	for _, files := range []source.FileSource[string]{source.Files(dir), source.Files(dir).AsStream()} {
		got := collect(t, read(files).LocalParallelism(2).TryMap(strconv.Atoi))
		slices.SortStableFunc(got, func(a, b int) int { return a/50_000 - b/50_000 })
		expect.Items(t, got, all...)
	}
}

func eventTime(line string) time.Time {
	ms, _ := strconv.ParseInt(line, 10, 64)
	return time.UnixMilli(ms)
}

func TestAsStreamHasAWatermarkPerFile(t *testing.T) {
	dir := tree{"a": numbered(expect.UpTo(1011)[1000:], 8), "b": numbered(expect.UpTo(11)[1:], 8), "c": "", "d": "250\n20\n"}.write(t)
	stamped := func(files source.FileSource[string]) ramjet.Stage[int64] {
		return countPer(read(files).WithTimestamps(eventTime, 0), 100*time.Millisecond)
	}
	expect.Items(t, collect(t, stamped(source.Files(dir))), 11, 1, 11)
	expect.Items(t, collect(t, stamped(source.Files(dir).AsStream())), 10, 1, 11) // only 20 is late
}

func TestAsStreamReadsTheFileThatIsFurthestBehind(t *testing.T) {
	const lines = 50_000
	files := source.Files(tree{"ahead": numbered(expect.UpTo(2 * lines)[lines:], 32), "behind": numbered(expect.UpTo(lines), 32)}.write(t)).AsStream()
	// aheadFirst returns how many of the lines that are ahead come before the last of the others.
	aheadFirst := func(stage ramjet.Stage[string]) int {
		return slices.Index(collect(t, stage.TryMap(strconv.Atoi)), lines-1) - (lines - 1)
	}
	fused := func() ramjet.Stage[string] { return ramjet.NewPipeline(ramjet.Parallelism(1)).ReadFrom(files) }
	if n := aheadFirst(fused().WithTimestamps(eventTime, 0)); n < 1 || n > lines/10 {
		t.Errorf("with watermarks, %d lines were read ahead", n)
	}
	if n := aheadFirst(fused()); n < lines*9/10 {
		t.Errorf("with no watermarks the files should take turns, but only %d lines were read ahead", n)
	}
}
