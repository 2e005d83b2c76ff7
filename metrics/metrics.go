// Package metrics has the figures of a running job, as [ramjet.Job.Metrics] gives them.
//
// Counts and times add up from the start of the job's present execution, over all its members.
// A rate is the difference between two readings of one epoch, over the difference of their times.
package metrics

import "time"

// A Job is one reading of a job's figures. JSON gives durations in nanoseconds.
type Job struct {
	// Epoch is that of the execution. It is 0, and the rest empty, if none has run since the coordinator took office.
	Epoch uint64 `json:"epoch"`
	// At is when the figures were read. It is when the execution ended, if it has.
	At time.Time `json:"at,omitzero"`
	// Elapsed is for how long the execution had run by then.
	Elapsed time.Duration `json:"elapsed"`
	// Stages has producers before their consumers.
	Stages []Stage `json:"stages"`
	// Edges join the stages, and are in the order of their IDs.
	Edges []Edge `json:"edges"`
	// Holdbacks has the slowest partition of each stage that makes watermarks, the furthest behind first.
	// Idle partitions hold nothing back.
	Holdbacks []Holdback `json:"holdbacks"`
	// Counters are the user's own, by name.
	Counters map[string]int64 `json:"counters"`
}

// A Stage is a stage of a pipeline, or a vertex of a DAG.
type Stage struct {
	// Name is unique in the job.
	Name string `json:"name"`
	// Source is set if it has no input, and Bounded if it is a source that ends by itself.
	Source  bool `json:"source"`
	Bounded bool `json:"bounded"`
	// Sink is set if it has no output.
	Sink bool `json:"sink"`
	// Processors counts its processors, and Running those of them that have not ended.
	Processors int `json:"processors"`
	Running    int `json:"running"`

	// ItemsIn counts the items that it has been sent, and ItemsOut those that it has emitted.
	ItemsIn  int64 `json:"itemsIn"`
	ItemsOut int64 `json:"itemsOut"`
	// Late counts the items that came too late for it, and DeadLetters those that it has set aside for an error.
	Late        int64 `json:"late"`
	DeadLetters int64 `json:"deadLetters"`

	// A processor is always Busy with its own work, BackPressured by later stages, or Idle for lack of input.
	// These are sums over the processors. How stages that share a goroutine divide its time is estimated from samples.
	Busy          time.Duration `json:"busy"`
	BackPressured time.Duration `json:"backPressured"`
	Idle          time.Duration `json:"idle"`

	// Watermark is how far event time has got at its input, or the zero time.
	Watermark time.Time `json:"watermark,omitzero"`
	// A source that knows the size of its input has read Done of Total, in a unit of its own. Otherwise both are 0.
	Done  int64 `json:"done"`
	Total int64 `json:"total"`
}

// An Edge leads from one stage to another.
type Edge struct {
	// ID is its index in [Job.Edges], and names it for sampling.
	ID int `json:"id"`
	// From and To are the names of the producer and the consumer.
	From string `json:"from"`
	To   string `json:"to"`
	// Routing is as Explain gives it, such as "fused" or "partitioned".
	Routing string `json:"routing"`
	// Items counts those that have passed along it.
	Items int64 `json:"items"`
}

// A Holdback is the source partition that event time is waiting for.
type Holdback struct {
	// Stage makes the watermarks, from the partitions of Source.
	Stage  string `json:"stage"`
	Source string `json:"source"`
	// Partition is a name such as a file's, or "" if the source's processor reads only one.
	Partition string `json:"partition"`
	// Processor is the global index of the one that has the partition.
	Processor int `json:"processor"`
	// Watermark is the partition's, or the zero time if it has had no item.
	Watermark time.Time `json:"watermark,omitzero"`
	// Lead is the greatest watermark of all the stage's partitions, or the zero time.
	Lead time.Time `json:"lead,omitzero"`
	// Moved is when the partition's watermark last rose, or when it was opened.
	Moved time.Time `json:"moved"`
}

// A Sample is an item that has passed along an edge.
type Sample struct {
	// Item is JSON, or Go syntax if JSON cannot express it. It is cut at [MaxSampleBytes].
	Item string `json:"item"`
	// EventTime is the item's, or the zero time. Taken is when it passed.
	EventTime time.Time `json:"eventTime,omitzero"`
	Taken     time.Time `json:"taken"`
}

// The limits of a sample.
const (
	MaxSamples     = 20
	MaxSampleBytes = 2048
)
