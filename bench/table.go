package main

import (
	"fmt"
	"math"
	"strings"
)

func throughputTable(rows []throughput, opts options) string {
	const layout = "%-14s %8s %8s %8s %8s %8s %8s  %s\n"
	var table strings.Builder
	fmt.Fprintf(&table, "\nMillion items a second on %d cores, fastest of %d (the loop: one core, once); seed %d, scale %v\n\n",
		cores, opts.repeats, opts.seed, opts.scale)
	fmt.Fprintf(&table, layout, "workload", "loop", "Jet", "Flink", "Ramjet", "ratio", "target", "result")
	for _, row := range rows {
		result := passOrFail(row.verdict())
		if !opts.peers && row.err == nil {
			result = "checksum ok"
		}
		fmt.Fprintf(&table, layout, row.workload.name,
			figure(row.loop), figure(row.jet), figure(row.flink), figure(row.ramjet),
			figure(row.ratio()), figure(row.workload.target), result)
	}
	if mean := meanRatio(rows); mean > 0 {
		fmt.Fprintf(&table, "\nGeometric mean of the ratios to the faster peer: %s\n", figure(mean))
	}
	return table.String()
}

// meanRatio is the geometric mean of the rows' ratios, or 0 if one is unknown.
func meanRatio(rows []throughput) float64 {
	product := 1.0
	for _, row := range rows {
		product *= row.ratio()
	}
	return math.Pow(product, 1/float64(len(rows)))
}

func startTable(row startup) string {
	const layout = "%-23s %8s %8s %8s %17s\n"
	var table strings.Builder
	fmt.Fprintf(&table, "\nA job of %d items as a whole process, median of %d: %s\n\n",
		startInput.items, startRuns, passOrFail(row.verdict()))
	fmt.Fprintf(&table, layout, startWorkload, "Jet", "Flink", "Ramjet", "target")
	fmt.Fprintf(&table, layout, "wall time, ms",
		figure(row.jet.millis), figure(row.flink.millis), figure(row.ramjet.millis), figure(startTarget.millis))
	fmt.Fprintf(&table, layout, "peak memory, MB",
		figure(row.jet.megabytes), figure(row.flink.megabytes), figure(row.ramjet.megabytes), figure(startTarget.megabytes))
	return table.String()
}

// figure shows about three significant digits, and a dash for 0, which means not measured.
func figure(x float64) string {
	switch {
	case x == 0:
		return "-"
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
