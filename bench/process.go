package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime/debug"
	"slices"
	"time"

	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// A peer is a program on the JVM, named by its main class.
type peer string

const (
	jet        peer = "peers.JetPeer"
	flink      peer = "peers.FlinkPeer"
	jetLatency peer = "peers.JetLatency"
	jetMemory  peer = "peers.JetMemory"
)

// throughputFlags give a peer a heap that never has to grow, and the collector with the best throughput.
// They also have it end when its standard input does.
var throughputFlags = []string{"-Xms4g", "-Xmx4g", "-XX:+UseParallelGC", "-Dtethered=true"}

func (b *benchmark) peerCommand(ctx context.Context, p peer, jvmFlags []string, workload string, in input, repeats int) *exec.Cmd {
	jvmFlags = slices.Concat(jvmFlags, []string{"-Djava.io.tmpdir=" + b.scratch})
	return b.java.Command(ctx, string(p), jvmFlags,
		workload, fmt.Sprint(in.items), fmt.Sprint(in.keys), fmt.Sprint(in.seed), fmt.Sprint(repeats), in.dir)
}

// An outcome is what a job gave and took. A process prints that of its fastest job.
type outcome struct {
	checksum.Tally
	Elapsed time.Duration `json:"nanos"`
	CPU     time.Duration `json:"cpu_nanos"` // of the whole process meanwhile
	PeakKiB int64         `json:"peak_kib"`  // 0 where the system does not tell
	// tooShort says why Elapsed does not count, or is nil.
	tooShort error
}

// A checked report holds a [checksum.Tally].
type checked interface {
	Check(want checksum.Tally) error
}

// runProcess runs cmd to its end, and returns the line of JSON that it printed last and how long it lived.
// It fails unless that line reports the wanted results.
func runProcess[T checked](cmd *exec.Cmd, want checksum.Tally) (out T, lifetime time.Duration, err error) {
	debug.FreeOSMemory() // Otherwise this process would collect and scavenge on the child's cores.

	if _, err := cmd.StdinPipe(); err != nil { // It stays open for as long as both processes live.
		return out, 0, err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	begin := time.Now()
	if err := cmd.Run(); err != nil {
		return out, 0, fmt.Errorf("%w\n%s%s", err, &stdout, &stderr)
	}
	lifetime = time.Since(begin)

	// A JVM may print warnings first.
	text := bytes.TrimSpace(stdout.Bytes())
	if err := json.Unmarshal(text[bytes.LastIndexByte(text, '\n')+1:], &out); err != nil {
		return out, 0, fmt.Errorf("reading output %q: %w", text, err)
	}
	return out, lifetime, out.Check(want)
}
