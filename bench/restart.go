package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"time"
)

// The restart workload kills a process whose job has much state, and times a new one from exec to its first item.
const (
	restartWorkload = "restart"
	restartKeys     = 10 * million
	restartTarget   = 5 * time.Second
)

// A restart is the time that a job took to resume. It is 0 if the job did not.
type restart struct {
	keys    int64
	elapsed time.Duration
	err     error
}

func (r restart) verdict() error {
	if r.elapsed > restartTarget {
		return fmt.Errorf("%.2f s, over the target of %v", r.elapsed.Seconds(), restartTarget)
	}
	return r.err
}

func (b *benchmark) measureRestart(ctx context.Context) report {
	r := restart{keys: b.scaled(restartKeys)}
	log.Printf("%-12s %d keys", restartWorkload, r.keys)
	debug.FreeOSMemory() // Otherwise this process would collect and scavenge on the child's cores.
	r.elapsed, r.err = timeRestart(ctx, filepath.Join(b.scratch, restartWorkload), r.keys)
	return r
}

func timeRestart(ctx context.Context, dir string, keys int64) (time.Duration, error) {
	child := restartChild{Dir: dir, Keys: keys}
	if err := child.loadAndKill(ctx); err != nil {
		return 0, prefix("first process", err)
	}
	elapsed, err := child.timeProbe(ctx)
	return elapsed, prefix("second process", err)
}

// loadAndKill leaves a running job, with a snapshot of every key, in the directory.
func (c restartChild) loadAndKill(ctx context.Context) error {
	_, err := c.spawn(ctx, func(cmd *exec.Cmd) error {
		err := cmd.Process.Kill()
		_ = cmd.Wait() // It can only report the kill.
		return err
	})
	return err
}

// timeProbe fails unless the resumed job goes on to find the state of every key.
func (c restartChild) timeProbe(ctx context.Context) (time.Duration, error) {
	c.Probe = true
	return c.spawn(ctx, (*exec.Cmd).Wait)
}

// spawn runs c in a new process and returns how long that took to be ready. end must then see it to its exit.
func (c restartChild) spawn(ctx context.Context, end func(*exec.Cmd) error) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	cmd, stdout, err := c.command(ctx)
	if err != nil {
		return 0, err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr

	begin := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_, err = bufio.NewReader(stdout).ReadString('\n')
	elapsed := time.Since(begin)
	if err := errors.Join(prefix("never ready", err), end(cmd), ctx.Err()); err != nil {
		return 0, fmt.Errorf("%w\n%s", err, &stderr)
	}
	return elapsed, nil
}

func (c restartChild) command(ctx context.Context) (cmd *exec.Cmd, stdout io.Reader, err error) {
	if cmd, err = (child{Restart: &c}).command(ctx); err != nil {
		return nil, nil, err
	}
	if _, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	stdout, err = cmd.StdoutPipe()
	return cmd, stdout, err
}
