package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/metrics"
)

// A summary is a job at one moment. Elapsed, Read, Written and Counters are of its latest execution.
type summary struct {
	Name        string           `json:"name"`
	Status      string           `json:"status"`
	Elapsed     time.Duration    `json:"elapsed"`
	Read        int64            `json:"read"`
	Written     int64            `json:"written"`
	Late        int64            `json:"late"`
	DeadLetters int64            `json:"deadLetters"`
	Watermark   time.Time        `json:"watermark,omitzero"`
	Counters    map[string]int64 `json:"counters,omitempty"`

	failing bool
	// stream is set if a source has no end. Otherwise share is how much has been read, if all sources know.
	stream, sized bool
	share         float64
}

// statusStopped is that of a job whose member has closed.
const statusStopped = "stopped"

func (s summary) with(m metrics.Job) summary {
	s.Elapsed, s.Counters = m.Elapsed, m.Counters
	var sources, sized int
	for _, stage := range m.Stages {
		if stage.Sink {
			s.Written += stage.ItemsIn
		}
		if !stage.Source {
			continue
		}
		sources++
		s.Read += stage.ItemsOut
		s.stream = s.stream || !stage.Bounded
		switch {
		case stage.Running == 0:
			sized, s.share = sized+1, s.share+1
		case stage.Total > 0:
			sized, s.share = sized+1, s.share+min(float64(stage.Done)/float64(stage.Total), 1)
		}
	}
	s.sized, s.share = sources > 0 && sized == sources, s.share/float64(max(sources, 1))
	return s
}

func summarize(ctx context.Context, job *ramjet.Job) (summary, error) {
	info, err := job.Info(ctx)
	if err != nil {
		return summary{}, err
	}
	m, err := job.Metrics(ctx)
	return summary{
		Name: job.Name(), Status: info.Status, Late: info.Late, DeadLetters: info.DeadLetters, Watermark: info.Watermark, failing: info.Cause != nil,
	}.with(m), err
}

// conclude prints a summary. As text it is no result, since stdout may be carrying the job's.
func (s *screen) conclude(job summary) error {
	if s.json {
		return s.print(job, "")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Job %q %s after %v: %s read, %s written, %s late, %s dead-lettered.", job.Name, job.Status,
		job.Elapsed.Round(time.Millisecond), count(job.Read), count(job.Written), count(job.Late), count(job.DeadLetters))
	for _, name := range slices.Sorted(maps.Keys(job.Counters)) {
		fmt.Fprintf(&text, "\n  %s: %s", oneLine(name), count(job.Counters[name]))
	}
	s.note("%s", text.String())
	return nil
}

// readingsPerRate is how many readings the rate on the progress line spans.
const readingsPerRate = 8

// watch shows a job's progress until stop is called.
func (s *screen) watch(ctx context.Context, name string, read func(context.Context) (summary, error)) (stop func()) {
	var recent []summary
	return s.showProgress(ctx, name, func(ctx context.Context) progress {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		now, err := read(ctx)
		switch {
		case err != nil:
			return progress{text: "waiting for the cluster"}
		case now.Status != ramjet.StatusRunning:
			return progress{text: now.Status}
		case now.failing:
			return progress{text: "has failed, and will be retried"}
		case len(recent) > 0 && now.Elapsed < recent[len(recent)-1].Elapsed: // a new execution
			recent = nil
		}
		recent = append(recent[max(len(recent)-readingsPerRate, 0):], now)
		return now.progressSince(recent[0])
	})
}

func (s summary) progressSince(before summary) progress {
	parts := []string{count(s.Read) + " read"}
	if span := s.Elapsed - before.Elapsed; span > 0 {
		parts = append(parts, rate(float64(s.Read-before.Read)/span.Seconds()))
	}
	if s.stream && !s.Watermark.IsZero() {
		parts = append(parts, "watermark "+moment(s.Watermark))
	}
	if s.Late > 0 {
		parts = append(parts, count(s.Late)+" late")
	}
	if s.DeadLetters > 0 {
		parts = append(parts, count(s.DeadLetters)+" dead-lettered")
	}
	return progress{text: strings.Join(parts, "  "), share: s.share, sized: s.sized}
}
