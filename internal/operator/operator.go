// Package operator holds the processors that pipeline stages compile to.
// Unless it says otherwise, an operator receives on input 0 and emits on output 0.
//
// Each works on a batch at a time, in short loops that do one thing, over
// scratch slices that it reuses.
package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Supplier makes an operator's processors.
type Supplier = core.Supplier[core.Processor]

// A transform is a processor that does nothing but handle batches.
type transform[T, R any] func(*core.Ports, *core.Emitter[R]) (handle func(core.Batch[T]) error, err error)

func (t transform[T, R]) Open(ports *core.Ports) error {
	handle, err := t(ports, ports.Emitter(core.Output[R](0)))
	ports.Receive(core.Input[T](0), handle)
	return err
}

// transforming supplies processors that each call open once, for their handler.
func transforming[T, R any](open func(*core.Ports, *core.Emitter[R]) (func(core.Batch[T]) error, error)) Supplier {
	return supplying(func() core.Processor { return transform[T, R](open) })
}

func supplying(create func() core.Processor) Supplier {
	return core.PerProcessor(func(core.Context) (core.Processor, error) { return create(), nil })
}

// A counter hands out runs of consecutive slots.
type counter []int32

func (c *counter) span(lo, hi int) []int32 {
	*c = flow.Reserve(*c, hi-len(*c))
	for n := len(*c); n < hi; n++ {
		*c = append(*c, int32(n))
	}
	return (*c)[lo:hi]
}
