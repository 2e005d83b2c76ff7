package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await returns a directory's records once there are n.
func await[T any](t *testing.T, files source.FileSource[T], n int) []T {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		items, err := ramjet.NewPipeline().ReadFrom(files).Collect(t.Context())
		if len(items) >= n {
			return items
		}
		if time.Now().After(deadline) {
			t.Fatalf("got %v and the error %v, want %d records", items, err, n)
		}
	}
}

func TestNginx(t *testing.T) {
	args := Args{In: t.TempDir(), Out: t.TempDir()}
	check(t, os.CopyFS(args.In, os.DirFS("testdata")))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	printed, stdout := io.Pipe()
	go func() { stdout.CloseWithError(run(ctx, args, stdout)) }()
	defer func() {
		stop()
		if _, err := io.Copy(io.Discard, printed); !errors.Is(err, context.Canceled) {
			t.Errorf("it ended with %v", err)
		}
	}()

	bad := await(t, source.Files(filepath.Join(args.Out, "bad")).JSONLines[core.DeadLetter](), 2)
	slices.SortFunc(bad, func(a, b core.DeadLetter) int { return strings.Compare(a.Item, b.Item) })
	if len(bad) != 2 || !strings.Contains(bad[0].Err, "4 fields") || !strings.Contains(bad[0].Origin, "access.log:") || !strings.Contains(bad[1].Item, "2062") {
		t.Errorf("the dead letters are %q, want a stray TLS handshake and a line from the future", bad)
	}

	// The logs are rotated, and ten minutes on only the health check has a request.
	for _, name := range []string{"access.log", "shop.access.log"} {
		log := filepath.Join(args.In, name)
		check(t, os.Rename(log, log+".1"))
		check(t, os.WriteFile(log, []byte("2026-03-02T09:04:50+01:00 /health 0.002\n2026-03-02T09:09:00+01:00 /health 0.002\n"), 0o666))
	}
	want := map[string]time.Duration{"/api/cart": 900 * time.Millisecond, "/search": 250 * time.Millisecond, "/health": 2 * time.Millisecond}
	for lines := bufio.NewScanner(printed); len(want) > 0; {
		if !lines.Scan() {
			t.Fatalf("it never printed %v", want)
		}
		route, text, _ := strings.Cut(lines.Text(), " ")
		got, err := time.ParseDuration(text)
		if p99, awaited := want[route]; err != nil || awaited && (got-p99).Abs() > p99/50 {
			t.Errorf("%s has %s, want %v", route, text, p99)
		}
		delete(want, route)
	}
	quiet := await(t, source.Files(filepath.Join(args.Out, "quiet")), 2)
	if slices.Sort(quiet); !slices.Equal(quiet, []string{"/api/cart is quiet", "/search is quiet"}) {
		t.Errorf("the alarms are %q", quiet)
	}
}
