// Package api has the JSON of the console's HTTP API, and a client for it. docs/console.md lists the routes.
//
// Durations are in nanoseconds, and times in RFC 3339. A time that is not known is left out.
package api

import (
	"encoding/json"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/metrics"
)

// An Identity says who is asking, and whom.
type Identity struct {
	// Name is the caller's. Open is set if the member has no principals, so that anyone may do anything.
	Name string `json:"name"`
	Open bool   `json:"open"`
	// Member is the name of the member that answered, and Now the time by its clock.
	Member string    `json:"member"`
	Now    time.Time `json:"now"`
}

// A Definition is a job that can be submitted.
type Definition struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Args shows the form of its arguments, with zero values.
	Args json.RawMessage `json:"args,omitempty"`
}

// A Submission asks for a job to be started. But for the first two, its fields are those of ramjet.JobConfig.
type Submission struct {
	Definition string `json:"definition"`
	// Args is the definition's arguments. A name that they lack is refused. A duration may also be text, such as "5s".
	// An access.Secret marshals as redacted, so its text has to be put here in some other way.
	Args json.RawMessage `json:"args,omitempty"`

	Name string `json:"name,omitempty"`
	// Guarantee is "exactly-once", "at-least-once" or "no guarantee", for which "none" is short.
	Guarantee        string        `json:"guarantee,omitempty"`
	SnapshotInterval time.Duration `json:"snapshotInterval,omitempty"`
	FromSnapshot     string        `json:"fromSnapshot,omitempty"`
	DropState        []string      `json:"dropState,omitempty"`
	Retries          int           `json:"retries,omitempty"`
	RetryDelay       time.Duration `json:"retryDelay,omitempty"`
}

// Guarantees has the values of a submission's Guarantee. It must not be changed.
var Guarantees = map[string]core.Guarantee{
	"": core.ExactlyOnce, core.ExactlyOnce.String(): core.ExactlyOnce, core.AtLeastOnce.String(): core.AtLeastOnce,
	"none": core.NoGuarantee, core.NoGuarantee.String(): core.NoGuarantee,
}

// A Job is ramjet.JobInfo, with the job's name.
type Job struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
	// Status is "running", "suspended", "completed" or "cancelled".
	Status string `json:"status"`
	// Cause is why the job is suspended, or waiting for a retry. FailedStage is the stage to blame, if there is one.
	Cause       string `json:"cause,omitempty"`
	FailedStage string `json:"failedStage,omitempty"`
	Guarantee   string `json:"guarantee"`
	// Weaker has the sources and sinks that give less than Guarantee.
	Weaker      map[string]string `json:"weaker,omitempty"`
	Epoch       uint64            `json:"epoch"`
	Late        int64             `json:"late"`
	DeadLetters int64             `json:"deadLetters"`
	Watermark   time.Time         `json:"watermark,omitzero"`
	Members     []string          `json:"members,omitempty"`
	LeftOut     map[string]string `json:"leftOut,omitempty"`
	Snapshots   Snapshots         `json:"snapshots"`
	// May has those of "sample" and "manage" that the caller may do with the job.
	May []string `json:"may"`
}

// Snapshots counts a job's committed snapshots, and describes the last.
type Snapshots struct {
	Count    int64         `json:"count"`
	At       time.Time     `json:"at,omitzero"`
	Bytes    int64         `json:"bytes"`
	Duration time.Duration `json:"duration"`
	Pause    time.Duration `json:"pause"`
}

// A Status is all that is known of a job now.
type Status struct {
	Job
	Metrics   metrics.Job `json:"metrics"`
	Rates     Rates       `json:"rates"`
	Diagnosis Diagnosis   `json:"diagnosis"`
}

// Rates are averages over the last few seconds of a running job, and over the whole of an execution that has ended.
type Rates struct {
	// Over is the time that they span. It is 0 if there is no reading yet.
	Over time.Duration `json:"over"`
	// In is the items per second that leave the sources, and Out those that reach the sinks.
	In  float64 `json:"in"`
	Out float64 `json:"out"`
	// Stages and Edges are in the order of those of the metrics. An edge's rate is in items per second.
	Stages []StageRates `json:"stages"`
	Edges  []float64    `json:"edges"`
}

// StageRates are a stage's items per second, and the shares of its processors' time, from 0 to 1.
type StageRates struct {
	Name          string  `json:"name"`
	In            float64 `json:"in"`
	Out           float64 `json:"out"`
	Busy          float64 `json:"busy"`
	BackPressured float64 `json:"backPressured"`
	Idle          float64 `json:"idle"`
}

// A Diagnosis says in words what a running job is waiting for. A sentence is empty if there is nothing to say.
type Diagnosis struct {
	// Holdback says which source partition event time is waiting for, and since when. HoldbackSource names its source.
	Holdback       string `json:"holdback"`
	HoldbackSource string `json:"holdbackSource,omitempty"`
	// Stalled is set if that partition has not moved for a while, so that the sentence is a warning.
	Stalled bool `json:"stalled"`
	// Bottleneck says which stage limits the job's speed, or that none does. BottleneckStage names it, if one does.
	Bottleneck      string `json:"bottleneck"`
	BottleneckStage string `json:"bottleneckStage,omitempty"`
}

// A Point is a moment of a job's history. Points are not evenly spaced.
type Point struct {
	At     time.Time `json:"at"`
	Epoch  uint64    `json:"epoch"`
	Status string    `json:"status"`
	// In and Out are as in [Rates], since the point before. They are 0 while the job does not run.
	In  float64 `json:"in"`
	Out float64 `json:"out"`
	// Watermark is that of the sinks, and Lag how far it is behind At. Both are left out if there is none.
	Watermark time.Time     `json:"watermark,omitzero"`
	Lag       time.Duration `json:"lag,omitzero"`
	Snapshots Snapshots     `json:"snapshots"`
}

// An Outcome is a job after a wait. Done is set if it has completed, been cancelled, or failed and been suspended.
type Outcome struct {
	Job
	Done bool `json:"done"`
}

// An Action is something to do to a job.
type Action string

// The actions.
const (
	Cancel   Action = "cancel"
	Suspend  Action = "suspend"
	Resume   Action = "resume"
	Restart  Action = "restart"
	Snapshot Action = "snapshot"
)

// An Export is an exported snapshot.
type Export struct {
	Name string `json:"name"`
}

// A Member is ramjet.MemberInfo. One that is in no cluster is its own coordinator, and has no ID, address or build.
type Member struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Address     string `json:"address"`
	Build       string `json:"build"`
	Self        bool   `json:"self"`
	Coordinator bool   `json:"coordinator"`
	Leaving     bool   `json:"leaving"`
}
