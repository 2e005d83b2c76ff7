package main

import (
	"errors"
	"testing"
)

func TestVerdicts(t *testing.T) {
	w, wrong := workload{target: 2}, errors.New("wrong checksum")
	for name, test := range map[string]struct {
		verdict error
		pass    bool
	}{
		"on target":            {throughput{workload: w, jet: 10, flink: 5, ramjet: 20}.verdict(), true},
		"short of Jet":         {throughput{workload: w, jet: 10, flink: 5, ramjet: 19}.verdict(), false},
		"short of Flink":       {throughput{workload: w, jet: 5, flink: 10, ramjet: 19}.verdict(), false},
		"without peers":        {throughput{workload: w, ramjet: 1}.verdict(), true},
		"a peer is wrong":      {throughput{workload: w, jet: 1, ramjet: 20, err: wrong}.verdict(), false},
		"start on target":      {startup{ramjet: startTarget}.verdict(), true},
		"start too slow":       {startup{ramjet: footprint{millis: 21, megabytes: 1}}.verdict(), false},
		"start too large":      {startup{ramjet: footprint{millis: 1, megabytes: 21}}.verdict(), false},
		"start's sum is wrong": {startup{err: wrong}.verdict(), false},
	} {
		if (test.verdict == nil) != test.pass {
			t.Errorf("%s: got verdict %v, want pass=%v", name, test.verdict, test.pass)
		}
	}
}
