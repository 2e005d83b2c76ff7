package limittest

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

const (
	inChild = "LIMITTEST_CHILD"
	// The collector aims to stay within softMiB, and may overshoot.
	softMiB, capMiB = 384, 512
)

// capped runs try in a process of its own. It must get an error
// that has the wanted text, and the process must never have held more than capMiB.
func capped(t *testing.T, want string, try func(*testing.T) error) {
	t.Helper()
	if os.Getenv(inChild) == "" {
		child := exec.CommandContext(within(t), os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
		child.Env = append(os.Environ(), inChild+"=1", fmt.Sprintf("GOMEMLIMIT=%dMiB", softMiB), "GOMAXPROCS=2")
		out, err := child.CombinedOutput()
		if t.Logf("%s", out); err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()) {
			t.SkipNow()
		}
		if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
			t.Errorf("the process has not passed: %v", err)
		}
		return
	}
	err := try(t)
	if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 1000 {
		t.Errorf("want a short error with %q", want)
	}
	t.Logf("%.1000v", err)
	checkPeak(t, os.Getpid())
}

func checkPeak(t *testing.T, process int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	if _, scanErr := fmt.Sscan(rest, &kib); scanErr != nil {
		t.Error(err, scanErr)
	}
	if t.Logf("peak %d MiB", kib>>10); kib>>10 > capMiB && !racing() {
		t.Errorf("the cap is %d MiB", capMiB)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// racing reports whether the race detector is on, which takes several times the memory.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
