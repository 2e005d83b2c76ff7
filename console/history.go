package console

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/metrics"
)

const (
	// A job is read at every tick while it is new or someone has looked at it lately, and otherwise at every fifth.
	tick       = time.Second
	slowTicks  = 5
	watchedFor = 30 * time.Second

	// maxPoints is an hour at the slow pace.
	maxPoints = 720
	// Rates span at least rateSpan, once the execution is that old.
	rateSpan    = 2 * time.Second
	maxReadings = 5
)

// A history has the recent past of a member's jobs, so that a chart is full when it is opened.
type history struct {
	member *ramjet.Member

	mu   sync.Mutex
	jobs map[string]*track
}

// A track is one job's past, the oldest first.
type track struct {
	points   []api.Point
	readings []metrics.Job
	watched  time.Time
}

func newHistory(m *ramjet.Member) *history { return &history{member: m, jobs: map[string]*track{}} }

// record runs until ctx ends. What cannot be read is a gap in the history.
func (h *history) record(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for n := 0; ctx.Err() == nil; n++ {
		h.sample(ctx, n%slowTicks == 0)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (h *history) sample(ctx context.Context, all bool) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	jobs, err := h.member.Jobs(ctx)
	if err != nil {
		return
	}
	for _, job := range h.due(jobs, all) {
		info, err := job.Info(ctx)
		var reading metrics.Job
		if err == nil && info.Status == ramjet.StatusRunning {
			reading, err = job.Metrics(ctx)
		}
		if err == nil {
			h.add(job.Name(), info, reading)
		}
	}
}

// due returns the jobs to read now. It keeps a track for each job, and for no other.
func (h *history) due(jobs []*ramjet.Job, all bool) (due []*ramjet.Job) {
	h.mu.Lock()
	defer h.mu.Unlock()
	listed := make(map[string]bool, len(jobs))
	for _, job := range jobs {
		if listed[job.Name()] = true; h.jobs[job.Name()] == nil {
			h.jobs[job.Name()] = &track{watched: time.Now()}
		}
		if all || time.Since(h.jobs[job.Name()].watched) < watchedFor {
			due = append(due, job)
		}
	}
	maps.DeleteFunc(h.jobs, func(name string, _ *track) bool { return !listed[name] })
	return due
}

func (h *history) add(name string, info ramjet.JobInfo, reading metrics.Job) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.jobs[name]
	point := api.Point{At: time.Now().UTC(), Epoch: info.Epoch, Status: info.Status, Snapshots: snapshotsOf(info)}
	if n := len(t.points); n > 0 && hasEnded(point.Status) && t.points[n-1].Status == point.Status && t.points[n-1].Epoch == point.Epoch {
		return // its run stays in view
	}
	if info.Status == ramjet.StatusRunning {
		rates := ratesBetween(t.before(reading, 0), reading)
		if point.In, point.Out = rates.In, rates.Out; !info.Watermark.IsZero() {
			point.Watermark, point.Lag = info.Watermark, point.At.Sub(info.Watermark)
		}
		t.readings = appendBounded(t.readings, reading, maxReadings)
	} else {
		t.readings = nil
	}
	t.points = appendBounded(t.points, point, maxPoints)
}

func appendBounded[T any](items []T, item T, most int) []T {
	return append(items[max(len(items)+1-most, 0):], item)
}

// before returns the latest reading of the same execution that is older than now by span, or else the zero one.
func (t *track) before(now metrics.Job, span time.Duration) metrics.Job {
	for _, reading := range slices.Backward(t.readings) {
		if reading.Epoch == now.Epoch && reading.Elapsed <= now.Elapsed-span && len(reading.Stages) == len(now.Stages) {
			return reading
		}
	}
	return metrics.Job{}
}

// with calls use with a job's track, if it has one yet.
func (h *history) with(name string, use func(*track)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.jobs[name]; t != nil {
		use(t)
	}
}

// watch has a job read often for a while.
func (h *history) watch(name string) { h.with(name, func(t *track) { t.watched = time.Now() }) }

// before returns the reading from which to take a job's present rates.
func (h *history) before(name string, now metrics.Job) (reading metrics.Job) {
	h.with(name, func(t *track) { reading = t.before(now, rateSpan) })
	return reading
}

func (h *history) points(name string, after time.Time) (points []api.Point) {
	h.with(name, func(t *track) {
		points = slices.DeleteFunc(slices.Clone(t.points), func(p api.Point) bool { return !p.At.After(after) })
	})
	return points
}
