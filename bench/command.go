package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const commandPackage = "github.com/ramjet/ramjet/cmd/ramjet"

// measureCommand times cmd/ramjet from exec to exit, beside the start workload's program, which links only the core.
func (b *benchmark) measureCommand(ctx context.Context) report {
	c := &comparison{title: fmt.Sprintf("command: ms for a whole process, the median of %d", startRuns), yardstick: "core", figure: "command"}
	core, err := buildProgram(ctx, b.scratch, startPackage)
	c.note("core", err)
	command, err := buildProgram(ctx, b.scratch, commandPackage)
	c.note("command", err)
	text := filepath.Join(b.scratch, "words.txt")
	if c.note("input", os.WriteFile(text, []byte(strings.Repeat("to be or not to be\n", fewItems)), 0o600)); c.err != nil {
		return c
	}
	millis := func(program string, args ...string) float64 {
		var lifetimes []time.Duration
		for range startRuns {
			cmd := exec.CommandContext(ctx, program, args...)
			cmd.Dir, err = os.MkdirTemp(b.scratch, "command-")
			c.note("directory", err)
			lifetime, err := timeCall(cmd.Run)
			c.note(cmd.String(), err)
			lifetimes = append(lifetimes, lifetime)
		}
		return median(lifetimes).Seconds() * 1000
	}
	yardstick := millis(core)
	c.add(compared{name: "--help", yardstick: yardstick, figure: millis(command, "--help")},
		compared{name: "run, on 100 lines", yardstick: yardstick, figure: millis(command, "run", "wordcount", "--in", text)},
		compared{name: "run, with a new data directory", yardstick: yardstick, figure: millis(command, "run", "wordcount", "--in", text, "--data-dir", "data")})
	return c
}
