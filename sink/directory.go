package sink

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// stagingName is the subdirectory for uncommitted files. They are named by their ids alone,
// with no extension, so that even a pattern such as **/*.txt passes them by.
const stagingName = ".uncommitted"

// A directory is the path of one that a sink writes to. Any number of stages and jobs may share it.
type directory string

func (d directory) path(name string) string { return filepath.Join(string(d), name) }

func (d directory) staging() directory { return directory(d.path(stagingName)) }

// make creates the directory and its parents, so that they survive a crash.
func (d directory) make() error {
	parent := directory(filepath.Dir(filepath.Clean(string(d))))
	if _, err := os.Stat(string(d)); !errors.Is(err, fs.ErrNotExist) || parent == d {
		return os.MkdirAll(string(d), 0o777) // which tells what is in the way, if anything
	}
	if err := parent.make(); err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o777); err != nil {
		return err
	}
	return parent.sync()
}

// sync makes the directory's entries durable, where the system has a way to.
func (d directory) sync() error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

// syncWithStaging makes it durable that files were staged or published.
func (d directory) syncWithStaging() error {
	if err := d.sync(); err != nil {
		return err
	}
	return unlessMissing(d.staging().sync())
}

// create makes a file that must not exist yet.
func (d directory) create(name string) (*recordFile, error) {
	return openRecordFile(d.path(name), os.O_CREATE|os.O_EXCL, 0)
}

// stage creates an uncommitted file.
func (d directory) stage(id string) (file *recordFile, err error) {
	for range 10 { // until the file is in it, another sink that ends may remove the subdirectory
		if err = os.Mkdir(string(d.staging()), 0o777); err == nil || errors.Is(err, fs.ErrExist) {
			if file, err = d.staging().create(id); err == nil {
				break
			}
		}
	}
	return file, err
}

// checkStaged returns an error if an uncommitted file is missing or has fewer than size bytes.
func (d directory) checkStaged(id string, size int64) error {
	path := d.staging().path(id)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("output was lost before it was committed: %w", err)
	case err == nil && info.Size() < size:
		return fmt.Errorf("output was lost before it was committed: %s has %d of its %d bytes", path, info.Size(), size)
	}
	return err
}

// publish moves an uncommitted file into the directory, in place of any that has the name.
func (d directory) publish(id, name string) error {
	return os.Rename(d.staging().path(id), d.path(name))
}

// discard removes an uncommitted file, if it is there.
func (d directory) discard(id string) error { return unlessMissing(os.Remove(d.staging().path(id))) }

// discardIf removes the uncommitted files whose ids match.
func (d directory) discardIf(matches func(id string) bool) error {
	entries, err := os.ReadDir(string(d.staging()))
	err = unlessMissing(err)
	for _, entry := range entries {
		if matches(entry.Name()) {
			err = errors.Join(err, d.discard(entry.Name()))
		}
	}
	return err
}

// removeStagingIfEmpty leaves the check to the system, where it is atomic. An error means that there is nothing to do.
func (d directory) removeStagingIfEmpty() { _ = syscall.Rmdir(string(d.staging())) }

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
