package main

import (
	"fmt"
	"math"
	"strings"
	"time"
)

const throughputLayout = "%-15s %8s %8s %8s %8s %8s %8s  %s\n"

func throughputHeading(opts options) string {
	return fmt.Sprintf("\nMillion items a second on %d cores, fastest of %d (the loop: one core, once); seed %d, scale %v\n\n"+throughputLayout,
		cores, opts.repeats, opts.seed, opts.scale, "workload", "loop", "Jet", "Flink", "Ramjet", "ratio", "target", "result")
}

func (t throughput) line() string {
	result := passOrFail(t.verdict())
	switch {
	case t.err != nil:
	case t.tooShort:
		result = "checksum ok, too few snapshots to count"
	case t.ratio() == 0:
		result = "checksum ok"
	}
	return fmt.Sprintf(throughputLayout, t.workload.name,
		figure(t.loop), figure(t.jet), figure(t.flink), figure(t.ramjet), figure(t.ratio()), figure(t.workload.target), result)
}

// meanRatio is the geometric mean of the rows' ratios, or 0 if one is unknown.
func meanRatio(rows []throughput) float64 {
	product := 1.0
	for _, row := range rows {
		product *= row.ratio()
	}
	return math.Pow(product, 1/float64(len(rows)))
}

func (s startup) table() string {
	const layout = "%-23s %8s %8s %8s %17s\n"
	var table strings.Builder
	fmt.Fprintf(&table, "\nA job of %d items as a whole process, median of %d: %s\n\n",
		startInput.items, startRuns, passOrFail(s.verdict()))
	fmt.Fprintf(&table, layout, startWorkload, "Jet", "Flink", "Ramjet", "target")
	fmt.Fprintf(&table, layout, "wall time, ms",
		figure(s.jet.millis), figure(s.flink.millis), figure(s.ramjet.millis), figure(startTarget.millis))
	fmt.Fprintf(&table, layout, "peak memory, MB",
		figure(s.jet.megabytes), figure(s.flink.megabytes), figure(s.ramjet.megabytes), figure(startTarget.megabytes))
	return table.String()
}

func (r restart) table() string {
	const layout = "%-23s %8s %8s\n"
	var table strings.Builder
	fmt.Fprintf(&table, "\nA new process resumes a killed job with %d keys of state: %s\n\n", r.keys, passOrFail(r.verdict()))
	fmt.Fprintf(&table, layout, restartWorkload, "Ramjet", "target")
	fmt.Fprintf(&table, layout, "to the first item, s", figure(r.elapsed.Seconds()), figure(restartTarget.Seconds()))
	return table.String()
}

func (costs stateCosts) table() string {
	const layout = "%-14s %10v %8s %8s %8s %8s  %s\n"
	var table strings.Builder
	fmt.Fprint(&table, "\nEver new keys: the cost of an item, and the live heap after 2, 3 and 4 times the live keys\n")
	fmt.Fprintf(&table, "Targets: the heap grows by at most %d%%, and the larger size costs at most %d times the smaller\n\n",
		maxHeapGrowthPercent, maxCostRatio)
	fmt.Fprintf(&table, layout, stateWorkload, "live keys", "ns/item", "2x, MB", "3x, MB", "4x, MB", "result")
	for _, stage := range costs {
		for _, c := range []stateCost{stage.small, stage.large} {
			fmt.Fprintf(&table, layout, stage.name, c.live, figure(c.nanosPerItem),
				figure(c.heapMB[0]), figure(c.heapMB[1]), figure(c.heapMB[2]), passOrFail(stage.verdict()))
		}
	}
	return table.String()
}

func (m gridMemory) table() string {
	const entryLayout, cycleLayout = "%-23s %10s %10s %10s %10s\n", "%-23s %10v %10v %21v\n"
	var table strings.Builder
	fmt.Fprintf(&table, "\nThe live heap of a map of %d orders, and the work of a forced collection, least of %d: %s\n\n",
		m.entries, forcedCycles, passOrFail(m.verdict()))
	fmt.Fprintf(&table, entryLayout, memoryWorkload, "Hazelcast", "Ramjet", "ratio", "target")
	fmt.Fprintf(&table, entryLayout+"\n", "bytes an entry", figure(m.hazelcast), figure(m.ramjet), figure(m.ratio()), figure(maxMemoryRatio))
	millis := func(d time.Duration) string { return figure(d.Seconds() * 1000) }
	fmt.Fprintf(&table, cycleLayout, "entries", 0, m.manyEntries, "allowed growth")
	fmt.Fprintf(&table, cycleLayout, "live heap, kB", m.empty.LiveBytes/1000, m.full.LiveBytes/1000, "-")
	fmt.Fprintf(&table, cycleLayout, "objects", m.empty.Objects, m.full.Objects, "-")
	fmt.Fprintf(&table, cycleLayout, "scannable heap, kB", m.empty.ScanBytes/1000, m.full.ScanBytes/1000, scanNoise/1000)
	fmt.Fprintf(&table, cycleLayout, "mark CPU time, ms", millis(m.empty.MarkCPU), millis(m.full.MarkCPU), millis(markNoise))
	return table.String()
}

func (r remoteScan) table() string {
	const layout = "%-23s %8s %8s %8s  %s\n"
	var table strings.Builder
	fmt.Fprintf(&table, "\nA scan of %d orders on a Hazelcast member in another process: %s\n\n", r.items, passOrFail(r.verdict()))
	fmt.Fprintf(&table, layout, remoteWorkload, "Jet", "Ramjet", "ratio", "target")
	fmt.Fprintf(&table, layout, "million items a second",
		figure(r.speed(r.jet)), figure(r.speed(r.ramjet)), figure(r.speedRatio()), "at least "+figure(remoteMapWorkload.target))
	fmt.Fprintf(&table, layout, "on a Ramjet member", figure(0), figure(r.speed(r.own)), figure(r.ownRatio()), "at least "+figure(ownMemberTarget))
	fmt.Fprintf(&table, layout, "client's CPU time, s",
		figure(r.jet.CPU.Seconds()), figure(r.ramjet.CPU.Seconds()), figure(r.cpuRatio()), "at most "+figure(maxClientCPURatio))
	return table.String()
}

// quotient is 0, which means not measured, if either figure is.
func quotient(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// figure shows about three significant digits, and a dash for 0, which means not measured.
func figure(x float64) string {
	switch {
	case x == 0:
		return "-"
	case x < 0.1:
		return fmt.Sprintf("%.4f", x)
	case x < 1.1:
		return fmt.Sprintf("%.3f", x)
	case x < 10:
		return fmt.Sprintf("%.2f", x)
	case x < 100:
		return fmt.Sprintf("%.1f", x)
	default:
		return fmt.Sprintf("%.0f", x)
	}
}

func passOrFail(verdict error) string {
	if verdict != nil {
		return "FAIL"
	}
	return "pass"
}
