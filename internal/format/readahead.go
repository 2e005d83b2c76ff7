package format

import (
	"cmp"
	"io"
)

// A few large blocks keep both sides busy, and make it rare that one has to wake the other.
const (
	blockBytes  = 256 << 10
	blocksAhead = 3
)

// A blockPipe is like an [io.Pipe] whose writer runs ahead of its reader.
type blockPipe struct {
	full, free chan []byte
	stop       chan struct{}
	filling    []byte // the writer's
	err        error  // set before full is closed
	block      []byte // the reader's
	offset     int
}

// readAhead returns a reader of what produce writes on a goroutine of its own. Close waits for that to return.
func readAhead(produce func(io.Writer) error) io.ReadCloser {
	p := &blockPipe{full: make(chan []byte, blocksAhead), free: make(chan []byte, blocksAhead), stop: make(chan struct{})}
	for range blocksAhead - 2 { // each side starts with one
		p.free <- nil
	}
	go func() {
		p.err = cmp.Or(produce(p), io.EOF)
		p.full <- p.filling
		close(p.full)
	}()
	return p
}

func (p *blockPipe) Write(data []byte) (int, error) {
	if p.filling = append(p.filling, data...); len(p.filling) < blockBytes {
		return len(data), nil
	}
	p.full <- p.filling
	select {
	case p.filling = <-p.free:
		return len(data), nil
	case <-p.stop:
		p.filling = nil
		return 0, io.ErrClosedPipe
	}
}

func (p *blockPipe) Read(into []byte) (int, error) {
	for p.offset == len(p.block) {
		next, more := <-p.full
		if !more {
			return 0, p.err
		}
		p.free <- p.block[:0]
		p.block, p.offset = next, 0
	}
	n := copy(into, p.block[p.offset:])
	p.offset += n
	return n, nil
}

func (p *blockPipe) Close() error {
	close(p.stop)
	for range p.full { // until the writer has ended
	}
	return nil
}
