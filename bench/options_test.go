package main

import (
	"strings"
	"testing"
)

func TestBadCommandLinesAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"sessions":                 `unknown workload "sessions"`,
		"session -peers=false":     "must come before",
		"-scale 0":                 "-scale",
		"-scale NaN":               "-scale",
		"-scale Inf":               "-scale",
		"-keys -1":                 "-keys",
		"-keys 4294967297":         "-keys",
		"-repeats 0":               "-repeats",
		"-seed x":                  "-seed",
		"-cpuprofile c.prof start": "-cpuprofile",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one that says %q", args, err, want)
		}
	}
}
