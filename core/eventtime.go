package core

import (
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// An EventTimePolicy says how watermarks follow from event times.
type EventTimePolicy struct {
	// AllowedLag is how far a partition's watermark trails its greatest event time.
	AllowedLag time.Duration
	// IdleAfter is how long a partition that is caught up and silent holds event time back; 0 means for ever.
	IdleAfter time.Duration
	// AdvanceWhenIdle has event time run on at the wall clock's speed while all partitions are idle.
	AdvanceWhenIdle bool
	// Native says that the event times are the source's own, so that it may state watermarks for them.
	Native bool
}

// Validate returns the policy's mistakes.
func (p EventTimePolicy) Validate() error {
	switch {
	case p.AllowedLag < 0:
		return fmt.Errorf("the allowed lag is %v; it must not be negative", p.AllowedLag)
	case p.IdleAfter < 0:
		return fmt.Errorf("IdleAfter is %v; it must not be negative", p.IdleAfter)
	case p.AdvanceWhenIdle && p.IdleAfter == 0:
		return errors.New("AdvanceWhenIdle has no effect with IdleAfter(0)")
	}
	return nil
}

// AddTimestampedSource adds a source whose items have event times, and the
// vertex that gives it watermarks. It returns the latter.
func (d *DAG) AddTimestampedSource[T any](source Source[T], policy EventTimePolicy) Vertex {
	policy.Native = true
	reader := d.AddSource(source, SourcePlan{EventTime: &policy})
	marker := d.AddVertex(reader.def.Name+"/watermarks", GenerateWatermarks[T](policy)).LocalParallelism(reader.def.Parallelism)
	marker.def.Confined, marker.def.Err = reader.def.Confined, policy.Validate()
	d.AddEdge(reader, Output[T](0), marker, Input[T](0)).Isolated()
	return marker
}

// GenerateWatermarks supplies processors that pass items with event times from
// input 0 to output 0, and add watermarks. Each of the source's partitions
// must reach one processor whole and in order, and the source's plan must have EventTime.
func GenerateWatermarks[T any](policy EventTimePolicy) Supplier[Processor] {
	return PerProcessor(func(Context) (Processor, error) {
		return &watermarker[T]{
			policy: policy, lag: (policy.AllowedLag + time.Millisecond - 1).Milliseconds(),
			lanes:   map[*flow.Partition]*lane{},
			highest: flow.PartitionsKnown, horizon: flow.NoWatermark, sent: Signal{Time: flow.NoWatermark},
		}, nil
	})
}
