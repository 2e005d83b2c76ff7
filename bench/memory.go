package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// The grid-memory workload weighs the map that map-load writes, and shows that the collector need not look into it.
const (
	memoryWorkload   = "grid-memory"
	weighedEntries   = 4 * million
	collectedEntries = 10 * million
	maxMemoryRatio   = 0.5
	forcedCycles     = 20

	// A collection may do this much more with the entries than without. One pointer an entry would be 80 times scanNoise.
	scanNoise = million // bytes
	markNoise = time.Millisecond
)

// A gridMemory is what a map costs. A figure is 0 if it was not measured.
type gridMemory struct {
	entries           int64
	hazelcast, ramjet float64 // bytes an entry

	manyEntries int64
	empty, full collection

	err error
}

func (m gridMemory) ratio() float64 { return quotient(m.ramjet, m.hazelcast) }

func (m gridMemory) verdict() error {
	failures := []error{m.err}
	if m.ratio() > maxMemoryRatio {
		failures = append(failures, fmt.Errorf("an entry takes %.3f times Hazelcast's memory, over the target of %v", m.ratio(), maxMemoryRatio))
	}
	if more := m.full.ScanBytes - m.empty.ScanBytes; more > scanNoise {
		failures = append(failures, fmt.Errorf("%d entries add %d bytes to the scannable heap, and noise explains %d", m.manyEntries, more, scanNoise))
	}
	if more := m.full.MarkCPU - m.empty.MarkCPU; more > markNoise {
		failures = append(failures, fmt.Errorf("%d entries add %v to a collection, and noise explains %v", m.manyEntries, more, markNoise))
	}
	return errors.Join(failures...)
}

func (b *benchmark) measureMemory(ctx context.Context) report {
	m := gridMemory{entries: b.scaled(weighedEntries), manyEntries: b.scaled(collectedEntries)}
	log.Printf("%-12s %d and %d entries", memoryWorkload, m.entries, m.manyEntries)

	weighed, weighErr := heapChild{Entries: m.entries, Seed: b.seed}.measure(ctx)
	m.ramjet = float64(weighed.Full.LiveBytes-weighed.Empty.LiveBytes) / float64(m.entries)
	collected, collectErr := heapChild{Entries: m.manyEntries, Seed: b.seed}.measure(ctx)
	m.empty, m.full = collected.Empty, collected.Full
	m.err = prefix("Ramjet", errors.Join(weighErr, collectErr))

	if b.peers {
		bytes, err := b.weighHazelcast(ctx, input{items: m.entries, keys: 1, seed: b.seed})
		m.hazelcast = float64(bytes) / float64(m.entries)
		m.err = errors.Join(m.err, prefix("Hazelcast", err))
	}
	return m
}

// weighHazelcast returns the live heap that the map adds to an empty member.
func (b *benchmark) weighHazelcast(ctx context.Context, in input) (bytes int64, err error) {
	want, err := allOrdersModel(in)
	if err != nil {
		return 0, err
	}
	type weight struct {
		checksum.Tally
		Bytes int64 `json:"map_bytes"`
	}
	out, _, err := runProcess[weight](b.peerCommand(ctx, jetMemory, throughputFlags, memoryWorkload, in, 1), want)
	return out.Bytes, err
}

// A heapChild loads the map in a process of its own, whose heap holds nothing of other workloads.
type heapChild struct{ Entries, Seed int64 }

// A heapReport has the tally of the map's entries, and a collection without and with them.
type heapReport struct {
	checksum.Tally
	Empty, Full collection
}

func (c heapChild) input() input { return input{items: c.Entries, keys: 1, seed: c.Seed} }

func (c heapChild) measure(ctx context.Context) (heapReport, error) {
	want, err := allOrdersModel(c.input())
	if err != nil {
		return heapReport{}, err
	}
	return child{Heap: &c}.report[heapReport](ctx, want)
}

func (c heapChild) run(ctx context.Context) (err error) {
	member, err := ramjet.Start(ctx, ramjet.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.Close()) }()

	// What a member sets up for its first job is no part of the map.
	if err := errors.Join(loadOrders(ctx, member, input{items: 1}), orders(member).Destroy(ctx)); err != nil {
		return err
	}
	out := heapReport{Empty: leastCollection()}
	if err := loadOrders(ctx, member, c.input()); err != nil {
		return err
	}
	out.Full = leastCollection()
	if out.Tally, err = tallyOrders(ctx, member); err != nil {
		return err
	}
	return printJSON(out)
}

// A collection is the work of one cycle of the garbage collector.
type collection struct {
	LiveBytes, ScanBytes, Objects int64
	// MarkCPU includes the pauses at both ends of the marking.
	MarkCPU time.Duration
}

// leastCollection returns the least of each figure over many cycles: noise only adds to them, and pools take two cycles to empty.
func leastCollection() collection {
	least := collect()
	for range forcedCycles - 1 {
		c := collect()
		least = collection{min(least.LiveBytes, c.LiveBytes), min(least.ScanBytes, c.ScanBytes), min(least.Objects, c.Objects), min(least.MarkCPU, c.MarkCPU)}
	}
	return least
}

func collect() collection {
	const cpu = "/cpu/classes/gc/total:cpu-seconds"
	before := readMetric(cpu).Float64()
	runtime.GC()
	return collection{
		LiveBytes: int64(readMetric("/gc/heap/live:bytes").Uint64()),
		ScanBytes: int64(readMetric("/gc/scan/heap:bytes").Uint64()),
		Objects:   int64(readMetric("/gc/heap/objects:objects").Uint64()),
		MarkCPU:   time.Duration((readMetric(cpu).Float64() - before) * float64(time.Second)),
	}
}

func readMetric(name string) metrics.Value {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value
}
