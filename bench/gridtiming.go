package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// A row's time is that of the fastest of some slices of time, as in the Java peer. The JVM has more, to warm up in.
const (
	timeSlice = 100 * time.Millisecond
	goSlices  = 3
)

func (rows gridRows) time(prepare func(gridRow) (gridCall, error)) (timings, error) {
	times := timings{}
	for _, r := range rows {
		call, err := prepare(r)
		if err == nil {
			times[r.String()], err = call.fastest(r.callers)
		}
		if err != nil {
			return times, prefix(r.String(), err)
		}
	}
	return times, nil
}

// fastest returns the nanoseconds that pass for each call, while several callers make them.
func (call gridCall) fastest(callers int) (float64, error) {
	fastest, from := math.Inf(1), 0
	for range goSlices {
		var group errgroup.Group
		made, begin := make([]int, callers), time.Now()
		for i := range made {
			group.Go(func() (err error) {
				made[i], err = call.repeat(from+i, callers, begin.Add(timeSlice))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, err
		}
		total := 0
		for _, n := range made {
			total += n
		}
		fastest, from = min(fastest, float64(time.Since(begin))/float64(total)), from+slices.Max(made)*callers
	}
	return fastest, nil
}

// repeat reads the clock ever more seldom, so that it does not weigh on a quick call.
func (call gridCall) repeat(first, step int, deadline time.Time) (made int, _ error) {
	for made == 0 || time.Now().Before(deadline) {
		for end := made + 1 + made/16; made < end; made++ {
			if err := call(first + made*step); err != nil {
				return made, err
			}
		}
	}
	return made, nil
}

func (rows gridRows) timeAppends(dir string) (timings, error) {
	const bytesPerOrder = 70
	file, err := os.CreateTemp(dir, "appends-")
	if err != nil {
		return nil, err
	}
	times, err := rows.time(func(r gridRow) (gridCall, error) {
		record := make([]byte, r.items*bytesPerOrder)
		return func(int) error {
			_, err := file.Write(record)
			return errors.Join(err, file.Sync())
		}, nil
	})
	return times, errors.Join(err, file.Close())
}

// javaTimes is what the Java peer prints: for each row, its time on each grid. The peer checks its own reads.
type javaTimes struct {
	checksum.Tally
	Nanos [][]float64 `json:"nanos"`
}

// timeJavaCalls returns the timings of each grid that the Java peer is told of.
func (b *benchmark) timeJavaCalls(ctx context.Context, rows gridRows, timeSlices int, grids ...string) ([]timings, error) {
	args := []string{strings.Join(grids, ","), fmt.Sprint(timeSlices)}
	for _, r := range rows {
		args = append(args, fmt.Sprint(r.name, ",", r.callers))
	}
	out, _, err := runProcess[javaTimes](b.java.Command(ctx, "peers.GridCalls", throughputFlags, args...), checksum.Tally{})
	times := make([]timings, len(grids))
	for i := range times {
		times[i] = timings{}
		for row, nanos := range out.Nanos {
			times[i][rows[row].String()] = nanos[i]
		}
	}
	return times, err
}
