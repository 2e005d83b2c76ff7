package console

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/untyped"
	"github.com/ramjet/ramjet/metrics"
)

// scrapeTimeout leaves time to answer within Prometheus's own default.
const scrapeTimeout = 8 * time.Second

func newPrometheus(h *Handler) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{h})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(h.options.Logger.Handler(), slog.LevelWarn),
	})
}

func (c *call) scrape() error {
	return unlessStalled(http.NewResponseController(c.w).SetWriteDeadline, func() error {
		c.prometheus.ServeHTTP(c.w, c.r)
		return nil
	})
}

// A family is a metric's name, with the names of its labels.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) family {
	return family{prometheus.NewDesc("ramjet_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) family {
	return family{gauge(name+"_total", help, labels...).desc, prometheus.CounterValue}
}

// jobLabel is not "job", which Prometheus gives every target.
const jobLabel = "job_name"

var (
	memberInfo     = gauge("member_info", "The member that was scraped.", "member", "id", "build")
	coordinator    = gauge("member_coordinator", "1 if the member is the coordinator, which alone gives the cluster's figures.")
	scrapeComplete = gauge("scrape_complete", "0 if some of the cluster's figures could not be read.")
	memberCount    = gauge("members", "The members of the cluster.")
	mapEntries     = gauge("map_entries", "The entries of a map.", "map")

	jobInfo        = gauge("job_info", "What a job was submitted as.", jobLabel, "definition", "guarantee")
	jobStatus      = gauge("job_status", "1 for a job's status, and 0 for the others.", jobLabel, "status")
	jobFailed      = gauge("job_failed", "1 if a job has failed, and is suspended or waiting for a retry.", jobLabel)
	jobEpoch       = gauge("job_epoch", "A number that rises with each of a job's executions.", jobLabel)
	jobLate        = counter("job_late_items", "The items that came after their window had closed.", jobLabel)
	jobDeadLetters = counter("job_dead_letters", "The items that were set aside for an error.", jobLabel)
	jobWatermark   = gauge("job_watermark_timestamp_seconds", "How far event time has got at a job's sinks.", jobLabel)
	jobLag         = gauge("job_watermark_lag_seconds", "How far that is behind the clock.", jobLabel)
	jobCounter     = counter("job_counter", "A counter of the job's own.", jobLabel, "counter")

	snapshots        = counter("job_snapshots", "The snapshots that a job has committed.", jobLabel)
	snapshotTime     = gauge("job_snapshot_timestamp_seconds", "When the last snapshot was committed.", jobLabel)
	snapshotBytes    = gauge("job_snapshot_bytes", "How much the last snapshot wrote.", jobLabel)
	snapshotDuration = gauge("job_snapshot_duration_seconds", "How long the last snapshot took.", jobLabel)
	snapshotPause    = gauge("job_snapshot_pause_seconds", "The longest that the last snapshot kept a processor from its input.", jobLabel)

	stageProcessors  = gauge("stage_processors", "The processors of a stage that have not ended.", jobLabel, "stage")
	stageIn          = counter("stage_items_in", "The items that a stage has been sent.", jobLabel, "stage")
	stageOut         = counter("stage_items_out", "The items that a stage has emitted.", jobLabel, "stage")
	stageLate        = counter("stage_late_items", "The late items of a stage.", jobLabel, "stage")
	stageDeadLetters = counter("stage_dead_letters", "The dead letters of a stage.", jobLabel, "stage")
	stageTime        = counter("stage_seconds", "The time that a stage's processors have been busy, back_pressured or idle.", jobLabel, "stage", "state")
	stageWatermark   = gauge("stage_watermark_timestamp_seconds", "How far event time has got at a stage's input.", jobLabel, "stage")
	stageProgress    = gauge("stage_progress_ratio", "How much of its input a bounded source has read.", jobLabel, "stage")
	stageStalled     = gauge("stage_watermark_stalled_seconds", "For how long the slowest partition of a stage that makes watermarks has not moved.", jobLabel, "stage")
)

// A collector reads the figures when it is scraped.
type collector struct{ *Handler }

// Describe leaves the collector unchecked, as what it has depends on whether the member is the coordinator.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(to chan<- prometheus.Metric) {
	out, members := exposition(to), membersOf(c.member)
	self := selfOf(members)
	out.add(memberInfo, 1, c.member.Name(), self.ID, self.Build)
	out.add(coordinator, oneIf(self.Coordinator))
	if !self.Coordinator {
		return
	}
	out.add(memberCount, len(members))

	ctx, cancel := context.WithTimeout(c.life, scrapeTimeout)
	defer cancel()
	jobs, err := c.member.Jobs(ctx)
	for _, job := range jobs {
		err = errors.Join(err, out.addJob(ctx, job))
	}
	sizes, sizesErr := untyped.Sizes(ctx, c.member.Grid())
	for name, entries := range sizes {
		if sizesErr == nil { // or some shards' entries are missing
			out.add(mapEntries, entries, name)
		}
	}
	if err = errors.Join(err, sizesErr); err != nil {
		c.options.Logger.Warn("the metrics are incomplete", "error", err)
	}
	out.add(scrapeComplete, oneIf(err == nil))
}

type exposition chan<- prometheus.Metric

// add quotes a label that is not UTF-8, which keeps different names apart.
func (out exposition) add[N int | int64 | uint64 | float64](f family, value N, labels ...string) {
	out <- prometheus.MustNewConstMetric(f.desc, f.kind, float64(value), flow.Map(nil, labels, func(label string) string {
		if utf8.ValidString(label) {
			return label
		}
		return strconv.Quote(label)
	})...)
}

func (out exposition) addTime(f family, t time.Time, labels ...string) {
	if !t.IsZero() {
		out.add(f, float64(t.UnixMilli())/1e3, labels...)
	}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (out exposition) addJob(ctx context.Context, job *ramjet.Job) error {
	info, err := job.Info(ctx)
	if err != nil {
		return err
	}
	name := job.Name()
	out.add(jobInfo, 1, name, info.Definition, info.Guarantee.String())
	for _, status := range []string{ramjet.StatusRunning, ramjet.StatusSuspended, ramjet.StatusCompleted, ramjet.StatusCancelled} {
		out.add(jobStatus, oneIf(status == info.Status), name, status)
	}
	out.add(jobFailed, oneIf(info.Cause != nil), name)
	out.add(jobEpoch, info.Epoch, name)
	out.add(jobLate, info.Late, name)
	out.add(jobDeadLetters, info.DeadLetters, name)
	if out.addTime(jobWatermark, info.Watermark, name); !info.Watermark.IsZero() && !hasEnded(info.Status) {
		out.add(jobLag, time.Since(info.Watermark).Seconds(), name)
	}
	if out.add(snapshots, info.Snapshots, name); !info.SnapshotAt.IsZero() {
		out.addTime(snapshotTime, info.SnapshotAt, name)
		out.add(snapshotBytes, info.SnapshotBytes, name)
		out.add(snapshotDuration, info.SnapshotDuration.Seconds(), name)
		out.add(snapshotPause, info.SnapshotPause.Seconds(), name)
	}
	reading, err := job.Metrics(ctx)
	if err == nil {
		out.addReading(name, reading)
	}
	return err
}

func (out exposition) addReading(job string, reading metrics.Job) {
	for _, s := range reading.Stages {
		out.add(stageProcessors, s.Running, job, s.Name)
		out.add(stageIn, s.ItemsIn, job, s.Name)
		out.add(stageOut, s.ItemsOut, job, s.Name)
		out.add(stageLate, s.Late, job, s.Name)
		out.add(stageDeadLetters, s.DeadLetters, job, s.Name)
		out.add(stageTime, s.Busy.Seconds(), job, s.Name, "busy")
		out.add(stageTime, s.BackPressured.Seconds(), job, s.Name, "back_pressured")
		out.add(stageTime, s.Idle.Seconds(), job, s.Name, "idle")
		if out.addTime(stageWatermark, s.Watermark, job, s.Name); s.Total > 0 {
			out.add(stageProgress, ratio(s.Done, s.Total), job, s.Name)
		}
	}
	for _, h := range reading.Holdbacks {
		out.add(stageStalled, reading.At.Sub(h.Moved).Seconds(), job, h.Stage)
	}
	for name, value := range reading.Counters {
		out.add(jobCounter, value, job, name)
	}
}
