package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/internal/cache"
)

// A workload is one throughput comparison. The Java peers know it by its name.
type workload struct {
	name        string
	items, keys int64
	// target is the least ratio of Ramjet's throughput to that of the faster peer.
	target float64
	// model is the plain loop that defines the right results.
	model    func(input) (checksum.Tally, error)
	pipeline pipelineBuilder
	// host, if set, starts the member or the cluster that the pipeline needs.
	host hostStarter
	// writeFiles, if set, writes the files that every engine reads from the input's directory.
	writeFiles func(input) error
	// flinkDivisor, if set, divides the items for Flink, which would take minutes over them all.
	flinkDivisor int64
	// jetOnly leaves Flink out, which has no grid and is not run as a cluster, and with it the loop's speed.
	jetOnly bool
}

type pipelineBuilder func(*ramjet.Pipeline, input, *results)

const million = 1_000_000

// meanTarget is the least geometric mean of all the workloads' ratios.
const meanTarget = 5

var workloads = []workload{
	{name: "wordcount", items: 40 * million, keys: 50_000, target: 5, model: wordCountModel, pipeline: wordCount, writeFiles: writeText},
	{name: "stateless", items: 300 * million, keys: 10_000, target: 2, model: statelessModel, pipeline: stateless},
	{name: "heavy-map", items: 10 * million, keys: 10_000, target: 1.1, model: heavyMapModel, pipeline: heavyMap},
	{name: "service", items: 300 * million, keys: 10_000, target: 2, model: sharedServiceModel, pipeline: sharedService},
	{name: "group-by", items: 40 * million, keys: million, target: 5, model: groupByModel, pipeline: groupBy},
	{name: "hash-join", items: 100 * million, keys: 100_000, target: 3, model: hashJoinModel, pipeline: hashJoin},
	{name: "tumbling", items: 60 * million, keys: 10_000, target: 5, model: tumblingModel, pipeline: tumbling},
	{name: "hot-items", items: 50 * million, keys: 10_000, target: 5, model: hotItemsModel, pipeline: hotItems, flinkDivisor: 10},
	{name: "session", items: 20 * million, keys: 10_000, target: 5, model: sessionModel, pipeline: session},
	{name: "window-join", items: 40 * million, keys: 100_000, target: 5, model: windowJoinModel, pipeline: windowJoin},
	{name: "exactly-once", items: 100 * million, keys: million, target: 5, model: everyEighthModel, pipeline: everyEighth, host: onDurableMember},
	{name: "map-load", items: 4 * million, keys: 1, target: 5, model: allOrdersModel, pipeline: mapLoad, host: withEmptyMap, jetOnly: true},
	{name: "map-scan", items: 4 * million, keys: 1, target: 5, model: mapScanModel, pipeline: mapScan, host: withOrderPerItem, jetOnly: true},
	{name: "map-enrich", items: 3 * million, keys: 100_000, target: 20, model: mapEnrichModel, pipeline: mapEnrich, host: withOrderPerKey, jetOnly: true},
	{name: "journal", items: 3 * million, keys: 1, target: 5, model: allOrdersModel, pipeline: journal, host: withJournal, jetOnly: true},
	{name: "cluster-shuffle", items: 90 * million, keys: million, target: 5, model: everyEighthModel, pipeline: everyEighth, host: onCluster, jetOnly: true},
}

// A measurement is a workload with a table and targets of its own.
type measurement struct {
	name string
	run  func(*benchmark, context.Context) report
}

// A report is what a measurement found.
type report interface {
	table() string
	// verdict returns why the measurement failed, or nil.
	verdict() error
}

var measurements = []measurement{
	{plainLatency.name, plainLatency.measure},
	{exactlyOnceLatency.name, exactlyOnceLatency.measure},
	{startWorkload, (*benchmark).measureStart},
	{"command", (*benchmark).measureCommand},
	{"peak-memory", (*benchmark).measurePeakMemory},
	{remoteWorkload, (*benchmark).measureRemote},
	{"scaling", (*benchmark).measureScaling},
	{"idle", (*benchmark).measureIdle},
	{"metrics", (*benchmark).measureMetrics},
	{"features", (*benchmark).measureFeatures},
	{gridCallsWorkload, (*benchmark).measureGridCalls},
	{"snapshots", (*benchmark).measureSnapshots},
	{restartWorkload, (*benchmark).measureRestart},
	{stateWorkload, (*benchmark).measureState},
	{memoryWorkload, (*benchmark).measureMemory},
}

// input returns the workload's input at the given size, with its files in place if it has any.
func (w workload) input(items, keys, seed int64) (in input, err error) {
	in = input{items: max(items, 1), keys: keys, seed: seed}
	if w.writeFiles != nil {
		in.dir, err = cache.Bench.Dir(fmt.Sprintf("%s-%d-%d-%d", w.name, in.items, keys, seed), func(dir string) error {
			in.dir = dir
			return w.writeFiles(in)
		})
	}
	return in, err
}

func workloadNamed(name string) workload {
	return workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == name })]
}
