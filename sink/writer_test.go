package sink_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type writerFunc func(text string) error

func (w writerFunc) Write(p []byte) (int, error) { return len(p), w(string(p)) }

type shout string

func (s shout) String() string { return strings.ToUpper(string(s)) }

func wantAsPrintln[T any](t *testing.T, items ...T) {
	t.Helper()
	var got, want strings.Builder
	for _, item := range items {
		fmt.Fprintln(&want, item)
	}
	expect.NoError(t, write(t, sink.Writer[T](&got), items...))
	wantText(t, got.String(), want.String())
}

func TestWriterPrintsAsPrintln(t *testing.T) {
	wantAsPrintln(t, "a", "", "100%", strings.Repeat("x", 1<<20), "b")
	wantAsPrintln(t, shout("a"))
	wantAsPrintln[any](t, nil, 1.5, time.Second, errBroken, []byte("a"), struct{ A, B int }{1, 2})
	wantAsPrintln(t, expect.UpTo(50_000)...)
}

func TestWriterHoldsNoLineBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got strings.Builder
		items, ended := start(t.Context(), sink.Writer[int](&got))
		items <- 1
		synctest.Wait()
		wantText(t, got.String(), "1\n")
		close(items)
		expect.NoError(t, <-ended)
	})
}

func TestStagesThatShareAWriterWriteWholeLines(t *testing.T) {
	const count = 20_000
	seen := map[string]int{}
	to := sink.Writer[string](writerFunc(func(text string) error {
		for line := range strings.Lines(text) {
			seen[line]++
		}
		return nil
	}))
	a, b := strings.Repeat("a", 99), strings.Repeat("b", 76)
	repeat := func(line string) []string { return strings.Fields(strings.Repeat(line+" ", count)) }
	expect.NoError(t, pipe(to, source.Items(repeat(a)...), source.Items(repeat(b)...)).Run(t.Context()))
	if len(seen) != 2 || seen[a+"\n"] != count || seen[b+"\n"] != count {
		t.Errorf("the lines are %v", seen)
	}
}

func TestAWriteErrorFailsTheJob(t *testing.T) {
	to := sink.Writer[string](writerFunc(func(string) error { return errBroken }))
	expect.Error(t, write(t, to, "short"), "writer", "broken")
	expect.Error(t, write(t, to, strings.Repeat("long", 1<<20)), "writer", "broken")
}
