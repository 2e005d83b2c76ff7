//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ramjet/ramjet/window"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_HOTITEMS") != "" {
		main()
	}
	m.Run()
}

// windowsIn counts how often each window has been written, by its end.
func windowsIn(t *testing.T, dir string) map[int64]int {
	ends := map[int64]int{}
	files, _ := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			var top window.Result[[]Count]
			if err := json.Unmarshal([]byte(line), &top); err != nil || len(top.Value) != 3 {
				t.Fatalf("%s: %v", line, err)
			}
			ends[top.End.Unix()]++
		}
	}
	return ends
}

func TestEachWindowComesOnceThroughAnInterruptAndAKill(t *testing.T) {
	data, out := t.TempDir(), t.TempDir()
	for round, signal := range []os.Signal{syscall.SIGINT, syscall.SIGKILL, syscall.SIGTERM} {
		before := len(windowsIn(t, out))
		var said strings.Builder
		cmd := exec.CommandContext(t.Context(), os.Args[0], "run", "hotitems", "--out", out, "--data-dir", data, "--snapshot-interval", "20ms")
		cmd.Env, cmd.Stderr = []string{"BE_HOTITEMS=1"}, &said
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(2 * time.Minute); len(windowsIn(t, out)) == before && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		if err := cmd.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		err := cmd.Wait() // 130 if the signal has come while the command was still starting
		if code := cmd.ProcessState.ExitCode(); code > 0 && code != 130 || len(windowsIn(t, out)) == before {
			t.Fatalf("round %d: %v, after %s", round, err, &said)
		}
	}
	ends := windowsIn(t, out)
	for end := range int64(len(ends)) {
		if times := ends[end+1]; times != 1 {
			t.Fatalf("of %d windows, the one that ends at %d s was written %d times", len(ends), end+1, times)
		}
	}
}
