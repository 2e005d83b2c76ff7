package sink

import (
	"errors"
	"os"
)

// A recordFile is an open file that grows by whole records.
type recordFile struct {
	file         *os.File
	size, synced int64
}

// openRecordFile opens a file for writing after its first size bytes.
func openRecordFile(path string, flags int, size int64) (*recordFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return nil, err
	}
	return &recordFile{file: file, size: size, synced: -1}, nil
}

// Write writes all of the records or none, so that a full disk leaves no part of one.
func (f *recordFile) Write(records []byte) (int, error) {
	n, err := f.file.WriteAt(records, f.size)
	if err != nil {
		return 0, errors.Join(err, f.trim())
	}
	f.size += int64(n)
	return n, nil
}

// trim cuts off whatever follows the records that were written.
func (f *recordFile) trim() error { return f.file.Truncate(f.size) }

// sync does nothing if all is on disk. A file that was just opened is not.
func (f *recordFile) sync() error {
	if f.synced == f.size {
		return nil
	}
	if err := f.file.Sync(); err != nil {
		return err
	}
	f.synced = f.size
	return nil
}

// close does nothing to a nil file.
func (f *recordFile) close() error {
	if f == nil {
		return nil
	}
	return f.file.Close()
}
