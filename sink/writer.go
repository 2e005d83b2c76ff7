package sink

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/ramjet/ramjet/core"
)

// Writer returns a sink that writes each item to w as [fmt.Println] would print
// it. Lines are buffered only while more items are ready. Each call of w's Write
// has whole lines, and there is one at a time even if several stages or jobs
// write to the sink. An error from w fails the job. The sink does not close w.
// In a cluster, each member writes the items that it has to its own w.
func Writer[T any](w io.Writer) core.Sink[T] {
	shared := &lockedWriter{w: w}
	v := core.SinkVertex[T]{
		Name: "writer", LocalParallelism: 1, Buffered: true,
		Supplier: core.PerProcessor(func(core.Context) (core.Processor, error) { return newLineWriter[T](shared), nil }),
	}
	if w == nil {
		v.Err = errors.New("the writer is nil")
	}
	return v
}

type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}

// A lineWriter is a processor that prints each item as a line, and writes only whole lines.
type lineWriter[T any] struct{ recordBuffer }

func newLineWriter[T any](to io.Writer) *lineWriter[T] { return &lineWriter[T]{recordBuffer{to: to}} }

func (w *lineWriter[T]) Open(ports *core.Ports) error { return receiver[T](w.print).Open(ports) }

func (w *lineWriter[T]) print(items []T) error {
	strings, areStrings := any(items).([]string)
	for i := range items {
		if areStrings {
			w.buf = append(append(w.buf, strings[i]...), '\n')
		} else {
			w.buf = fmt.Appendln(w.buf, items[i])
		}
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}
