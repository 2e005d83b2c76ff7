package exec

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/metrics"
)

// Metrics returns this member's figures. Those of all members have the same stages and edges.
func (x *Execution) Metrics() *metrics.Job {
	x.accounting.Lock()
	defer x.accounting.Unlock()
	now := x.clock()
	reading := &metrics.Job{Epoch: x.options.Job.Epoch, At: x.began.Add(now).UTC(), Elapsed: now, Counters: x.layout.config.Counters.values()}
	if x.layout.config.NoMetrics {
		return reading
	}
	for _, t := range x.tasks {
		t.account(now)
	}
	reading.Stages = x.layout.stages()
	stages := map[string]*metrics.Stage{}
	for i := range reading.Stages {
		stages[reading.Stages[i].Name] = &reading.Stages[i]
	}
	for _, n := range x.nodes {
		addStage(stages[n.vertex.Stage], n.figures())
		if holdback, holds := n.slowestPartition(); holds {
			addHoldback(reading, holdback)
		}
	}
	for v, progress := range x.progressOf {
		done, total := progress.Read()
		addStage(stages[v.Stage], metrics.Stage{Done: done, Total: total})
	}
	for id, e := range x.layout.stageEdges() {
		edge := metrics.Edge{ID: id, From: e.from.Stage, To: e.to.Stage, Routing: e.describe()}
		for _, o := range x.outputsOf(e) {
			edge.Items += o.sent.Load()
		}
		stages[edge.To].ItemsIn += edge.Items
		reading.Edges = append(reading.Edges, edge)
	}
	return reading
}

// stageEdges returns the edges that users see: those that do not stay within a stage.
func (l *Layout) stageEdges() []*edge {
	return slices.DeleteFunc(slices.Clone(l.edges), func(e *edge) bool { return !e.leavesStage() })
}

func (e *edge) leavesStage() bool { return e.from.Stage != e.to.Stage }

// stages returns each stage at the place of its last vertex, with no figures.
func (l *Layout) stages() (stages []metrics.Stage) {
	edges, seen := l.stageEdges(), map[string]bool{}
	for _, v := range slices.Backward(l.vertices) {
		if !seen[v.Stage] {
			seen[v.Stage] = true
			stages = append(stages, metrics.Stage{
				Name:    v.Stage,
				Source:  !slices.ContainsFunc(edges, func(e *edge) bool { return e.to.Stage == v.Stage }),
				Sink:    !slices.ContainsFunc(edges, func(e *edge) bool { return e.from.Stage == v.Stage }),
				Bounded: slices.ContainsFunc(l.vertices, func(other *vertex) bool { return other.Stage == v.Stage && other.Bounded }),
			})
		}
	}
	slices.Reverse(stages)
	return stages
}

// outputsOf returns this member's ends of an edge, one for each producer.
func (x *Execution) outputsOf(e *edge) (outputs []*output) {
	for _, n := range x.nodes {
		for _, o := range n.outputs {
			if slices.Contains(o.edges, e) {
				outputs = append(outputs, o)
			}
		}
	}
	return outputs
}

// figures returns the node's share of its stage's.
func (n *node) figures() metrics.Stage {
	counts := n.counts()
	s := metrics.Stage{
		Processors: 1, Late: counts[flow.LateItems], DeadLetters: counts[flow.DeadLetters],
		Busy: n.busy, BackPressured: n.backPressured, Idle: n.starved,
	}
	if !n.closed.Load() {
		s.Running, s.Watermark = 1, flow.ShownTime(n.shown.Load())
	}
	for ordinal, o := range n.outputs {
		if ordinal != flow.DeadLetterOutput && slices.ContainsFunc(o.edges, (*edge).leavesStage) {
			s.ItemsOut += o.sent.Load()
		}
	}
	return s
}

func (n *node) ShowHoldback(h flow.Holdback) {
	if !n.x.layout.config.NoMetrics {
		n.mu.Lock()
		n.holdback = h
		n.mu.Unlock()
	}
}

// slowestPartition reports whether the node makes watermarks, and has a partition that is not idle.
func (n *node) slowestPartition() (shown metrics.Holdback, holds bool) {
	n.mu.Lock()
	h := n.holdback
	n.mu.Unlock()
	if h.Partition == nil || n.closed.Load() {
		return shown, false
	}
	source := n.vertex
	for len(source.in) == 1 {
		source = source.in[0].from
	}
	return metrics.Holdback{
		Stage: n.vertex.Stage, Source: source.Stage, Partition: h.Partition.Name, Processor: n.index,
		Watermark: flow.ShownTime(h.Watermark), Lead: flow.ShownTime(h.Lead), Moved: n.x.began.Add(h.Moved).UTC(),
	}, true
}

// AddMetrics adds another member's figures to a reading. Either may be nil.
func AddMetrics(sum, other *metrics.Job) *metrics.Job {
	if sum == nil || other == nil {
		return cmp.Or(sum, other)
	}
	for i := range min(len(sum.Stages), len(other.Stages)) {
		addStage(&sum.Stages[i], other.Stages[i])
	}
	for i := range min(len(sum.Edges), len(other.Edges)) {
		sum.Edges[i].Items += other.Edges[i].Items
	}
	for _, h := range other.Holdbacks {
		addHoldback(sum, h)
	}
	for name, value := range other.Counters {
		sum.Counters[name] += value
	}
	return sum
}

func addStage(sum *metrics.Stage, s metrics.Stage) {
	sum.Processors, sum.Running = sum.Processors+s.Processors, sum.Running+s.Running
	sum.ItemsIn, sum.ItemsOut = sum.ItemsIn+s.ItemsIn, sum.ItemsOut+s.ItemsOut
	sum.Late, sum.DeadLetters = sum.Late+s.Late, sum.DeadLetters+s.DeadLetters
	sum.Busy, sum.BackPressured, sum.Idle = sum.Busy+s.Busy, sum.BackPressured+s.BackPressured, sum.Idle+s.Idle
	sum.Done, sum.Total = sum.Done+s.Done, sum.Total+s.Total
	if sum.Watermark.IsZero() || !s.Watermark.IsZero() && s.Watermark.Before(sum.Watermark) {
		sum.Watermark = s.Watermark
	}
}

// addHoldback keeps the slowest of each stage.
func addHoldback(reading *metrics.Job, h metrics.Holdback) {
	all := append(reading.Holdbacks, h) //nolint:gocritic // it is assigned below
	slices.SortStableFunc(all, func(a, b metrics.Holdback) int { return a.Watermark.Compare(b.Watermark) })
	ofStage := func(other metrics.Holdback) bool { return other.Stage == h.Stage }
	first := slices.IndexFunc(all, ofStage)
	if second := first + 1 + slices.IndexFunc(all[first+1:], ofStage); second > first {
		all[first].Lead = slices.MaxFunc([]time.Time{all[first].Lead, all[second].Lead}, time.Time.Compare)
		all = slices.Delete(all, second, second+1)
	}
	reading.Holdbacks = all
}

// Counters are a pipeline's own, by name. The zero value has none.
type Counters struct{ named sync.Map }

// Named returns a counter, which it makes if need be.
func (c *Counters) Named(name string) *metrics.Counter {
	counter, _ := c.named.LoadOrStore(name, &metrics.Counter{})
	return counter.(*metrics.Counter)
}

func (c *Counters) values() map[string]int64 {
	values := map[string]int64{}
	for name, counter := range c.named.Range {
		values[name.(string)] = counter.(*metrics.Counter).Value()
	}
	return values
}
