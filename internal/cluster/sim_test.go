package cluster

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// A simulation runs machines against a model of the store, in simulated real
// time. It depends on its seed alone, and checks safety at every step.
type simulation struct {
	random    *rand.Rand
	now       time.Duration
	events    eventQueue
	processes []*process
	store     modelStore
	servers   [Shards]server // the last to serve each shard
	violation error          // the first
	counts    map[string]int
}

// A process is a machine with a clock, and the faults that it suffers from.
type process struct {
	*machine
	published   standing
	born        time.Duration
	rate        float64 // of its clock
	dead        bool
	pausedUntil time.Duration
	cutUntil    time.Duration // from the store
}

type server struct {
	process *process
	tenure  uint64
}

func newSimulation(seed uint64) *simulation {
	return &simulation{random: rand.New(rand.NewPCG(seed, 0)), store: newModelStore(), counts: map[string]int{}}
}

func (p *process) clock(now time.Duration) instant { return instant(float64(now-p.born) * p.rate) }

// real converts a span of the process's clock.
func (p *process) real(span time.Duration) time.Duration {
	return time.Duration(float64(span) / p.rate)
}

// start adds a process. Two clocks in three are as far off as is allowed.
func (s *simulation) start(timing Timing) *process {
	rates := []float64{0.95, 1.05, 0.95 + s.random.Float64()/10}
	self := Member{ID: fmt.Sprint("p", len(s.processes))}
	p := &process{machine: newMachine(self, timing), born: s.now, rate: rates[s.random.IntN(len(rates))]}
	s.processes = append(s.processes, p)
	var tick func(instant)
	tick = func(now instant) {
		p.tick(now)
		s.input(p, p.real(timing.tick()), tick)
	}
	s.input(p, s.between(0, timing.tick()), tick)
	s.input(p, 0, func(instant) {})
	return p
}

// input does what the runner does with an input, after a delay and any pause.
func (s *simulation) input(p *process, delay time.Duration, feed func(instant)) {
	s.after(delay, func() {
		if p.dead {
			return
		}
		if s.now < p.pausedUntil {
			s.input(p, p.pausedUntil-s.now+s.between(0, time.Millisecond), feed)
			return
		}
		now := p.clock(s.now)
		feed(now)
		calls := p.step(now)
		s.publish(p)
		if p.left {
			p.dead, p.published = true, standing{}
			return
		}
		for _, c := range calls {
			s.request(p, c)
		}
	})
}

// publish checks a new standing. Only here can a member begin to serve, so no overlap escapes.
func (s *simulation) publish(p *process) {
	last := p.published
	p.published = p.standing()
	if last.view != nil && p.view != last.view && p.view.Version <= last.view.Version {
		s.violate("%s went from view %d to %d", p.self.ID, last.view.Version, p.view.Version)
	}
	if p.published.until > last.until && s.store.ended[p.self.ID] && p.clock(s.now) < p.published.until {
		s.violate("%s has renewed a lease that had ended", p.self.ID)
	}
	now := p.clock(s.now)
	for shard := range Shards {
		next, last := server{p, p.published.tenure(shard, now)}, s.servers[shard]
		if next.tenure == 0 || next == last {
			continue
		}
		if last.process != nil && last.process != p && s.serves(last.process, shard) {
			s.violate("%s and %s both serve shard %d", last.process.self.ID, p.self.ID, shard)
		}
		if next.tenure <= last.tenure {
			s.violate("shard %d has tenure %d after tenure %d", shard, next.tenure, last.tenure)
		}
		s.servers[shard] = next
		s.counts["tenures"]++
	}
}

// serves takes a crashed process for one that is paused for ever.
func (s *simulation) serves(p *process, shard int) bool {
	return p.published.tenure(shard, p.clock(s.now)) != 0
}

// checkEnded checks a member whose record is being deleted. Others may take its
// shards from now on, so a lease is a violation even if none of them is that quick.
func (s *simulation) checkEnded(id string) {
	if s.store.read(id, 0).lease.Until != 0 {
		s.store.ended[id] = true
	}
	for _, p := range s.processes {
		if p.published.self.ID == id && p.clock(s.now) < p.published.until {
			s.violate("the record of %s is deleted while its lease is fresh", id)
		}
	}
}

// checkSuccession checks a view that the store has accepted.
func (s *simulation) checkSuccession(last, next *viewRecord) {
	s.counts["views"]++
	kept := slices.DeleteFunc(slices.Clone(last.Members), func(m Member) bool { return !next.has(m.ID) })
	coordinator, hasCoordinator := next.Member(next.Coordinator)
	switch {
	case next.check() != nil:
		s.violate("view %d: %v", next.Version, next.check())
	case next.Version != last.Version+1:
		s.violate("view %d follows view %d", next.Version, last.Version)
	case next.Epoch < last.Epoch || next.Epoch == last.Epoch && next.Coordinator != last.Coordinator:
		s.violate("%q coordinates epoch %d after %q had epoch %d", next.Coordinator, next.Epoch, last.Coordinator, last.Epoch)
	case coordinator.Leaving || !hasCoordinator && slices.ContainsFunc(next.Members, func(m Member) bool { return !m.Leaving }):
		s.violate("view %d has the coordinator %q", next.Version, next.Coordinator)
	case !slices.EqualFunc(kept, next.Members[:len(kept)], func(a, b Member) bool { return a.ID == b.ID }):
		s.violate("view %d is not in order of age", next.Version)
	}
	for _, member := range last.Members {
		if !next.has(member.ID) {
			s.store.removed[member.ID] = true
		}
	}
	for _, member := range next.Members {
		if s.store.removed[member.ID] {
			s.violate("%s is back in view %d", member.ID, next.Version)
		}
	}
}

func (s *simulation) violate(format string, args ...any) {
	if s.violation == nil {
		s.violation = fmt.Errorf("at %v: %s", s.now, fmt.Sprintf(format, args...))
	}
}

func (s *simulation) living() []*process {
	return slices.DeleteFunc(slices.Clone(s.processes), func(p *process) bool { return p.dead })
}

// converged returns nil if the view is exactly the living, who all know it, and
// every shard is served by its owner, in even shares.
func (s *simulation) converged() error {
	view, living := s.store.view(), s.living()
	if len(living) == 0 {
		return nil
	}
	if len(view.Members) != len(living) {
		return fmt.Errorf("the view has %d members, and %d are alive", len(view.Members), len(living))
	}
	served := 0
	for _, p := range living {
		if p.view != view || !p.listed || p.self.Leaving {
			return fmt.Errorf("%s is not at rest in the latest view", p.self.ID)
		}
		share := 0
		for shard := range Shards {
			if s.serves(p, shard) {
				share++
			}
		}
		if share < Shards/len(living) || share > (Shards+len(living)-1)/len(living) {
			return fmt.Errorf("%s serves %d shards among %d members", p.self.ID, share, len(living))
		}
		served += share
	}
	if served != Shards {
		return fmt.Errorf("%d shards are served", served)
	}
	return nil
}

// tidy is converged, with no record left of the dead.
func (s *simulation) tidy() error {
	if ids, living := s.store.ids(), s.living(); len(living) > 0 && len(ids) != len(living) {
		return fmt.Errorf("%d members have the lease records %v", len(living), ids)
	}
	return s.converged()
}

// await runs until a condition holds, and returns how long that took.
func (s *simulation) await(limit time.Duration, condition func() error) time.Duration {
	began := s.now
	for s.violation == nil {
		s.run(20 * time.Millisecond)
		if err := condition(); err == nil {
			break
		} else if s.now-began >= limit {
			s.violate("no progress in %v: %v", limit, err)
		}
	}
	return s.now - began
}

func (s *simulation) run(span time.Duration) {
	end := s.now + span
	for s.violation == nil && len(s.events) > 0 && s.events[0].at <= end {
		next := heap.Pop(&s.events).(*event)
		s.now = next.at
		next.happen()
	}
	s.now = end
}

func (s *simulation) after(delay time.Duration, happen func()) {
	heap.Push(&s.events, &event{s.now + delay, happen})
}

func (s *simulation) between(least, most time.Duration) time.Duration {
	return least + time.Duration(s.random.Int64N(int64(most-least)+1))
}

func (s *simulation) chance(p float64) bool { return s.random.Float64() < p }

type event struct {
	at     time.Duration
	happen func()
}

type eventQueue []*event

func (q eventQueue) Len() int           { return len(q) }
func (q eventQueue) Less(i, j int) bool { return q[i].at < q[j].at }
func (q eventQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)        { *q = append(*q, e.(*event)) }
func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
