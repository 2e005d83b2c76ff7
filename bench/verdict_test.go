package main

import (
	"errors"
	"testing"
)

func TestVerdicts(t *testing.T) {
	w, wrong := workload{target: 2}, errors.New("wrong checksum")
	jetOnly := workload{target: 2, jetOnly: true}
	cost := func(nanos, lastHeapMB float64) stateCost {
		return stateCost{nanosPerItem: nanos, heapMB: [...]float64{100, 100, lastHeapMB}}
	}
	for name, test := range map[string]struct {
		verdict error
		pass    bool
	}{
		"on target":                {throughput{workload: w, jet: 10, flink: 5, ramjet: 20}.verdict(), true},
		"short of Jet":             {throughput{workload: w, jet: 10, flink: 5, ramjet: 19}.verdict(), false},
		"short of Flink":           {throughput{workload: w, jet: 5, flink: 10, ramjet: 19}.verdict(), false},
		"without peers":            {throughput{workload: w, ramjet: 1}.verdict(), true},
		"a peer is wrong":          {throughput{workload: w, jet: 1, ramjet: 20, err: wrong}.verdict(), false},
		"short of Jet alone":       {throughput{workload: jetOnly, jet: 10, ramjet: 19}.verdict(), false},
		"on target of Jet alone":   {throughput{workload: jetOnly, jet: 10, ramjet: 20}.verdict(), true},
		"too short to count":       {throughput{workload: jetOnly, jet: 10, ramjet: 19, tooShort: true}.verdict(), true},
		"memory on target":         {gridMemory{hazelcast: 200, ramjet: 100, full: collection{ScanBytes: scanNoise, MarkCPU: markNoise}}.verdict(), true},
		"memory without peers":     {gridMemory{ramjet: 100}.verdict(), true},
		"entries too large":        {gridMemory{hazelcast: 200, ramjet: 101}.verdict(), false},
		"entries are scanned":      {gridMemory{full: collection{ScanBytes: scanNoise + 1}}.verdict(), false},
		"entries slow the marking": {gridMemory{full: collection{MarkCPU: markNoise + 1}}.verdict(), false},
		"the map is wrong":         {gridMemory{err: wrong}.verdict(), false},
		"remote scan on target":    {remoteScan{items: 1, jet: outcome{Elapsed: 10, CPU: 10}, ramjet: outcome{Elapsed: 10, CPU: 5}}.verdict(), true},
		"remote scan too slow":     {remoteScan{items: 1, jet: outcome{Elapsed: 10, CPU: 10}, ramjet: outcome{Elapsed: 11, CPU: 5}}.verdict(), false},
		"own member too slow":      {remoteScan{items: 1, jet: outcome{Elapsed: 10}, own: outcome{Elapsed: 4}}.verdict(), false},
		"remote scan too costly":   {remoteScan{items: 1, jet: outcome{Elapsed: 10, CPU: 10}, ramjet: outcome{Elapsed: 10, CPU: 6}}.verdict(), false},
		"start on target":          {startup{ramjet: startTarget}.verdict(), true},
		"start too slow":           {startup{ramjet: footprint{millis: 21, megabytes: 1}}.verdict(), false},
		"start too large":          {startup{ramjet: footprint{millis: 1, megabytes: 21}}.verdict(), false},
		"start's sum is wrong":     {startup{err: wrong}.verdict(), false},
		"restart on target":        {restart{elapsed: restartTarget}.verdict(), true},
		"restart too slow":         {restart{elapsed: restartTarget + 1}.verdict(), false},
		"restart lost state":       {restart{err: wrong}.verdict(), false},
		"state on target":          {stateCosts{{small: cost(10, 100), large: cost(30, 110)}}.verdict(), true},
		"small state grows":        {stateCosts{{small: cost(10, 111), large: cost(10, 100)}}.verdict(), false},
		"large state grows":        {stateCosts{{small: cost(10, 100), large: cost(10, 111)}}.verdict(), false},
		"large state is slow":      {stateCosts{{small: cost(10, 100), large: cost(31, 100)}}.verdict(), false},
		"state's sum is wrong":     {stateCosts{{err: wrong}}.verdict(), false},
		"two periodic snapshots":   {checkSnapshots(4), true},
		"one periodic snapshot":    {checkSnapshots(3), false},
	} {
		if (test.verdict == nil) != test.pass {
			t.Errorf("%s: got verdict %v, want pass=%v", name, test.verdict, test.pass)
		}
	}
}
