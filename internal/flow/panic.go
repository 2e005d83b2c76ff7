package flow

import (
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

// A PanicError is a panic in user code that has failed a job.
type PanicError struct {
	Value any
	At    string // the file and line that panicked
	Stack []byte
}

// NewPanicError must be called from the deferred function that recovered value.
func NewPanicError(value any) *PanicError {
	panicking := false
	at := findFrame(func(function string) bool {
		inRuntime := strings.HasPrefix(function, "runtime.") || strings.HasPrefix(function, "internal/runtime/")
		found := panicking && !inRuntime
		panicking = panicking || inRuntime
		return found
	})
	return &PanicError{Value: value, At: at, Stack: debug.Stack()}
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic at %s: %v", e.At, e.Value) }

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// CallSite returns the file and line of the user's code that called into the library.
func CallSite() string {
	const module = "github.com/ramjet/ramjet"
	return findFrame(func(function string) bool {
		rest, ours := strings.CutPrefix(function, module)
		inLibrary := strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "/core.") ||
			strings.HasPrefix(rest, "/ramjettest.") || strings.HasPrefix(rest, "/internal/")
		return !ours || !inLibrary
	})
}

// findFrame returns the position of the innermost caller whose function's name matches.
func findFrame(matches func(function string) bool) string {
	var pcs [32]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); matches(frame.Function) {
			return fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
	return "unknown"
}
