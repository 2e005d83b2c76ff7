package sink

import (
	"errors"
	"os"
)

// A recordFile is an open file that grows by whole records.
type recordFile struct {
	recordBuffer
	file            *os.File
	written, synced int64
}

// openRecordFile opens a file for writing after its first size bytes.
func openRecordFile(path string, flags int, size int64) (*recordFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return nil, err
	}
	f := &recordFile{file: file, written: size, synced: -1}
	f.to = f
	return f, nil
}

// size includes what is buffered.
func (f *recordFile) size() int64 { return f.written + int64(len(f.buf)) }

func (f *recordFile) add[T any](format format[T], item T) error {
	buf, err := format.encode(f.buf, item)
	if err != nil {
		return err
	}
	f.buf = buf
	return f.flushIfFull()
}

// Write writes all of the records or none, so that a full disk leaves no part of one.
func (f *recordFile) Write(records []byte) (int, error) {
	n, err := f.file.WriteAt(records, f.written)
	if err != nil {
		return 0, errors.Join(err, f.trim())
	}
	f.written += int64(n)
	return n, nil
}

// trim cuts off whatever follows the records that were written.
func (f *recordFile) trim() error { return f.file.Truncate(f.written) }

// isSynced reports whether all records are on disk. A file that was just opened is not.
func (f *recordFile) isSynced() bool { return f.synced == f.size() }

func (f *recordFile) sync() error {
	if err := f.Flush(); err != nil {
		return err
	}
	if err := f.file.Sync(); err != nil {
		return err
	}
	f.synced = f.written
	return nil
}

// close drops what is buffered. It does nothing to a nil file.
func (f *recordFile) close() error {
	if f == nil {
		return nil
	}
	return f.file.Close()
}
