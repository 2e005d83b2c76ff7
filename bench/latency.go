package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
	"github.com/ramjet/ramjet/window"
)

// The latency workloads run hot-items in real time. A thousand events are due in each millisecond and are stamped
// with it, so a stall counts. A window's latency is from its end until its top ten reach the sink.
const (
	latencyItems    = 60 * million
	latencyKeys     = 10_000
	latencyStep     = 20 // ms
	eventsPerMilli  = 1000
	warmUpShare     = 3 // the first third of a run does not count
	latencyLeadTime = 500 * time.Millisecond
)

type latency struct {
	name        string
	exactlyOnce bool
	// most is the target for the ratio to Jet at the 99th percentile.
	most float64
	// jvmFlags are the best for Jet of five settings of collector and thread count.
	jvmFlags []string
}

var (
	plainLatency       = latency{"latency", false, 0.5, []string{"-XX:+AlwaysPreTouch", "-XX:+UseZGC", "-Dthreads=1"}}
	exactlyOnceLatency = latency{"latency-exactly-once", true, 0.02, []string{"-XX:+UseG1GC", "-XX:MaxGCPauseMillis=5"}}
)

// delays are the latencies of a run's windows, with the tally of their results.
type delays struct {
	checksum.Tally
	Delays []time.Duration `json:"delays"`
}

// millisAt returns a quantile, or 0 if there are no delays.
func (d delays) millisAt(quantile float64) float64 {
	if len(d.Delays) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(d.Delays))[int(quantile*float64(len(d.Delays)-1)+0.5)].Seconds() * 1000
}

func (l latency) measure(b *benchmark, ctx context.Context) report {
	in := input{items: b.scaled(latencyItems), keys: cmp.Or(b.keys, latencyKeys), seed: b.seed}
	log.Printf("%-12s %d s for each engine", l.name, in.items/million)
	c, want := &comparison{yardstick: "Jet", figure: "Ramjet"}, latencyModel(in)
	task := latencyChild{Items: in.items, Keys: in.keys, Seed: in.seed}
	if l.exactlyOnce {
		task.Dir = b.scratch + "/latency"
	}
	ours, err := child{Latency: &task}.report[delays](ctx, want)
	c.note("Ramjet", err)
	var theirs delays
	if b.peers {
		flags := slices.Concat([]string{"-Xms4g", "-Xmx4g", "-Dtethered=true"}, l.jvmFlags)
		theirs, _, err = runProcess[delays](b.peerCommand(ctx, jetLatency, flags, l.name, in, 1), want)
		c.note("Jet", err)
	}
	c.title = fmt.Sprintf("%s: ms from the end of each of %d windows to its result", l.name, len(ours.Delays))
	c.add(compared{name: "median", yardstick: theirs.millisAt(.5), figure: ours.millisAt(.5)},
		compared{name: "99%", yardstick: theirs.millisAt(.99), figure: ours.millisAt(.99), most: l.most},
		compared{name: "99.9%", yardstick: theirs.millisAt(.999), figure: ours.millisAt(.999)})
	return c
}

// latencyModel has one result for each window: the sum of the digests of its top ten.
func latencyModel(in input) (tally checksum.Tally) {
	const perStep, perWindow = latencyStep * eventsPerMilli, hotItemsSize * eventsPerMilli
	counts := map[int64]int64{}
	count := func(from, by int64) {
		for i := max(from, 0); i < min(from+perStep, in.items); i++ {
			key := newBid(in.keys, i, draw(in.seed, i)).Key
			if counts[key] += by; counts[key] == 0 {
				delete(counts, key)
			}
		}
	}
	for from := int64(0); ; from += perStep {
		count(from, 1)
		if count(from-perWindow, -1); len(counts) == 0 {
			return tally
		}
		var top []keyedWindow // the least first
		for key, n := range counts {
			if w := (keyedWindow{Key: key, Value: n}); len(top) < hotItemsShown || byCountThenKey(w, top[0]) > 0 {
				top = append(top, w)
				slices.SortFunc(top, byCountThenKey)
				top = top[max(0, len(top)-hotItemsShown):]
			}
		}
		tally.Add(topDigest(top, (from+perStep)/eventsPerMilli))
	}
}

func topDigest(top []keyedWindow, end int64) (sum int64) {
	for _, w := range top {
		sum += checksum.Digest(w.Key, w.Value, end)
	}
	return sum
}

// A latencyChild runs the workload in a process of its own. With a directory, it is exactly-once and keeps its snapshots there.
type latencyChild struct {
	Items, Keys, Seed int64
	Dir               string
}

func (c latencyChild) run(ctx context.Context) (err error) {
	var out delays
	var start int64
	build := func(p *ramjet.Pipeline) {
		start = time.Now().Add(latencyLeadTime).UnixMilli() / latencyStep * latencyStep
		length := c.Items / eventsPerMilli
		hottest(c.bidsFrom(p, start), latencyStep*time.Millisecond).
			WriteTo(sink.Func(func(top window.Result[[]keyedWindow]) error {
				delay, end := time.Since(top.End), top.End.UnixMilli()-start
				if out.Add(topDigest(top.Value, end)); end > length/warmUpShare && end < length {
					out.Delays = append(out.Delays, delay)
				}
				return nil
			}))
	}
	if c.Dir == "" {
		p := ramjet.NewPipeline()
		build(p)
		err = p.Run(ctx)
	} else {
		err = runDurably(ctx, c.Dir, build)
	}
	return cmp.Or(err, printJSON(out))
}

func runDurably(ctx context.Context, dir string, build func(*ramjet.Pipeline)) error {
	member, err := startDurableMember(ctx, jetstream.Embedded{Dir: dir}, build)
	if err != nil {
		return err
	}
	job, err := member.submit(ctx)
	if err == nil {
		err = job.Wait(ctx)
	}
	return errors.Join(err, member.Close())
}

// bidsFrom gives what is due whenever it is asked, as Jet's generator does, and leaves the waiting to the engine.
func (c latencyChild) bidsFrom(p *ramjet.Pipeline, start int64) ramjet.Stage[bid] {
	return p.ReadFrom(source.TimestampedStream("bids", newCursor).
		FillBuffer(func(_ context.Context, at *cursor, buf *source.TimestampedBuffer[bid]) error {
			due := min(c.Items, (time.Now().UnixMilli()-start+1)*eventsPerMilli, at.next+itemsPerFill*at.step)
			for ; at.next < due; at.next += at.step {
				buf.AddUnixMilli(newBid(c.Keys, at.next, draw(c.Seed, at.next)), start+at.next/eventsPerMilli)
			}
			if at.next >= c.Items {
				buf.Close()
			}
			return nil
		}).
		Snapshot((*cursor).save, (*cursor).restore).
		Distributed(cores)).
		WithNativeTimestamps(0)
}
