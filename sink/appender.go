package sink

import (
	"errors"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// An appender is a processor that writes straight to visible files. It begins no transaction, but
// settles those of a snapshot that was taken under a stronger guarantee.
type appender[T any] struct {
	fileSink[T]
	series *fileSeries[T]
	// created says that the directory has entries that are not yet durable.
	created bool
}

func newAppender[T any](ctx core.Context, files Files[T], encoder format.Encoder[T], origin func() (origin, error)) *appender[T] {
	a := &appender[T]{fileSink: newFileSink(ctx, files, encoder, origin)}
	a.series = newFileSeries(ctx, files, encoder, func(entry *fileEntry) (*recordFile, error) {
		a.created = true
		return a.dir.create(entry.Name)
	})
	return a
}

func (a *appender[T]) Open(ports *core.Ports) error { return receiver[T](a.series.write).Open(ports) }

func (a *appender[T]) Flush() error {
	if a.series.file == nil {
		return nil
	}
	return a.series.encoder.Flush()
}

// Prepare makes the records durable, since the input before a snapshot is not read again.
func (a *appender[T]) Prepare() error {
	if a.series.file != nil {
		if err := a.series.sync(); err != nil {
			return err
		}
	}
	if !a.created {
		return nil
	}
	a.created = false
	return a.dir.sync()
}

func (a *appender[T]) Close() error { return errors.Join(a.series.file.close(), a.twoPhase.Close()) }
