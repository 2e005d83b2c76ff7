// Package cache keeps directories that are slow to make under the user's cache directory.
package cache

import (
	"errors"
	"os"
	"path/filepath"
)

// Dir returns the directory called name, and has fill write its contents if it does not exist yet.
// The name must identify those contents. The directory appears whole or not at all, so an
// interrupted or concurrent run never sees part of one.
func Dir(name string, fill func(dir string) error) (string, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "ramjet-bench", name)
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
