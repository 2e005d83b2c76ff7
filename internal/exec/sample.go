package exec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/metrics"
)

const (
	samplesPerBatch = 5
	// sampleWait is how long a caller waits for fresh items.
	sampleWait = time.Second
)

// A tap keeps the latest samples of an edge.
type tap struct {
	mu      sync.Mutex
	samples []metrics.Sample
	fresh   chan struct{} // closed and replaced when there are more
}

// ErrNoEdge is wrapped by the error for an edge that the job does not have.
var ErrNoEdge = errors.New("no such edge")

// Sample has each producer of an edge give a few items of its next batch, even if that comes after Sample has returned.
// It returns the latest that they have given, the oldest first.
func (x *Execution) Sample(ctx context.Context, edge int) ([]metrics.Sample, error) {
	edges := x.layout.stageEdges()
	if edge < 0 || edge >= len(edges) {
		return nil, fmt.Errorf("%w: the job has %d, and none numbered %d", ErrNoEdge, len(edges), edge)
	}
	outputs := x.outputsOf(edges[edge])
	if len(outputs) == 0 {
		return nil, nil
	}
	entry, _ := x.taps.LoadOrStore(outputs[0], &tap{fresh: make(chan struct{})})
	t := entry.(*tap)
	_, fresh := t.latest()
	for _, o := range outputs {
		o.tap.Store(t)
	}
	select {
	case <-fresh:
	case <-time.After(sampleWait):
	case <-x.ctx.Done():
	case <-ctx.Done():
	}
	samples, _ := t.latest()
	return samples, nil
}

func (t *tap) latest() ([]metrics.Sample, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.samples), t.fresh
}

// take runs on the producer's goroutine, to which the items belong.
func (t *tap) take(items flow.Items, stamps flow.Stamps) {
	samples := make([]metrics.Sample, min(items.Len(), samplesPerBatch))
	for i := range samples {
		at := i * items.Len() / len(samples)
		samples[i] = metrics.Sample{Item: describeItem(items.(interface{ Item(int) any }).Item(at)), Taken: time.Now().UTC()}
		if stamps.Times != nil {
			samples[i].EventTime = flow.ShownTime(stamps.Times[at])
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.samples = AddSamples(t.samples, samples)
	close(t.fresh)
	t.fresh = make(chan struct{})
}

// AddSamples returns the latest of two lists.
func AddSamples(a, b []metrics.Sample) []metrics.Sample {
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(a, b metrics.Sample) int { return a.Taken.Compare(b.Taken) })
	return all[max(0, len(all)-metrics.MaxSamples):]
}

// describeItem never fails: looking at a job must not stop it.
func describeItem(item any) (text string) {
	defer func() {
		if value := recover(); value != nil {
			text = fmt.Sprintf("a %T that panics when it is encoded: %v", item, value)
		}
		text = strings.ToValidUTF8(text[:min(len(text), metrics.MaxSampleBytes)], "")
	}()
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	switch err := encoder.Encode(item); {
	case err != nil && strings.Contains(err.Error(), "cycle"): // on which fmt would overflow the stack
		return fmt.Sprintf("a %T that refers to itself", item)
	case err != nil || encoded.String() == "{}\n":
		return fmt.Sprintf("%+v", item)
	}
	return strings.TrimSuffix(encoded.String(), "\n")
}
