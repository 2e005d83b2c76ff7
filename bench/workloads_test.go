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
	exitIfChild()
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
		if w.name == "cluster-shuffle" {
			inputs = inputs[:1] // A cluster takes seconds to form.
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
				b := benchmark{options: options{repeats: 1}, scratch: t.TempDir()}
				if w.host != nil {
					b.repeats = 2 // A job must leave nothing behind for the next.
				}
				if _, err := b.timeRamjet(t.Context(), trial{workload: w, in: in, want: want}); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func TestStartGivesTheModelsResultsAndItsPeakMemory(t *testing.T) {
	t.Parallel()
	program, err := buildProgram(t.Context(), t.TempDir(), startPackage)
	if err != nil {
		t.Fatal(err)
	}
	out, _, err := runProcess[outcome](exec.CommandContext(t.Context(), program), startModel(startInput))
	if err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS == "linux" && out.PeakKiB == 0 {
		t.Error("the program did not report its peak memory")
	}
}

func TestHeapChildSeesTheEntries(t *testing.T) {
	t.Parallel()
	const entries, leastBytesPerEntry = 50_000, 32
	got, err := heapChild{Entries: entries, Seed: 3}.measure(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got.Full.LiveBytes-got.Empty.LiveBytes < entries*leastBytesPerEntry || got.Empty.ScanBytes == 0 || got.Empty.Objects == 0 {
		t.Errorf("%+v cannot be the heap without and with %d entries", got, entries)
	}
}

// The child's peers never start, so nothing else can end it as soon.
func TestChildEndsWithItsInput(t *testing.T) {
	t.Parallel()
	addresses, err := freeAddresses(clusterSize)
	if err != nil {
		t.Fatal(err)
	}
	member, err := clusterChild{Dir: t.TempDir(), Peers: addresses}.spawn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := member.stop(); err != nil {
		t.Error(err)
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

func TestFeaturesGiveTheLoopsCounts(t *testing.T) {
	t.Parallel()
	for _, f := range newSample(5000, 3, t.TempDir()).features() {
		if _, _, err := f.time(t.Context(), 1); err != nil {
			t.Errorf("%s: %v", f.name, err)
		}
	}
}

func TestLatencyGivesTheModelsResults(t *testing.T) {
	t.Parallel()
	in := input{items: 150_000, keys: 100, seed: 5}
	for _, dir := range []string{"", t.TempDir()} {
		out, err := child{Latency: &latencyChild{in.items, in.keys, in.seed, dir}}.report[delays](t.Context(), latencyModel(in))
		if err != nil || len(out.Delays) != 5 { // the windows that end at 60 to 140 ms
			t.Errorf("got %v, %v", out.Delays, err)
		}
	}
}

func TestSnapshotsAreTimedAndRestored(t *testing.T) {
	t.Parallel()
	b := benchmark{options: options{scale: 0.001}, scratch: t.TempDir()}
	found := b.measureSnapshots(t.Context()).(*comparison)
	if found.err != nil || slices.ContainsFunc(found.rows, func(r compared) bool { return r.ratio() == 0 }) {
		t.Errorf("%v\n%s", found.err, found.table())
	}
}
