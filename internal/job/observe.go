package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/metrics"
)

// inspectTimeout is how long other members' figures are waited for.
const inspectTimeout = 2 * time.Second

// Info implements [Handle].
func (j *front) Info(ctx context.Context) (Info, error) {
	j.mu.Lock()
	info, team := j.info, j.team
	j.mu.Unlock()
	info.Definition, info.Guarantee = j.spec.Definition, j.spec.Guarantee
	if team != nil {
		ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
		defer cancel()
		if now, err := team.ask(ctx, order{Step: inspectStep}); err == nil {
			info.Counts, info.Watermark = info.Counts.Plus(now.Counts), now.Watermark
		}
	}
	return info, nil
}

// Metrics implements [Handle]. While members do not answer it gives the last reading.
func (j *front) Metrics(ctx context.Context) (metrics.Job, error) {
	var now report
	var err error
	team := j.currentTeam()
	if team != nil {
		ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
		defer cancel()
		now, err = team.ask(ctx, order{Step: measureStep})
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil && team == j.team {
		j.keepReading(now.Metrics)
	}
	if j.measured == nil {
		return metrics.Job{}, ctx.Err()
	}
	reading := *j.measured
	reading.Stages, reading.Edges, reading.Holdbacks = slices.Clone(reading.Stages), slices.Clone(reading.Edges), slices.Clone(reading.Holdbacks)
	reading.Counters = maps.Clone(reading.Counters)
	return reading, nil
}

// keepReading keeps the later of two readings. The caller holds the lock.
func (j *front) keepReading(reading *metrics.Job) {
	if last := j.measured; reading != nil && (last == nil || reading.Epoch > last.Epoch || reading.Elapsed >= last.Elapsed) {
		j.measured = reading
	}
}

func (j *front) currentTeam() *team {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.team
}

// Sample implements [Handle]. A job that is not executing has no samples.
func (j *front) Sample(ctx context.Context, edge int) ([]metrics.Sample, error) {
	team := j.currentTeam()
	if team == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	r, err := team.ask(ctx, order{Step: sampleStep, Edge: edge})
	if errors.Is(err, exec.ErrNoEdge) {
		return nil, fmt.Errorf("edge %d of job %q: %w", edge, j.Name(), ErrNotFound)
	}
	return r.Samples, nil // from the members that did answer
}
