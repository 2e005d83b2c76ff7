package core

import (
	"encoding/json"
	"fmt"

	"github.com/ramjet/ramjet/internal/flow"
)

// A DeadLetter is an item that a stage failed on. It can be replayed: Item is
// the raw input if that was a string or bytes, and JSON otherwise. An item that
// JSON cannot express is in Go syntax.
type DeadLetter struct {
	Stage, Item, Err string
	Origin           string // "file:offset" or "partition:position", where known
}

// DeadLetters is the output by which a vertex's dead letters leave.
const DeadLetters = Output[DeadLetter](flow.DeadLetterOutput)

// A Rejecter disposes of the items that a processor fails on.
type Rejecter struct {
	stage string
	out   *Emitter[DeadLetter]
}

// Rejecter returns the means to emit on [DeadLetters]. Call it in Open.
func (p *Ports) Rejecter() Rejecter { return Rejecter{p.Context.StageName, p.Emitter(DeadLetters)} }

// Reject makes item i of a batch a dead letter. If nothing takes the vertex's
// dead letters, it returns the error with which the processor should fail.
func (r Rejecter) Reject[T any](b Batch[T], i int, cause error) error {
	origin := ""
	if b.Partition != nil {
		origin = b.Partition.Name
		if b.Positions != nil {
			origin = fmt.Sprintf("%s:%d", origin, b.Positions[i])
		}
	}
	if r.out.Consumers() == 0 {
		if origin != "" {
			return fmt.Errorf("item from %s: %w", origin, cause)
		}
		return cause
	}
	letter := DeadLetter{Stage: r.stage, Item: replayable(b.Items[i]), Err: cause.Error(), Origin: origin}
	r.out.ports.host.Count(flow.DeadLetters, 1)
	r.out.Emit([]DeadLetter{letter}, Stamps{Partition: b.Partition})
	return nil
}

func replayable(item any) string {
	switch raw := item.(type) {
	case string:
		return raw
	case []byte:
		return string(raw)
	}
	text, err := json.Marshal(item)
	if err != nil {
		return fmt.Sprintf("%#v", item)
	}
	return string(text)
}
