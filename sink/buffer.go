package sink

import "io"

// writeBytes is how much a recordBuffer gathers before it writes without waiting for a flush.
const writeBytes = 64 << 10

// A recordBuffer gathers the records that are appended to buf, and writes only whole ones.
type recordBuffer struct {
	to  io.Writer
	buf []byte
}

func (b *recordBuffer) flushIfFull() error {
	if len(b.buf) < writeBytes {
		return nil
	}
	return b.Flush()
}

func (b *recordBuffer) Flush() error {
	if len(b.buf) == 0 {
		return nil
	}
	_, err := b.to.Write(b.buf)
	if b.buf = b.buf[:0]; cap(b.buf) > 4*writeBytes { // it grew for a long record
		b.buf = nil
	}
	return err
}
