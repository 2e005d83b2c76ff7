package source_test

import (
	"bufio"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

func ExampleBatch() {
	lines := source.Batch("lines", func(core.Context) (*bufio.Scanner, error) {
		return bufio.NewScanner(strings.NewReader("one\ntwo\n")), nil
	}).FillBuffer(func(_ context.Context, in *bufio.Scanner, buf *source.Buffer[string]) error {
		if in.Scan() {
			buf.Add(in.Text())
		} else {
			buf.Close()
		}
		return in.Err()
	})
	fmt.Println(ramjet.NewPipeline().ReadFrom(lines).Collect(context.Background()))
	// Output: [one two] <nil>
}

// With Snapshot, a job that restarts goes on where it was.
func ExampleStream() {
	counter := source.Stream("counter", func(core.Context) (*int, error) { return new(int), nil }).
		FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[int]) error {
			buf.Add(*next)
			*next++
			return nil
		}).
		Snapshot(
			func(next *int) int { return *next },
			func(next *int, saved []int) error { *next = saved[0]; return nil })
	for n, err := range ramjet.NewPipeline().ReadFrom(counter).All(context.Background()) {
		if err != nil || n == 3 {
			break
		}
		fmt.Println(n)
	}
	// Output:
	// 0
	// 1
	// 2
}

// The engine assigns the partitions, saves their positions, and keeps a watermark for each.
func ExampleTimestampedBuilder_Partitions() {
	type logs map[string][]string
	events := source.TimestampedStream("events", func(core.Context) (logs, error) {
		return logs{"east": {"login", "buy"}, "west": {"browse"}}, nil
	}).Partitions(func(context.Context, logs) (map[string]int, error) {
		return map[string]int{"east": 0, "west": 0}, nil
	}, func(_ context.Context, all logs, partition string, next *int, buf *source.TimestampedBuffer[string]) error {
		buf.Add(partition+" "+all[partition][*next], time.Unix(int64(*next), 0))
		if *next++; *next == len(all[partition]) {
			buf.Close()
		}
		return nil
	})
	for event, err := range ramjet.NewPipeline().ReadFrom(events).WithNativeTimestamps(0).All(context.Background()) {
		fmt.Println(event, err)
	}
	// Unordered output:
	// east login <nil>
	// east buy <nil>
	// west browse <nil>
}
