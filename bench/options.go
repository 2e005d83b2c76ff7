package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// options are what the command line asks for.
type options struct {
	seed       int64
	scale      float64
	keys       int64 // 0 leaves each workload its own
	repeats    int
	peers      bool
	cpuProfile string
	feature    string

	workloads    []workload
	measurements []measurement
}

// maxScale is far more than any machine can run, and keeps item counts from overflowing.
const maxScale = 1e6

func (o *options) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Int64Var(&o.seed, "seed", 1, "seed of the generated input")
	flags.Float64Var(&o.scale, "scale", 1, "multiply each workload's number of items (keys, for snapshots, restart, state and grid-memory) by this `factor`")
	flags.Int64Var(&o.keys, "keys", 0, "number of distinct keys (default: each workload's own)")
	flags.IntVar(&o.repeats, "repeats", 3, "jobs for each figure, of which the fastest counts")
	flags.BoolVar(&o.peers, "peers", true, "run Jet and Flink too; without them no ratio is checked")
	flags.StringVar(&o.cpuProfile, "cpuprofile", "",
		"write a CPU profile of Ramjet's jobs to this `file`; with several workloads, cpu.prof becomes cpu.WORKLOAD.prof")
	flags.StringVar(&o.feature, "feature", "", "time only the features whose names have this `text`")
	return flags
}

// parseOptions returns [flag.ErrHelp] if args ask for the usage.
func parseOptions(args []string) (options, error) {
	var o options
	flags := o.flags()
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if err := o.choose(flags.Args()); err != nil {
		return o, err
	}
	return o, o.validate()
}

// choose selects the named workloads, or all of them if there are no names.
func (o *options) choose(names []string) error {
	known := workloadNames()
	if len(names) == 0 {
		names = known
	}
	for _, name := range names {
		if strings.HasPrefix(name, "-") {
			return fmt.Errorf("flag %s must come before the workloads", name)
		}
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown workload %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	for _, w := range workloads {
		if slices.Contains(names, w.name) {
			o.workloads = append(o.workloads, w)
		}
	}
	for _, m := range measurements {
		if slices.Contains(names, m.name) {
			o.measurements = append(o.measurements, m)
		}
	}
	return nil
}

func (o *options) validate() error {
	switch {
	case !(o.scale > 0 && o.scale <= maxScale): // also refuses NaN
		return fmt.Errorf("-scale must be above 0 and at most %.0f, not %v", maxScale, o.scale)
	case o.keys < 0 || o.keys > maxKeys:
		return fmt.Errorf("-keys must be from 1 to %d, not %d", int64(maxKeys), o.keys)
	case o.repeats < 1:
		return fmt.Errorf("-repeats must be at least 1, not %d", o.repeats)
	case o.cpuProfile != "" && len(o.workloads) == 0 && o.feature == "":
		return errors.New("-cpuprofile covers only the throughput workloads, or a -feature")
	}
	return nil
}

// scaled applies -scale to a full size. The result is at least 1.
func (o *options) scaled(size int64) int64 { return max(1, int64(math.Round(float64(size)*o.scale))) }

func workloadNames() []string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	for _, m := range measurements {
		names = append(names, m.name)
	}
	return names
}

func usage() string {
	var text strings.Builder
	fmt.Fprintf(&text, "usage: go run ./bench [flags] [workload ...]\n\nWorkloads (default: all):\n  %s\n\nFlags:\n",
		strings.Join(workloadNames(), " "))
	flags := new(options).flags()
	flags.SetOutput(&text)
	flags.PrintDefaults()
	return text.String()
}
