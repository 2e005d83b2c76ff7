package sink

import "github.com/ramjet/ramjet/core"

// A receiver is a [core.Processor] that is called with each batch's items.
type receiver[T any] func(items []T) error

func (r receiver[T]) Open(ports *core.Ports) error {
	ports.Receive(core.Input[T](0), func(b core.Batch[T]) error { return r(b.Items) })
	return nil
}

// supplier has r serve as every processor.
func (r receiver[T]) supplier() core.Supplier[core.Processor] {
	return core.PerProcessor(func(core.Context) (core.Processor, error) { return r, nil })
}

// A flusher is a receiver that is also a [core.Flusher].
type flusher[T any] struct {
	receiver[T]
	flush func() error
}

func (f flusher[T]) Flush() error { return f.flush() }
