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

// A peer is an engine on the JVM, named by its main class.
type peer string

const (
	jet   peer = "peers.JetPeer"
	flink peer = "peers.FlinkPeer"
)

// throughputFlags give a peer a heap that never has to grow, and the collector with the best throughput.
var throughputFlags = []string{"-Xms4g", "-Xmx4g", "-XX:+UseParallelGC"}

func (b *benchmark) peerCommand(ctx context.Context, p peer, jvmFlags []string, workload string, in input, repeats int) *exec.Cmd {
	jvmFlags = slices.Concat(jvmFlags, []string{"-Djava.io.tmpdir=" + b.scratch})
	return b.java.Command(ctx, string(p), jvmFlags,
		workload, fmt.Sprint(in.items), fmt.Sprint(in.keys), fmt.Sprint(in.seed), fmt.Sprint(repeats), in.dir)
}

// An outcome is the line of JSON that a measured process prints last, and how long the process lived.
type outcome struct {
	checksum.Tally
	FastestJob time.Duration `json:"nanos"`
	PeakKiB    int64         `json:"peak_kib"` // 0 where the system does not tell
	lifetime   time.Duration
}

// runProcess runs cmd to its end, and fails unless it reports the wanted results.
func runProcess(cmd *exec.Cmd, want checksum.Tally) (outcome, error) {
	debug.FreeOSMemory() // Otherwise this process would collect and scavenge on the child's cores.

	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	begin := time.Now()
	if err := cmd.Run(); err != nil {
		return outcome{}, fmt.Errorf("%w\n%s%s", err, &stdout, &stderr)
	}
	out := outcome{lifetime: time.Since(begin)}

	// A JVM may print warnings first.
	text := bytes.TrimSpace(stdout.Bytes())
	if err := json.Unmarshal(text[bytes.LastIndexByte(text, '\n')+1:], &out); err != nil {
		return outcome{}, fmt.Errorf("reading output %q: %w", text, err)
	}
	return out, out.Check(want)
}
