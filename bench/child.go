package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// childVariable holds a [child] as JSON, and turns this program into that child.
const childVariable = "RAMJET_BENCH_CHILD"

// A child is a task for another process of this program. One field is set.
//
// It ends when its standard input does. The parent holds that open, so no child outlives it, however it ends.
type child struct {
	Restart *restartChild
	Member  *clusterChild
	Heap    *heapChild
	Server  *serverChild
	Latency *latencyChild
	Job     *jobChild
	Idle    *idleChild
}

// command returns the command that runs c. The caller must give it a pipe as standard input.
func (c child) command(ctx context.Context) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	task, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(os.Environ(), childVariable+"="+string(task))
	return cmd, nil
}

// report runs c to its end, and returns what it printed. It fails unless that has the wanted results.
func (c child) report[T checked](ctx context.Context, want checksum.Tally, environment ...string) (out T, err error) {
	cmd, err := c.command(ctx)
	if err != nil {
		return out, err
	}
	cmd.Env = append(cmd.Env, environment...)
	out, _, err = runProcess[T](cmd, want)
	return out, err
}

func exitIfChild() {
	task, isChild := os.LookupEnv(childVariable)
	if !isChild {
		return
	}
	var c child
	if err := json.Unmarshal([]byte(task), &c); err != nil {
		log.Fatal(err)
	}
	if err := c.run(context.Background(), watchInput()); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func (c child) run(ctx context.Context, requests <-chan struct{}) error {
	switch {
	case c.Restart != nil:
		return c.Restart.run(ctx)
	case c.Member != nil:
		return c.Member.run(ctx, requests)
	case c.Server != nil:
		return c.Server.run(ctx)
	case c.Latency != nil:
		return c.Latency.run(ctx)
	case c.Job != nil:
		return c.Job.run(ctx)
	case c.Idle != nil:
		return c.Idle.run(ctx)
	default:
		return c.Heap.run(ctx)
	}
}

// watchInput makes a request of each byte on standard input, and ends the process after the last.
// The parent waits for one request's answer before it sends another.
func watchInput() <-chan struct{} {
	requests := make(chan struct{}, 1)
	go func() {
		for {
			if _, err := io.CopyN(io.Discard, os.Stdin, 1); err != nil {
				os.Exit(0)
			}
			requests <- struct{}{}
		}
	}()
	return requests
}

func printJSON[T any](value T) error { return json.NewEncoder(os.Stdout).Encode(value) }
