package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"
)

const peakKeys = 10 * million

// measurePeakMemory runs group-by on many keys. A JVM takes what heap it is given, so Jet gets the least that it can do with.
func (b *benchmark) measurePeakMemory(ctx context.Context) report {
	w := workloadNamed("group-by")
	w.keys = b.scaled(peakKeys)
	c := &comparison{title: fmt.Sprintf("peak-memory: group-by on %d keys, as a whole process", cmp.Or(b.keys, w.keys)), yardstick: "Jet", figure: "Ramjet"}
	t, err := b.newTrial(w, b.scaled(w.items))
	if err != nil {
		c.note("loop", err)
		return c
	}
	ours, err := t.runApart(ctx, cores, 1)
	c.note("Ramjet", err)
	var theirs outcome
	if b.peers {
		theirs, err = b.runJetInLeastHeap(ctx, t)
		c.note("Jet", err)
	}
	c.add(compared{name: "peak resident memory, MB", yardstick: theirs.megabytes(), figure: ours.megabytes(), most: 0.5},
		compared{name: "time in that memory, s", yardstick: theirs.Elapsed.Seconds(), figure: ours.Elapsed.Seconds()})
	return c
}

// runJetInLeastHeap bisects the heap's size, with G1, which can fill all of it. A job that takes minutes has failed.
func (b *benchmark) runJetInLeastHeap(ctx context.Context, t trial) (least outcome, err error) {
	const precisionMB, patience = 128, 2 * time.Minute
	for tooSmall, enough := 0, 4096; enough-tooSmall > precisionMB; {
		heapMB := (tooSmall + enough) / 2
		log.Printf("%-12s Jet in a heap of %d MB", "peak-memory", heapMB)
		attempt, cancel := context.WithTimeout(ctx, patience)
		flags := []string{fmt.Sprintf("-Xmx%dm", heapMB), "-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError", "-Dtethered=true"}
		var out outcome
		out, _, err = runProcess[outcome](b.peerCommand(attempt, jet, flags, t.workload.name, t.in, 1), t.want)
		if cancel(); err == nil {
			least, enough = out, heapMB
		} else {
			tooSmall = heapMB
		}
	}
	if least.Elapsed == 0 {
		return least, err
	}
	return least, nil
}
