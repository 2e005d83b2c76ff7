package format

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

const (
	// batchesAlone is how many batches a reader decodes itself, so that a small file costs no goroutines and no further memory.
	batchesAlone = 6
	// mostWorkers is about as many as one cursor can keep busy.
	mostWorkers = 8
	// slotsPerWorker lets the workers go on while the reader's caller waits for a core.
	slotsPerWorker = 4
	// mostBytesAhead stops them sooner where records are very long.
	mostBytesAhead = 32 << 20
)

// A Reader gives a cursor's batches in order, however many cores decode them.
type Reader[T any] struct {
	cursor   Cursor[T]
	deferred int      // how many batches have come with a decode function
	crew     *crew[T] // nil while it works alone
}

// NewReader returns a reader that owns the cursor.
func NewReader[T any](cursor Cursor[T]) *Reader[T] { return &Reader[T]{cursor: cursor} }

// Read replaces the content of the batch, which may then be empty. It returns [io.EOF] with the last one, and must
// not be called after any error. Once it is given more than one core, it may decode ahead on that many, to the end.
func (r *Reader[T]) Read(b *Batch[T], cores int) error {
	if r.crew == nil && cores > 1 && r.deferred >= batchesAlone {
		r.crew = startCrew(r.cursor, min(cores, mostWorkers))
	}
	if r.crew != nil {
		return r.crew.read(b)
	}
	decode, err := r.cursor.Next(b)
	if decode != nil {
		r.deferred++
	}
	return decode.Finish(err)
}

// Close waits for the work that is under way. So the content must be closed first, if a read of it may wait.
func (r *Reader[T]) Close() error {
	if r.crew != nil {
		close(r.crew.stop)
		r.crew.workers.Wait()
	}
	return r.cursor.Close()
}

// A crew is workers that take turns at a cursor, and each decode what they have taken.
type crew[T any] struct {
	free, taken chan *slot[T] // each has room for all; taken is in the cursor's order
	stop        chan struct{}
	workers     sync.WaitGroup
	ahead       atomic.Int64  // the size of the batches that are taken
	caughtUp    chan struct{} // says that it has fallen

	turn   sync.Mutex
	cursor Cursor[T]
	ended  bool
}

// A slot is a batch with its outcome.
type slot[T any] struct {
	batch Batch[T]
	done  chan error
}

func startCrew[T any](cursor Cursor[T], workers int) *crew[T] {
	slots := workers * slotsPerWorker
	c := &crew[T]{
		cursor: cursor, free: make(chan *slot[T], slots), taken: make(chan *slot[T], slots),
		stop: make(chan struct{}), caughtUp: make(chan struct{}, 1),
	}
	for range slots {
		c.free <- &slot[T]{done: make(chan error, 1)}
	}
	for range workers {
		c.workers.Go(c.work)
	}
	return c
}

func (c *crew[T]) read(b *Batch[T]) error {
	s := <-c.taken
	err := <-s.done
	if *b, s.batch = s.batch, *b; s.batch.Size > int64(mostBytesAhead/cap(c.free)) {
		s.batch = Batch[T]{} // too large to keep
	}
	c.free <- s
	c.ahead.Add(-b.Size)
	wake.Ring(c.caughtUp)
	return err
}

func (c *crew[T]) work() {
	for more := true; more; {
		select {
		case s := <-c.free:
			more = c.fill(s)
		case <-c.stop:
			return
		}
	}
}

// fill reports whether there may be more to read. Decoding runs the user's unmarshalers,
// whose panic must fail the job, as it would on the processor's own goroutine, and not the program.
func (c *crew[T]) fill(s *slot[T]) (more bool) {
	err := errGoexit
	defer func() {
		if cause := recover(); cause != nil {
			err = flow.NewPanicError(cause)
		}
		s.done <- err
	}()
	decode, end := c.take(s)
	err = decode.Finish(end)
	return err == nil
}

var (
	errGoexit    = errors.New("user code called runtime.Goexit")
	errAfterLast = errors.New("the reading has ended")
)

func (c *crew[T]) take(s *slot[T]) (Decode, error) {
	c.turn.Lock()
	defer c.turn.Unlock()
	for !c.ended && c.ahead.Load() > mostBytesAhead {
		select {
		case <-c.caughtUp:
		case <-c.stop:
			c.ended = true
		}
	}
	if c.taken <- s; c.ended {
		return nil, errAfterLast
	}
	c.ended = true // which holds if the cursor panics
	decode, err := c.cursor.Next(&s.batch)
	c.ended = err != nil
	c.ahead.Add(s.batch.Size)
	return decode, err
}
