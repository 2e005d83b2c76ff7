//go:build interop

package interop

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/ramjet/ramjet/bench/peers"
)

// runOnJet returns Jet's answer to each scenario, from one JVM.
func runOnJet(t *testing.T, scenarios []scenario) (answers []answer) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	java, err := peers.Build(t.Context())
	check(err)
	in, out := filepath.Join(t.TempDir(), "scenarios.json"), filepath.Join(t.TempDir(), "answers.json")
	text, err := json.Marshal(scenarios)
	check(err)
	check(os.WriteFile(in, text, 0o644))

	// The jobs are too short to repay the optimising compiler.
	jvm := java.Command(t.Context(), "peers.JetScenarios", []string{"-XX:TieredStopAtLevel=1"}, in, out)
	jvm.Stdout, jvm.Stderr = t.Output(), t.Output()
	check(jvm.Run())

	text, err = os.ReadFile(out)
	check(err)
	check(json.Unmarshal(text, &answers, json.RejectUnknownMembers(true)))
	if len(answers) != len(scenarios) {
		t.Fatalf("Jet gave %d answers to %d scenarios", len(answers), len(scenarios))
	}
	return answers
}
