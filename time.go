package ramjet

import (
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
)

// A TimeOption says how event time behaves.
type TimeOption struct{ apply func(*timeConfig) }

type timeConfig struct {
	core.EventTimePolicy
	maxAhead *time.Duration
}

// IdleAfter has a partition that is caught up and silent for d stop holding event time back.
// The default is a minute; 0 means never.
func IdleAfter(d time.Duration) TimeOption {
	return TimeOption{func(c *timeConfig) { c.IdleAfter = d }}
}

// AdvanceWhenIdle has event time run on at the wall clock's speed while all partitions are idle.
func AdvanceWhenIdle() TimeOption {
	return TimeOption{func(c *timeConfig) { c.AdvanceWhenIdle = true }}
}

// MaxAhead makes the stage fail on an item that is stamped later than d from now, so that it
// moves no watermark. Take such items with [Stage.DeadLetters].
func MaxAhead(d time.Duration) TimeOption { return TimeOption{func(c *timeConfig) { c.maxAhead = &d }} }

// WithTimestamps gives each item the event time that fn returns, to the millisecond.
//
// On unbounded input, each source partition has a watermark that trails its greatest
// event time by allowedLag. Windows close by the least of these. An item is judged
// late by that of its own partition, so the verdict does not depend on timing.
func (s Stage[T]) WithTimestamps(fn func(T) time.Time, allowedLag time.Duration, opts ...TimeOption) Stage[T] {
	return s.withEventTime(s.pipeline.newStage("timestamps", fn != nil), fn, allowedLag, opts)
}

// WithNativeTimestamps is WithTimestamps for the timestamps that the source gives.
func (s Stage[T]) WithNativeTimestamps(allowedLag time.Duration, opts ...TimeOption) Stage[T] {
	return s.withEventTime(plan.NewStage("timestamps"), nil, allowedLag, opts)
}

// WithIngestionTimestamps stamps items with the wall clock. The watermark follows it, so windows close without traffic.
func (s Stage[T]) WithIngestionTimestamps() Stage[T] {
	return s.pipeline.add[T](&plan.Node{
		Stage: plan.NewStage("timestamps"), Layout: plan.Follow, Inputs: []plan.Input{s.flow.To(0)},
		Time: plan.SetsTime, Check: needsNoTime,
		Build: runningFor(func(facts plan.Facts) operator.Supplier { return operator.IngestionTimes[T](facts.Unbounded) }),
	})
}

func (s Stage[T]) withEventTime(stage *plan.Stage, fn func(T) time.Time, allowedLag time.Duration, opts []TimeOption) Stage[T] {
	config := timeConfig{EventTimePolicy: core.EventTimePolicy{AllowedLag: allowedLag, IdleAfter: time.Minute, Native: fn == nil}}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&config)
		}
	}
	s.pipeline.graph().Mistake(stage, config.Validate())
	if config.maxAhead != nil && *config.maxAhead < 0 {
		s.pipeline.graph().Mistake(stage, fmt.Errorf("MaxAhead is %v; it must not be negative", *config.maxAhead))
	}
	stamped := s.pipeline.add[T](&plan.Node{
		Stage: stage, Layout: plan.Follow, Inputs: []plan.Input{s.flow.To(0)}, Time: plan.SetsTime,
		Check: func(facts plan.Facts) error {
			if fn == nil && !facts.Native && !facts.PartlyTimed {
				return errors.New("the source has no timestamps of its own; use WithTimestamps or WithIngestionTimestamps")
			}
			return needsNoTime(facts)
		},
		Skip:  func(facts plan.Facts) bool { return fn == nil && config.maxAhead == nil && facts.Unbounded },
		Build: running(operator.AssignTimes(fn, config.maxAhead)),
	})
	if config.maxAhead != nil {
		stamped.fallible()
	}
	return s.pipeline.add[T](&plan.Node{
		Stage: stage, Part: "watermarks", Layout: plan.Whole, Inputs: []plan.Input{stamped.flow.To(0)},
		Watermarks: &config.EventTimePolicy,
		Skip:       func(facts plan.Facts) bool { return !facts.Unbounded },
		Build:      running(core.GenerateWatermarks[T](config.EventTimePolicy)),
	})
}

func needsNoTime(facts plan.Facts) error {
	if facts.PartlyTimed {
		return errors.New("the items have timestamps already")
	}
	return nil
}

func needsTime(facts plan.Facts) error {
	if !facts.Timed {
		return errors.New("it needs timestamps, and some input has none; add WithTimestamps, WithNativeTimestamps or WithIngestionTimestamps")
	}
	return nil
}
