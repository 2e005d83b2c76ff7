package ramjet_test

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ramjet/ramjet"

// layers is the table in docs/architecture.md, from the top down.
var layers = [][]string{
	{"cmd/*", "examples/*", "bench", "bench/start", "interop", "interop/*", "clustertest/*", "crashtest", "limittest"},
	{"cli"},
	{"examples/ledger", "console", "ramjettest", "connector/*", "bench/peers"},
	{"", "bench/internal/*"},
	{"internal/backup"},
	{"internal/plan", "internal/job", "internal/hzserver", "internal/api", "internal/untyped"},
	{"source", "sink", "service", "internal/operator", "internal/exec"},
	{"internal/hzclient", "internal/format"},
	{"aggregate", "window", "join", "hazelcast"},
	{"core"},
	{"internal/history"},
	{"grid", "internal/hzproto"},
	{"internal/typed"},
	{"internal/shard", "internal/rig", "query"},
	{"internal/cluster", "internal/predicate", "store/jetstream", "store/storetest", "internal/state"},
	{"internal/transport", "internal/archive", "internal/hzwire", "internal/keyed", "internal/column", "internal/span", "internal/text"},
	{"internal/codec", "store"},
	{"internal/flow", "internal/memory", "internal/testmain", "internal/expect", "internal/freeport", "internal/cache"},
	{"access"},
	{"metrics", "internal/wake", "internal/connections", "internal/trust"},
}

func layerOf(t *testing.T, importPath string) int {
	name := strings.TrimPrefix(strings.TrimPrefix(importPath, module), "/")
	if layer := slices.IndexFunc(layers, func(names []string) bool { return slices.Contains(names, name) }); layer >= 0 {
		return layer
	}
	layer := slices.IndexFunc(layers, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := path.Match(pattern, name); return matched })
	})
	if layer < 0 {
		t.Errorf("%s is in no layer", importPath)
	}
	return layer
}

func goList(t *testing.T, args ...string) string {
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestPackagesImportOnlyLowerLayers(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		fields := strings.Fields(line)
		for _, imported := range fields[1:] {
			if strings.HasPrefix(imported, module) && layerOf(t, imported) <= layerOf(t, fields[0]) {
				t.Errorf("%s imports %s, which is not below it", fields[0], imported)
			}
		}
	}
}
