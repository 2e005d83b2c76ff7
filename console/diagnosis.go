package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/metrics"
)

const (
	// A partition has stalled if its watermark has not risen for stalledAfter, and trails if it is that far behind.
	stalledAfter = 5 * time.Second
	trailingBy   = time.Second

	// A stage is saturated if it is busy for that share of its time, and a source is held up if it is back-pressured for that.
	saturated = 0.8
	heldUp    = 0.5
	// A stage that is less busy than this explains no back-pressure.
	negligible = 0.05
)

// diagnose puts a reading of a running job into words. The rates are for the same stages.
func diagnose(reading metrics.Job, rates api.Rates) (d api.Diagnosis) {
	d.Bottleneck, d.BottleneckStage = findBottleneck(reading, rates)
	if len(reading.Holdbacks) == 0 {
		return d
	}
	hasStalled := func(h metrics.Holdback) bool { return reading.At.Sub(h.Moved) >= stalledAfter }
	h := reading.Holdbacks[max(slices.IndexFunc(reading.Holdbacks, hasStalled), 0)]
	source := slices.IndexFunc(reading.Stages, func(s metrics.Stage) bool { return s.Name == h.Source })
	d.HoldbackSource, d.Stalled = h.Source, hasStalled(h)
	d.Holdback = describeHoldback(h, reading, d.Stalled)
	if d.Stalled && source >= 0 && rates.Stages[source].BackPressured >= heldUp {
		d.Holdback += " The source is back-pressured, so the cause may lie in a later stage."
	}
	return d
}

func describeHoldback(h metrics.Holdback, reading metrics.Job, stalled bool) string {
	who := fmt.Sprintf("Partition %q of source %q", h.Partition, h.Source)
	if h.Partition == "" {
		who = fmt.Sprintf("Source %q", h.Source)
		if slices.ContainsFunc(reading.Stages, func(s metrics.Stage) bool { return s.Name == h.Source && s.Processors > 1 }) {
			who = fmt.Sprintf("Processor %d of source %q", h.Processor, h.Source)
		}
	}
	since := fmt.Sprintf("%s (%v ago)", showTime(h.Moved), rounded(reading.At.Sub(h.Moved)))
	behind := h.Lead.Sub(h.Watermark)
	switch {
	case h.Watermark.IsZero():
		return fmt.Sprintf("%s is holding the windows back: it has had no item since it was opened at %s.", who, since)
	case stalled && behind > 0:
		return fmt.Sprintf("%s has held the windows back since %s: its event time stands at %s, %v behind the furthest partition.",
			who, since, showTime(h.Watermark), rounded(behind))
	case stalled:
		return fmt.Sprintf("%s has held the windows back since %s: its event time stands at %s, and no partition of the source has got further.",
			who, since, showTime(h.Watermark))
	case behind >= trailingBy:
		return fmt.Sprintf("%s sets the pace of the windows: its event time is moving, but is %v behind the furthest partition.", who, rounded(behind))
	}
	if last := reading.Holdbacks[len(reading.Holdbacks)-1]; last.Watermark.Sub(h.Watermark) >= trailingBy {
		return fmt.Sprintf("%s sets the pace of the windows that it feeds: its event time is moving, but is %v behind that of source %q.",
			who, rounded(last.Watermark.Sub(h.Watermark)), last.Source)
	}
	return "No partition is holding the windows back: event time is moving in all that are not idle."
}

func showTime(t time.Time) string { return t.UTC().Format(time.DateTime + " MST") }

func rounded(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}

// findBottleneck blames the busiest stage if it is saturated, or if a source has input that it cannot pass on.
// Stages that share a goroutine divide its time, so none of them need be saturated.
func findBottleneck(reading metrics.Job, rates api.Rates) (sentence, stage string) {
	var busiest, mostHeld *api.StageRates
	for i, s := range reading.Stages {
		r := &rates.Stages[i]
		if s.Running > 0 && (busiest == nil || r.Busy > busiest.Busy) {
			busiest = r
		}
		if s.Running > 0 && s.Source && r.Busy+r.BackPressured >= saturated && (mostHeld == nil || r.BackPressured > mostHeld.BackPressured) {
			mostHeld = r
		}
	}
	switch {
	case busiest == nil || rates.Over <= 0:
		return "", ""
	case busiest.Busy < saturated && mostHeld == nil:
		return "No stage is a bottleneck: the job keeps up with its input.", ""
	case busiest.Busy < negligible:
		return fmt.Sprintf("No stage is busy, but source %q is back-pressured: a later stage is waiting, perhaps for another of its inputs.", mostHeld.Name), ""
	}
	sentence = fmt.Sprintf("Stage %q is the bottleneck: it is busy %.0f%% of the time", busiest.Name, 100*busiest.Busy)
	if mostHeld != nil && mostHeld != busiest {
		sentence += fmt.Sprintf(", and source %q is back-pressured for %.0f%%", mostHeld.Name, 100*mostHeld.BackPressured)
	}
	return sentence + ".", busiest.Name
}
