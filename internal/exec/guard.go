package exec

import (
	"errors"

	"github.com/ramjet/ramjet/internal/flow"
)

// abort is the panic that unwinds a task once the execution has stopped.
type abort struct{}

// guard runs a vertex's code and reports whether it succeeded. If not, the execution has stopped.
func (x *Execution) guard(v *flow.Vertex, fn func() error) bool { return x.attempt(v, fn, false) }

// attempt is guard. Errors that follow the first are taken for its effects, unless they come from a clean-up.
func (x *Execution) attempt(v *flow.Vertex, fn func() error, cleanUp bool) (ok bool) {
	var err error
	defer func() {
		if ok {
			return
		}
		switch value := recover(); {
		case value == any(abort{}):
			return
		case value != nil:
			err = flow.NewPanicError(value)
		case err == nil:
			err = errors.New("user code called runtime.Goexit")
		}
		x.fail(v.Blame(err), cleanUp)
	}()
	err = fn()
	return err == nil
}

func (x *Execution) fail(err error, cleanUp bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if cleanUp || x.ctx.Err() == nil {
		x.failures = append(x.failures, err)
		x.cancel(err)
	}
}
