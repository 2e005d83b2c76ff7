package source

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ramjet/ramjet/internal/format"
)

// A listedFile is a file that a source will read.
type listedFile struct {
	*format.File
	stamp uint32 // changes with the size and the time of modification
}

func (o fileOptions) newListedFile(path, name string, info fs.FileInfo) listedFile {
	file := &format.File{Options: o.Options, Path: path, Name: name}
	if !info.Mode().IsRegular() {
		return listedFile{File: file}
	}
	file.Size = info.Size()
	facts := binary.AppendVarint(binary.AppendVarint(nil, info.Size()), info.ModTime().UnixNano())
	return listedFile{file, crc32.ChecksumIEEE(facts)}
}

// isPipe reports whether the source reads something that can be read only once.
func (o fileOptions) isPipe() bool {
	info, err := os.Stat(o.dir)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// find returns a file that an earlier execution has listed.
func (o fileOptions) find(name string) (listedFile, error) {
	path := filepath.Join(o.dir, filepath.FromSlash(name))
	info, err := os.Stat(path)
	if err != nil && name == filepath.Base(o.dir) {
		if single, singleErr := os.Stat(o.dir); singleErr == nil && !single.IsDir() {
			path, info, err = o.dir, single, nil
		}
	}
	if err != nil {
		return listedFile{}, err
	}
	return o.newListedFile(path, name, info), nil
}

// list returns the files that match, in the order of their names.
func (o fileOptions) list() (files []listedFile, err error) {
	info, err := os.Stat(o.dir)
	switch name := filepath.Base(o.dir); {
	case err != nil:
		return nil, err
	case info.IsDir():
		if files, err = o.matches(); err != nil {
			return nil, fmt.Errorf("listing %s: %w", o.dir, err)
		}
	case doublestar.MatchUnvalidated(o.glob, name):
		files = []listedFile{o.newListedFile(o.dir, name, info)}
	}
	return files, nil
}

// matches returns the regular files in the directory that match the glob, and the links to such files.
func (o fileOptions) matches() (files []listedFile, err error) {
	names, err := doublestar.Glob(os.DirFS(o.dir), o.glob, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path := filepath.Join(o.dir, filepath.FromSlash(name))
		info, err := os.Stat(path)
		if err != nil {
			if _, linkErr := os.Lstat(path); errors.Is(linkErr, fs.ErrNotExist) { // gone since it was listed
				continue
			}
			return nil, err
		}
		if info.Mode().IsRegular() {
			files = append(files, o.newListedFile(path, name, info))
		}
	}
	return files, nil
}
