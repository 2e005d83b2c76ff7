package console

import (
	"encoding/json"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/metrics"
)

// fetch calls the handler directly, as the clock of a bubble does not wait for sockets.
func fetch[T any](t *testing.T, h *Handler, path string) (value T) {
	r, w := httptest.NewRequest(http.MethodGet, "http://localhost"+api.Prefix+path, nil), httptest.NewRecorder()
	r.RemoteAddr = "127.0.0.1:1"
	h.ServeHTTP(w, r)
	must(t, json.Unmarshal(w.Body.Bytes(), &value))
	return value
}

func TestHistoryIsFullWhenItIsFirstLookedAt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := startMember(t, ramjet.Config{Options: []ramjet.Option{ramjet.Parallelism(1)}})
		h := New(m, Options{Logger: slog.New(slog.DiscardHandler)})
		defer h.Close()
		job := ok(m.Submit(t.Context(), ticks, tickArgs{Every: 100 * time.Millisecond, StuckAt: 501}, ramjet.JobConfig{}))
		time.Sleep(62250 * time.Millisecond)

		points := fetch[[]api.Point](t, h, "/jobs/ticks/history")
		before, last := points[len(points)-4], points[len(points)-1]
		if gap := last.At.Sub(points[len(points)-2].At); gap != slowTicks*tick || points[2].At.Sub(points[1].At) != tick {
			t.Errorf("a new job is to be read often, and then slowly; got %v", points)
		}
		if math.Abs(before.In-20) > 1 || before.Lag > time.Second || math.Abs(last.In-10) > 1 || last.Out != 0 || last.Lag.Round(time.Second) != 10*time.Second || last.Snapshots.Count < 5 {
			t.Errorf("got %+v before the partition stuck, and %+v after", before, last)
		}

		status := fetch[api.Status](t, h, "/jobs/ticks")
		const want = `Partition "b" of source "clock" has held the windows back since 2000-01-01 00:00:50 UTC (12s ago): its event time stands at 2000-01-01 00:00:50 UTC, 1`
		if d := status.Diagnosis; !d.Stalled || d.HoldbackSource != "clock" || !strings.HasPrefix(d.Holdback, want) || math.Abs(status.Rates.In-10) > 1 {
			t.Errorf("got %+v at %v a second", d, status.Rates.In)
		}

		must(t, job.Cancel(t.Context()))
		time.Sleep(time.Hour)
		if since := fetch[[]api.Point](t, h, "/jobs/ticks/history?after="+last.At.Format(time.RFC3339Nano)); len(since) != 1 || since[0].Status != "cancelled" {
			t.Errorf("after the job's end got %v", since)
		}

		must(t, ok(m.Submit(t.Context(), ticks, tickArgs{}, ramjet.JobConfig{})).Suspend(t.Context()))
		time.Sleep(2 * time.Hour)
		if points := fetch[[]api.Point](t, h, "/jobs/ticks/history"); len(points) != maxPoints || time.Since(points[0].At) > time.Hour {
			t.Errorf("got %d points from %v", len(points), points[0].At)
		}
	})
}

func TestHoldbackSentences(t *testing.T) {
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ago := func(seconds time.Duration) time.Time { return now.Add(-seconds * time.Second) }
	stages := []metrics.Stage{{Name: "in", Processors: 1}, {Name: "wide", Processors: 4}}
	rates := api.Rates{Stages: []api.StageRates{{}, {BackPressured: 1}}}
	moving := metrics.Holdback{Source: "in", Partition: "p", Watermark: ago(100), Lead: ago(100), Moved: now}
	for want, holdbacks := range map[string][]metrics.Holdback{
		"":                        nil,
		"No partition is holding": {moving},
		`Source "in" is holding the windows back: it has had no item since it was opened at 2026-01-01 11:59:58 UTC (2s ago).`: {
			{Source: "in", Moved: ago(2)},
		},
		`Partition "p" of source "in" sets the pace of the windows: its event time is moving, but is 1m30s behind`: {
			{Source: "in", Partition: "p", Watermark: ago(100), Lead: ago(10), Moved: now},
		},
		`Partition "p" of source "in" sets the pace of the windows that it feeds: its event time is moving, but is 1m40s behind that of source "wide".`: {
			moving, {Source: "wide", Watermark: now, Lead: now, Moved: now},
		},
		`Processor 2 of source "wide" has held the windows back since 2026-01-01 11:59:00 UTC (1m0s ago): its event time stands at ` +
			`2026-01-01 11:58:59 UTC, and no partition of the source has got further. The source is back-pressured`: {
			moving, {Source: "wide", Processor: 2, Watermark: ago(61), Lead: ago(61), Moved: ago(60)},
		},
	} {
		got := diagnose(metrics.Job{At: now, Stages: stages, Holdbacks: holdbacks}, rates).Holdback
		if !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
}

func TestBottleneckSentences(t *testing.T) {
	// Each stage is busy and back-pressured for so many hundredths of a second.
	for want, times := range map[string][3][2]time.Duration{
		`No stage is a bottleneck: the job keeps up with its input.`:                                            {{5, 10}, {10, 0}, {1, 0}},
		`Stage "map" is the bottleneck: it is busy 95% of the time, and source "in" is back-pressured for 90%.`: {{10, 90}, {95, 0}, {1, 0}},
		`Stage "out" is the bottleneck: it is busy 45% of the time, and source "in" is back-pressured for 75%.`: {{25, 75}, {30, 45}, {45, 0}},
		`Stage "in" is the bottleneck: it is busy 70% of the time.`:                                             {{70, 30}, {20, 10}, {10, 0}},
		`Stage "out" is the bottleneck: it is busy 90% of the time.`:                                            {{1, 0}, {1, 0}, {90, 0}},
		`No stage is busy, but source "in" is back-pressured`:                                                   {{0, 100}, {0, 0}, {0, 0}},
	} {
		reading := metrics.Job{Elapsed: time.Second}
		for i, name := range []string{"in", "map", "out"} {
			busy, held := times[i][0]*time.Second/100, times[i][1]*time.Second/100
			reading.Stages = append(reading.Stages, metrics.Stage{Name: name, Source: i == 0, Running: 1, Busy: busy, BackPressured: held, Idle: time.Second - busy - held})
		}
		if got := diagnose(reading, ratesBetween(metrics.Job{}, reading)); !strings.HasPrefix(got.Bottleneck, want) || strings.HasPrefix(want, "No") != (got.BottleneckStage == "") {
			t.Errorf(" got %+v\nwant %s", got, want)
		}
	}
}

// BenchmarkHistory measures one reading of ten idle jobs, which is taken every five seconds while nobody looks.
func BenchmarkHistory(b *testing.B) {
	m := startMember(b, ramjet.Config{})
	for i := range 10 {
		ok(m.Submit(b.Context(), ticks, tickArgs{Every: time.Hour}, ramjet.JobConfig{Name: strconv.Itoa(i)}))
	}
	for h := newHistory(m); b.Loop(); {
		h.sample(b.Context(), true)
	}
}
