// Bench measures Ramjet beside Hazelcast Jet, Flink and a plain Go loop, on the same input and cores.
//
//	go run ./bench [flags] [workload ...]
//
// Every engine must give the loop's results. Speeds vary from run to run, so a throughput target is a
// ratio to the faster of Jet and Flink within one run. The exit status is 1 if a result is wrong or a
// target is missed. The peers need a JDK and Maven; -peers=false leaves them out.
//
// Each row is printed as soon as it is known. The workloads on the grid and on a cluster have only Jet as their peer.
//
// Snapshots go to the temporary directory. If that is in memory, set TMPDIR to one on disk.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/ramjet/ramjet/bench/peers"
)

func main() {
	log.SetFlags(0)
	exitIfChild()
	opts, err := parseOptions(os.Args[1:])
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(usage())
		return
	}
	if err != nil {
		log.Printf("bench: %v\nRun with -h for usage.", err)
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := run(ctx, opts); err != nil {
		log.Fatalf("bench: %v", err)
	}
}

// A benchmark is one run of the command.
type benchmark struct {
	options
	java    *peers.Programs // nil without peers
	scratch string          // removed when the run ends
	failed  []string        // workloads
}

// run prints the tables. A workload that fails does not stop the others; the error names them all.
func run(ctx context.Context, opts options) (err error) {
	b := benchmark{options: opts}
	if opts.peers {
		log.Print("preparing Jet and Flink")
		if b.java, err = peers.Build(ctx); err != nil {
			return fmt.Errorf("%w\nTo leave Jet and Flink out, pass -peers=false", err)
		}
	}
	if b.scratch, err = os.MkdirTemp("", "ramjet-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()

	if err := b.compareThroughput(ctx); err != nil {
		return err
	}
	for _, m := range opts.measurements {
		found := m.run(&b, ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		b.show(m.name, found.table(), found.verdict())
	}
	if len(b.failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(b.failed, ", "))
	}
	return nil
}

// compareThroughput returns an error only if ctx ends.
func (b *benchmark) compareThroughput(ctx context.Context) error {
	if len(b.workloads) == 0 {
		return nil
	}
	fmt.Print(throughputHeading(b.options))
	var rows []throughput
	for _, w := range b.workloads {
		row := b.measureThroughput(ctx, w)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		rows = append(rows, row)
		b.show(w.name, row.line(), row.verdict())
	}
	if mean := meanRatio(rows); mean > 0 {
		fmt.Printf("\nGeometric mean of the ratios to the faster peer: %s\n", figure(mean))
		if len(rows) == len(workloads) && mean < meanTarget {
			b.show("geometric mean", "", fmt.Errorf("below the target of %v", meanTarget))
		}
	}
	return nil
}

// show prints a workload's figures and any cause of failure at once, so that an interrupted run loses neither.
func (b *benchmark) show(workload, figures string, verdict error) {
	fmt.Print(figures)
	if verdict != nil {
		log.Print(prefix(workload, verdict))
		b.failed = append(b.failed, workload)
	}
}

// prefix says what err, which may be nil, is about.
func prefix(subject string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}
