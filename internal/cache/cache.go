// Package cache keeps directories that are slow to make under the user's cache directory.
package cache

import (
	"errors"
	"os"
	"path/filepath"
)

// An Area is a part of the cache, which can be deleted by itself.
type Area string

// The areas of the benchmark and of the tests against other programs.
const (
	Bench   Area = "ramjet-bench"
	Interop Area = "ramjet-interop"
)

// Path returns where the directory called name is, for a program that keeps it in order itself.
func (a Area) Path(name string) (string, error) {
	root, err := os.UserCacheDir()
	return filepath.Join(root, string(a), name), err
}

// Dir returns the directory called name, and has fill write its contents if it does not exist yet.
// The name must identify those contents. The directory appears whole or not at all, so an
// interrupted or concurrent run never sees part of one.
func (a Area) Dir(name string, fill func(dir string) error) (string, error) {
	dir, err := a.Path(name)
	if err != nil {
		return "", err
	}
	if exists(dir) {
		return dir, nil
	}
	if err := create(dir, fill); err != nil {
		return "", err
	}
	return dir, nil
}

func create(dir string, fill func(dir string) error) (err error) {
	parent, name := filepath.Split(dir)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(parent, name+".draft-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()

	if err := fill(draft); err != nil {
		return err
	}
	// Losing the race to another process is fine: it wrote the same contents.
	if err := os.Rename(draft, dir); err != nil && !exists(dir) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
