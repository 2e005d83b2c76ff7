package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"testing"
)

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
				if err := (trial{workload: w, in: in, want: want}).runRamjet(t.Context()); err != nil {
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
