package cluster

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"
)

var (
	schedules = flag.Uint64("schedules", 2000, "how many fault schedules to simulate")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first fault schedule")
)

const maxMembers = 50

// A fault happens to the cluster, or to one living process.
type fault struct {
	name   string
	happen func(*simulation, *process)
}

var faults = []fault{
	{"crashes", func(_ *simulation, p *process) { p.dead = true }},
	{"restarts", (*simulation).restart},
	{"restarts of all", func(s *simulation, _ *process) {
		for _, p := range s.living() {
			s.restart(p)
		}
	}},
	{"pauses", func(s *simulation, p *process) { p.pausedUntil = s.faultEnd() }},
	{"partitions", func(s *simulation, p *process) { p.cutUntil = s.faultEnd() }},
	{"outages", func(s *simulation, _ *process) { s.store.downUntil = s.faultEnd() }},
	{"flaky spells", func(s *simulation, _ *process) {
		s.store.flakyUntil, s.store.flakiness = s.faultEnd(), s.random.Float64()
	}},
	{"joins", func(s *simulation, _ *process) { s.join() }},
	{"leaves", (*simulation).leave},
	{"brief visits", func(s *simulation, _ *process) {
		if p := s.join(); p != nil {
			s.input(p, s.between(0, time.Second>>s.random.IntN(8)), func(instant) { p.leave() })
		}
	}},
	{"late creations", func(s *simulation, _ *process) {
		if p := s.join(); p != nil {
			// A first attempt, which may land after the member has been expelled.
			creation := call{op: opRenew, id: p.self.ID, lease: leaseRecord{Length: p.timing.lease()}}
			end := s.faultEnd()
			s.after(end-s.now, func() { s.apply(creation, 0) })
			s.after(s.between(0, time.Second), func() { p.cutUntil = end })
		}
	}},
	{"pauses while joining", func(s *simulation, _ *process) {
		if p := s.join(); p != nil {
			end := s.faultEnd()
			s.after(s.between(0, 15*time.Millisecond), func() { p.pausedUntil = end })
		}
	}},
}

// join starts a process if there is room. One in five has a lease of its own.
func (s *simulation) join() *process {
	if len(s.living()) >= maxMembers {
		return nil
	}
	if s.chance(0.2) {
		return s.start(Timing{Lease: s.between(1500*time.Millisecond, 4*time.Second)})
	}
	return s.start(Timing{})
}

func (s *simulation) restart(p *process) {
	p.dead = true
	s.join()
}

func (s *simulation) leave(p *process) { s.input(p, 0, func(instant) { p.leave() }) }

// faultEnd picks when a fault ends: often about when a lease does.
func (s *simulation) faultEnd() time.Duration {
	span := s.between(0, 9*time.Second)
	if s.chance(0.3) {
		span = s.between(2*time.Second, 4500*time.Millisecond)
	}
	s.store.quietAt = max(s.store.quietAt, s.now+span)
	return s.now + span
}

// suffer runs a schedule of faults, until the last one is over.
func (s *simulation) suffer() {
	// Leaving some kinds out lets the others meet more often.
	kinds := slices.DeleteFunc(slices.Clone(faults), func(fault) bool { return s.chance(0.4) })
	if s.chance(0.3) {
		s.store.flakyUntil, s.store.flakiness, s.store.quietAt = 8*time.Second, s.random.Float64(), 8*time.Second
	}
	for s.now < 8*time.Second && len(kinds) > 0 {
		s.run(s.between(0, 3*time.Second>>s.random.IntN(6)))
		living := s.living()
		if len(living) == 0 {
			s.join()
			continue
		}
		victim := living[s.random.IntN(len(living))]
		if s.chance(0.3) {
			victim = living[0] // most often the coordinator
		}
		kind := kinds[s.random.IntN(len(kinds))]
		kind.happen(s, victim)
		s.counts[kind.name]++
	}
	for s.run(time.Second); s.now < s.store.quietAt; {
		s.run(s.store.quietAt - s.now)
	}
}

func TestFaultSchedulesAreSafeAndMakeProgress(t *testing.T) {
	totals := map[string]int{}
	var slowest time.Duration
	if testing.Short() {
		*schedules = min(*schedules, 100)
	}
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		s := newSimulation(seed)
		size := 1 + s.random.IntN(5)
		switch {
		case seed%200 == 0:
			size = maxMembers
		case seed%50 == 0:
			size = 6 + s.random.IntN(20)
		}
		for range size {
			s.join()
		}
		s.suffer()
		slowest = max(slowest, s.await(8*time.Second, s.converged))
		s.await(25*time.Second, s.tidy)
		if s.violation != nil {
			t.Fatalf("seed %d: %v", seed, s.violation)
		}
		for name, count := range s.counts {
			totals[name] += count
		}
	}
	t.Logf("%d schedules; the slowest converged %v after its last fault", *schedules, slowest)
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		t.Logf("%9d %s", totals[name], name)
	}
}

func atRest(seed uint64, size int) *simulation {
	s := newSimulation(seed)
	for range size {
		s.start(Timing{})
	}
	s.await(2*time.Second, s.converged)
	s.run(s.between(time.Second, 2*time.Second))
	return s
}

// onClusters runs a scenario on clusters at rest, of many sizes and in many phases.
// The scenario returns a span of simulated time, whose range is logged.
func onClusters(t *testing.T, scenario func(*simulation) time.Duration) {
	t.Helper()
	var spans []time.Duration
	for seed := range uint64(42) {
		size := []int{3, 3, 4, 5, 8}[seed%5]
		if seed >= 40 {
			size = maxMembers - 1
		}
		s := atRest(seed, size)
		spans = append(spans, scenario(s))
		if s.violation != nil {
			t.Fatalf("seed %d, %d members: %v", seed, size, s.violation)
		}
	}
	slices.Sort(spans)
	t.Logf("least %v, median %v, most %v", spans[0], spans[len(spans)/2], spans[len(spans)-1])
}

// ranked returns the process at an index of the view; a negative one counts from the end.
func (s *simulation) ranked(rank int) *process {
	members := s.store.view().Members
	id := members[(rank+len(members))%len(members)].ID
	return s.processes[slices.IndexFunc(s.processes, func(p *process) bool { return p.self.ID == id })]
}

// awaitMoves awaits convergence, and checks that no shard moved but from one of
// those who go, or to one who comes, and that no other member lost its place.
func (s *simulation) awaitMoves(limit time.Duration, movers ...*process) time.Duration {
	before := s.servers
	took := s.await(limit, s.converged)
	for shard, after := range s.servers {
		if after != before[shard] && !slices.Contains(movers, after.process) && !slices.Contains(movers, before[shard].process) {
			s.violate("shard %d moved from %s to %s", shard, before[shard].process.self.ID, after.process.self.ID)
		}
	}
	for _, p := range s.living() {
		if p.incarnation != 1 {
			s.violate("%s was expelled", p.self.ID)
		}
	}
	return took
}

func TestTheDeadCostOneSilence(t *testing.T) {
	const silence, election = 4500 * time.Millisecond, 9 * time.Second
	for name, ranks := range map[string][]int{"a worker": {-1}, "the coordinator": {0}, "both": {0, -1}} {
		for suffix, outage := range map[string]time.Duration{"": 0, ", with an election": election} {
			t.Run(name+suffix, func(t *testing.T) {
				onClusters(t, func(s *simulation) time.Duration {
					var victims []*process
					for _, rank := range ranks {
						victims = append(victims, s.ranked(rank))
						s.ranked(rank).dead = true
					}
					s.store.downUntil = s.now + outage
					return s.awaitMoves(outage+silence, victims...)
				})
			})
		}
	}
	t.Run("all", func(t *testing.T) {
		onClusters(t, func(s *simulation) time.Duration {
			for _, p := range s.living() {
				p.dead = true
				s.start(Timing{})
			}
			return s.await(silence, s.converged)
		})
	})
}

func TestOutagesExpelNobody(t *testing.T) {
	onClusters(t, func(s *simulation) (took time.Duration) {
		view := s.store.view()
		for range 4 {
			outage := s.between(0, 9*time.Second)
			s.store.downUntil = s.now + outage
			s.run(outage)
			took = max(took, s.awaitMoves(1500*time.Millisecond))
			s.run(s.between(0, 3*time.Second))
		}
		if s.store.view() != view {
			s.violate("the view changed")
		}
		return took
	})
}

func TestJoiningAndLeavingAreQuickAndMoveFewShards(t *testing.T) {
	const limit = 400 * time.Millisecond
	t.Run("join", func(t *testing.T) {
		onClusters(t, func(s *simulation) time.Duration { return s.awaitMoves(limit, s.start(Timing{})) })
	})
	for name, rank := range map[string]int{"a worker leaves": -1, "the coordinator leaves": 0} {
		t.Run(name, func(t *testing.T) {
			onClusters(t, func(s *simulation) time.Duration {
				p := s.ranked(rank)
				s.leave(p)
				return s.awaitMoves(limit, p)
			})
		})
	}
}

func TestAnIdleClusterMakesFewCalls(t *testing.T) {
	const seconds = 5
	for _, size := range []int{1, 3, 5, maxMembers} {
		s := atRest(0, size)
		view := s.store.view()
		s.store.reads, s.store.writes = 0, 0
		s.run(seconds * time.Second)
		reads, writes := float64(s.store.reads)/float64(size*seconds), float64(s.store.writes)/float64(size*seconds)
		t.Logf("%d members: %.1f reads and %.1f writes for each member and second", size, reads, writes)
		if s.violation != nil || s.store.view() != view || reads > 20 || writes > 2.3 {
			t.Errorf("%d members are not idle: view %d became %d; %v", size, view.Version, s.store.view().Version, s.violation)
		}
	}
}
