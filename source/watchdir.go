package source

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ramjet/ramjet/internal/format"
)

// A watchedDir lists the part of a directory tree in which a glob can match.
type watchedDir struct {
	root, glob string
	base       string // the glob's leading directories that have no wildcard
	depth      int    // how many levels below base the glob reaches
}

func newWatchedDir(root, glob string) watchedDir {
	base, rest := doublestar.SplitPattern(glob)
	d := watchedDir{root, glob, base, strings.Count(rest, "/")}
	if strings.Contains(rest, "**") {
		d.depth = math.MaxInt
	}
	return d
}

func (d watchedDir) path(name string) string  { return filepath.Join(d.root, filepath.FromSlash(name)) }
func (d watchedDir) matches(name string) bool { return doublestar.MatchUnvalidated(d.glob, name) }

// A sighting is a regular file as a listing found it.
type sighting struct {
	name     string // within the directory, with slashes
	matches  bool
	id       fileID
	size     int64
	modified time.Time
}

// A listing has all files, whether or not they match: a rotated one can have any name.
type listing struct {
	files   []sighting
	dirs    []string // the paths of the directories that were read
	deleted bool     // the root is gone
}

func (l listing) compressed() (files []sighting) {
	for _, s := range l.files {
		if format.IsCompressed(s.name) {
			files = append(files, s)
		}
	}
	return files
}

// isGone reports whether err says that a path leads nowhere.
func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (d watchedDir) list() (l listing, err error) {
	if _, err := os.Stat(d.root); isGone(err) {
		return listing{deleted: true}, nil
	}
	err = d.walk(d.base, d.depth, &l)
	return l, err
}

func (d watchedDir) walk(dir string, depth int, l *listing) error {
	entries, err := os.ReadDir(d.path(dir))
	if isGone(err) {
		return nil
	}
	l.dirs = append(l.dirs, d.path(dir))
	for i := 0; i < len(entries) && err == nil; i++ {
		switch name := path.Join(dir, entries[i].Name()); {
		case !entries[i].IsDir():
			err = d.sight(name, l)
		case depth > 0:
			err = d.walk(name, depth-1, l)
		}
	}
	return err
}

// isReadable reports whether a file may be opened.
func (d watchedDir) isReadable(name string) bool {
	file, err := openShared(d.path(name))
	return err == nil && file.Close() == nil
}

func (d watchedDir) sight(name string, l *listing) error {
	matches := d.matches(name)
	info, err := os.Stat(d.path(name))
	if err == nil && info.Mode().IsRegular() {
		var id fileID
		if id, err = idOfPath(d.path(name), info); err == nil {
			l.files = append(l.files, sighting{name, matches, id, info.Size(), info.ModTime()})
		}
	}
	if !matches || isGone(err) {
		return nil
	}
	return err
}

// rotatedFrom returns the names of which name may be a rotated form: "a.log" and "a.log.1" for "a.log.1.2".
func rotatedFrom(name string) (origins []string) {
	const digits, separators = "0123456789", ".-_"
	for i := len(strings.TrimRight(name, digits+separators+"T:")); i < len(name)-1; i++ {
		if strings.IndexByte(separators, name[i]) >= 0 && strings.IndexByte(digits, name[i+1]) >= 0 {
			origins = append(origins, name[:i])
		}
	}
	return origins
}

func isRotatedFrom(name, origin string) bool { return slices.Contains(rotatedFrom(name), origin) }
