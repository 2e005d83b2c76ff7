//go:build unix

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

var soakTime = flag.Duration("soak", 0, "how long to run the soak test, such as 30m; by default it is skipped")

const (
	soakFaults, soakSamples = 12, 90

	// The values are large so that the grid's logs reach their full length, and are trimmed, within ten minutes.
	soakMap, soakKeys, valueSize = "soak", 500, 8 << 10
	writePause                   = 20 * time.Millisecond
	// A brief job lives long enough to store a snapshot or two.
	briefPause, briefLife, briefSnapshotInterval = time.Second, 500 * time.Millisecond, 200 * time.Millisecond
)

var briefDefinition = ramjet.Define("brief", func(p *ramjet.Pipeline, _ none) error {
	p.ReadFrom(source.Stream("numbers", func(core.Context) (*time.Time, error) { return new(time.Time), nil }).
		FillBuffer(func(_ context.Context, last *time.Time, buf *source.Buffer[int]) error {
			if time.Since(*last) > tick {
				*last = time.Now()
				buf.Add(rand.IntN(soakKeys))
			}
			return nil
		})).
		GroupBy(func(n int) int { return n % colours }).
		MapStateful(func(sum *int, key, n int) counted {
			*sum += n
			return counted{Key: key, Value: *sum}
		}).
		WriteTo(sink.Map[int, int]("sums"))
	return nil
})

var (
	submitBrief = control[string, none]{"submit-brief", func(ctx context.Context, m *ramjet.Member, name string) (none, error) {
		_, err := m.Submit(ctx, briefDefinition, none{}, ramjet.JobConfig{Name: name, SnapshotInterval: briefSnapshotInterval})
		return none{}, err
	}}
	cancelJob = control[string, none]{"cancel", func(ctx context.Context, m *ramjet.Member, name string) (none, error) {
		job, err := m.Job(ctx, name)
		if err != nil {
			return none{}, err
		}
		return none{}, job.Cancel(ctx)
	}}
	writeKey = control[int, none]{"write", func(ctx context.Context, m *ramjet.Member, key int) (none, error) {
		return none{}, m.Grid().Map[int, string](soakMap).Set(ctx, key, fmt.Sprintf("%0*d", valueSize, rand.Uint64()))
	}}
)

// A soak is a cluster under a steady load.
type soak struct {
	*storm
	jobs, writes atomic.Int64
}

// repeat calls step at intervals, or as often as it can if that is slower, until ctx is done.
func repeat(ctx context.Context, interval time.Duration, step func(n int)) {
	for n, due := 0, time.Tick(interval); ctx.Err() == nil; n++ {
		step(n)
		select {
		case <-due:
		case <-ctx.Done():
		}
	}
}

func (s *soak) anyNode() *node {
	nodes := s.all()
	return nodes[rand.IntN(len(nodes))]
}

// insist asks one member after another until one has done it.
func (s *soak) insist(do control[string, none], name string) {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	for _, err := do.ask(ctx, s.anyNode(), name); err != nil; _, err = do.ask(ctx, s.anyNode(), name) {
		if time.Sleep(50 * time.Millisecond); ctx.Err() != nil {
			s.Errorf("%s %s: %v", do.name, name, err)
			return
		}
	}
}

// runBriefJob gives three jobs in four a name that has not been used before.
func (s *soak) runBriefJob(n int) {
	name := fmt.Sprint("brief-", n)
	if n%4 == 0 {
		name = "brief"
	}
	s.insist(submitBrief, name)
	time.Sleep(briefLife)
	s.insist(cancelJob, name)
	s.jobs.Add(1)
}

func (s *soak) write(int) {
	if _, err := writeKey.ask(s.Context(), s.anyNode(), rand.IntN(soakKeys)); err == nil {
		s.writes.Add(1)
	}
}

// nthFault makes the kinds of fault in turn. It never ends the survivor's process, as that would hide its leaks.
func (s *soak) nthFault(n int, survivor *node) (name string) {
	others := slices.DeleteFunc(s.all(), func(n *node) bool { return n == survivor })
	victim := others[s.random.IntN(len(others))]
	if s.coordinator != survivor {
		victim = s.coordinator
	}
	kinds := []fault{
		{"kill", func(s *storm, name string) { s.replace(name, syscall.SIGKILL, victim) }},
		{"stop gracefully", func(s *storm, name string) { s.replace(name, syscall.SIGTERM, victim) }},
		{"freeze", func(s *storm, name string) { s.freeze(name, victim) }},
		{"isolate", func(s *storm, name string) { s.isolate(name, victim) }},
	}
	kind := kinds[n%len(kinds)]
	kind.make(s.storm, kind.name)
	return kind.name + " " + victim.config.Name
}

func TestUsageStaysFlatInASoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("needs -soak")
	}
	s := &soak{storm: newStorm(t)}
	s.withConsoles = true
	args := s.begin()
	s.coordinator = s.settle()
	survivor, began, log := s.worker(), time.Now(), newUsageLog(s.cluster)
	t.Logf("%s will not be restarted; its profiles are at http://%s/debug/pprof/", survivor.config.Name, survivor.config.Control)

	ctx, stop := context.WithTimeout(t.Context(), *soakTime)
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() { repeat(ctx, briefPause, func(n int) { load.Go(func() { s.runBriefJob(n) }) }) })
	load.Go(func() { repeat(ctx, writePause, s.write) })
	load.Go(func() { repeat(ctx, *soakTime/soakSamples, func(int) { log.sample(ctx) }) })
	repeat(ctx, *soakTime/soakFaults, func(n int) {
		s.coordinator = s.settle()
		t.Logf("%v: %s, after %d jobs and %d writes", time.Since(began).Round(time.Second), s.nthFault(n, survivor), s.jobs.Load(), s.writes.Load())
	})
	load.Wait()

	leastTicks := int(time.Since(args.Start) / tick)
	s.settle()
	t.Logf("%d jobs, %d writes, %d output lines", s.jobs.Load(), s.writes.Load(), s.finish(args, leastTicks))
	log.checkFlat()
}
