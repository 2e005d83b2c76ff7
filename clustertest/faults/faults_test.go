//go:build unix

package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/ramjet/ramjet/store/jetstream"
)

var (
	faultCount = flag.Int("faults", len(faults)+2, "how many faults to make; the first are one of each kind")
	seed       = flag.Uint64("seed", 1, "the seed of the faults and of the clients' calls")
)

func TestMain(m *testing.M) {
	config := os.Getenv(memberVariable)
	if config == "" {
		os.Exit(m.Run())
	}
	if err := runMember(config); err != nil {
		log.Fatal(err)
	}
}

// A storm is a cluster under faults.
type storm struct {
	*cluster
	random      *rand.Rand
	coordinator *node
	// recoveries has, for each kind of fault, the times until a new execution had a result.
	recoveries map[string][]time.Duration
}

func newStorm(t *testing.T) *storm {
	return &storm{cluster: newCluster(t), random: rand.New(rand.NewPCG(*seed, 0)), recoveries: map[string][]time.Duration{}}
}

type fault struct {
	name string
	make func(s *storm, name string)
}

var resizing = fault{"grow or shrink", (*storm).resize}

var faults = []fault{
	{"kill a worker", func(s *storm, name string) { s.replace(name, syscall.SIGKILL, s.worker()) }},
	{"kill the coordinator", func(s *storm, name string) { s.replace(name, syscall.SIGKILL, s.coordinator) }},
	{"stop gracefully", func(s *storm, name string) { s.replace(name, syscall.SIGTERM, s.minority()[0]) }},
	{"kill all", func(s *storm, name string) {
		s.timed(name, func() {
			s.stop(syscall.SIGKILL, s.all()...)
			s.start(s.all()...)
		})
	}},
	{"freeze", func(s *storm, name string) { s.freeze(name, s.minority()...) }},
	{"isolate a minority", func(s *storm, name string) { s.isolate(name, s.minority()...) }},
}

// nthFault begins with one of each kind, and has five members for the last of them. Resizing is slow, so it comes seldom.
func (s *storm) nthFault(n int) fault {
	switch last := len(faults) - 1; {
	case n < last:
		return faults[n]
	case n == last+1:
		return faults[last]
	case n == last || n == last+2 || n%15 == 0:
		return resizing
	}
	return faults[s.random.IntN(len(faults))]
}

func (s *storm) worker() *node {
	workers := slices.DeleteFunc(s.all(), func(n *node) bool { return n == s.coordinator })
	return workers[s.random.IntN(len(workers))]
}

func (s *storm) minority() []*node {
	nodes := s.all()
	s.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return nodes[:1+s.random.IntN(len(nodes)/2)]
}

// timed makes a fault, and waits until the job is processing again.
func (s *storm) timed(name string, fault func()) {
	before, _ := s.latestExecution()
	began := time.Now()
	fault()
	s.await("the job is processing again", func(context.Context) error {
		epoch, processing := s.latestExecution()
		if epoch == before {
			return fmt.Errorf("execution %d is still the last", epoch)
		}
		s.recoveries[name] = append(s.recoveries[name], processing.Sub(began))
		return nil
	})
}

func (s *storm) replace(name string, signal syscall.Signal, n *node) {
	s.timed(name, func() { s.stop(signal, n) })
	s.start(n)
}

func (s *storm) freeze(name string, nodes ...*node) {
	s.outlast(name, func() { s.signal(syscall.SIGSTOP, nodes...) })
	s.signal(syscall.SIGCONT, nodes...)
}

func (s *storm) isolate(name string, nodes ...*node) {
	var heal func()
	s.outlast(name, func() { heal = s.network.isolate(nodes...) })
	heal()
}

// outlast makes a fault, and waits until the others have gone on without its victims. In a long run
// it sometimes waits only about as long as a lease, so that the victims return as they are being expelled.
func (s *storm) outlast(name string, fault func()) {
	if len(s.recoveries[name]) > 0 && s.random.IntN(2) == 0 {
		fault()
		time.Sleep(time.Duration(s.random.IntN(6000)) * time.Millisecond)
		return
	}
	s.timed(name, fault)
	time.Sleep(time.Second)
}

func (s *storm) resize(string) {
	if len(s.all()) == 3 {
		s.add(2)
		s.administer("there are five replicas", func(ctx context.Context, a *jetstream.Admin) error { return a.Resize(ctx, 5) })
		return
	}
	s.administer("there are three replicas", func(ctx context.Context, a *jetstream.Admin) error { return a.Resize(ctx, 3) })
	for range 2 {
		n := s.minority()[0]
		s.administer("a peer is removed", func(ctx context.Context, a *jetstream.Admin) error {
			if err := a.Remove(ctx, n.config.Name); !errors.Is(err, jetstream.ErrNoSuchPeer) {
				return err
			}
			return nil
		})
		s.stop(syscall.SIGTERM, n)
		s.forget(n)
	}
}

// begin starts three members and the job.
func (s *storm) begin() jobArgs {
	s.add(3)
	args := jobArgs{Start: time.Now().UTC(), Out: filepath.Join(s.dir, "out")}
	s.await("the job is submitted", func(ctx context.Context) error {
		_, err := submit.ask(ctx, s.all()[2], args)
		return err
	})
	return args
}

// finish stops the job and checks its output.
func (s *storm) finish(args jobArgs, leastTicks int) (lines int) {
	s.await("the job is suspended", func(ctx context.Context) error {
		_, err := suspendJob.ask(ctx, s.all()[0], none{})
		return err
	})
	lines, err := checkOutput(args.Out, leastTicks)
	check(s.T, err)
	return lines
}

func TestNothingIsLostOrRepeatedUnderFaults(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for elections")
	}
	s := newStorm(t)
	args := s.begin()
	clients, made := startClients(s.cluster, *seed), map[string]int{}
	for n := 0; n < *faultCount && !t.Failed(); n++ {
		fault := s.nthFault(n)
		s.coordinator = s.settle()
		time.Sleep(time.Duration(s.random.Int64N(int64(snapshotInterval))))
		t.Logf("%s: %s, of %d members", time.Now().Format("15:04:05.000"), fault.name, len(s.all()))
		clients.nextRound()
		fault.make(s, fault.name)
		made[fault.name]++
	}
	leastTicks := int(time.Since(args.Start) / tick)
	s.settle()
	clients.stop()
	calls, unknown := clients.checkHistories()
	events := clients.checkJournal()
	lines := s.finish(args, leastTicks)

	t.Logf("%d output lines, %d journal events, %d calls of which %d had an unknown outcome", lines, events, calls, unknown)
	for _, name := range slices.Sorted(maps.Keys(made)) {
		times := slices.Sorted(slices.Values(s.recoveries[name]))
		for i := range times {
			times[i] = times[i].Round(10 * time.Millisecond)
		}
		t.Logf("%s: %d times; processing again after %v", name, made[name], times)
	}
}
