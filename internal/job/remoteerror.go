package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A remoteError is an error that has come from another member, or from the store. It has the original's text. It
// matches the innermost errors that the original wrapped, by their type and text, and has the engine's own error types.
type remoteError struct {
	Text      string
	Innermost []string     `json:",omitempty"`
	Stage     *remoteStage `json:",omitempty"`
	Panic     *remotePanic `json:",omitempty"`
	Mismatch  bool         `json:",omitempty"`
	Outage    bool         `json:",omitempty"`
}

type remoteStage struct {
	Stage, Site string
	Err         *remoteError
}

type remotePanic struct{ Value, At, Stack string }

// describeError returns nil for nil.
func describeError(err error) *remoteError {
	if err == nil {
		return nil
	}
	if remote, already := err.(*remoteError); already { //nolint:errorlint // a wrapper has text of its own
		return remote
	}
	e := &remoteError{Text: err.Error(), Innermost: appendInnermost(nil, err), Mismatch: isMismatch(err), Outage: isOutage(err)}
	if stage, ok := errors.AsType[*flow.StageError](err); ok {
		e.Stage = &remoteStage{stage.Stage, stage.Site, describeError(stage.Err)}
	}
	if panicked, ok := errors.AsType[*flow.PanicError](err); ok {
		e.Panic = &remotePanic{fmt.Sprint(panicked.Value), panicked.At, string(panicked.Stack)}
	}
	return e
}

func appendInnermost(to []string, err error) []string {
	switch err := err.(type) { //nolint:errorlint // this is the walk
	case nil:
		return to
	case *remoteError:
		return append(to, err.Innermost...)
	case interface{ Unwrap() error }:
		return appendInnermost(to, err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, wrapped := range err.Unwrap() {
			to = appendInnermost(to, wrapped)
		}
		return to
	}
	return append(to, identify(err))
}

func identify(err error) string { return fmt.Sprintf("%T: %v", err, err) }

func (e *remoteError) Error() string { return e.Text }

func (e *remoteError) Is(target error) bool { return slices.Contains(e.Innermost, identify(target)) }

func (e *remoteError) Unwrap() (wrapped []error) {
	if e.Stage != nil {
		wrapped = append(wrapped, &flow.StageError{Stage: e.Stage.Stage, Site: e.Stage.Site, Err: e.Stage.Err})
	}
	if e.Panic != nil {
		wrapped = append(wrapped, &flow.PanicError{Value: e.Panic.Value, At: e.Panic.At, Stack: []byte(e.Panic.Stack)})
	}
	if e.Mismatch {
		wrapped = append(wrapped, state.Mismatch("%s", e.Text))
	}
	if e.Outage {
		wrapped = append(wrapped, outage("%s", e.Text))
	}
	return wrapped
}

// A carried error, which may be nil, is a field of a message. It stays as it is unless the message is encoded.
type carried struct{ err error }

func (c carried) MarshalJSON() ([]byte, error) { return json.Marshal(describeError(c.err)) }

func (c *carried) UnmarshalJSON(text []byte) error {
	var remote *remoteError
	err := json.Unmarshal(text, &remote)
	if remote != nil {
		c.err = remote
	}
	return err
}
