package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	exitIfRestartChild()
	m.Run()
}

func TestPipelinesGiveTheModelsResults(t *testing.T) {
	for _, w := range workloads {
		inputs := []input{
			// Enough for watermarks to close windows.
			{items: min(w.items/50, 1_200_000), keys: 20_000, seed: 1},
			// Ends within a fill, before any window closes.
			{items: 2_501, keys: 50, seed: -42},
		}
		for _, in := range inputs {
			t.Run(fmt.Sprintf("%s/seed=%d", w.name, in.seed), func(t *testing.T) {
				t.Parallel()
				if w.writeFiles != nil {
					in.dir = t.TempDir()
					if err := w.writeFiles(in); err != nil {
						t.Fatal(err)
					}
				}
				want, err := w.model(in)
				if err != nil || want.Results == 0 {
					t.Fatalf("the model gave %d results and error %v", want.Results, err)
				}
				if _, err := (trial{workload: w, in: in, want: want}).runRamjet(t.Context(), t.TempDir()); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestStartGivesTheModelsResultsAndItsPeakMemory(t *testing.T) {
	t.Parallel()
	program, err := buildStart(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	out, err := runProcess(exec.CommandContext(t.Context(), program), startModel(startInput))
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS == "linux" && out.PeakKiB == 0 {
		t.Error("the program did not report its peak memory")
	}
}

func TestRestartFindsEveryKeysState(t *testing.T) {
	t.Parallel()
	if _, err := timeRestart(t.Context(), t.TempDir(), 2_501); err != nil {
		t.Error(err)
	}
}

func TestRestartFailsWithoutTheState(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := (restartChild{Dir: dir, Keys: 100}).loadAndKill(t.Context()); err != nil {
		t.Fatal(err)
	}
	const want = "100 of 101 keys"
	if _, err := (restartChild{Dir: dir, Keys: 101}).timeProbe(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one that says %q", err, want)
	}
}

func TestStatefulStagesKeepTheirKeysLive(t *testing.T) {
	const live, leastBytesPerKey = 100_000, 16
	for _, stage := range statefulStages {
		cost, err := stage.measure(t.Context(), live)
		if err != nil {
			t.Fatalf("%s: %v", stage.name, err)
		}
		if least := slices.Min(cost.heapMB[:]) * million; least < live*leastBytesPerKey {
			t.Errorf("%s: a heap of %.0f bytes cannot hold %d keys", stage.name, least, live)
		}
	}
}
