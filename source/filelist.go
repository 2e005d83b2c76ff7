package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// A listedFile is a file that a source will read.
type listedFile struct {
	path string
	name string // within the directory, with slashes
	size int64  // 0 for a pipe
}

// list returns the files that match, in the order of their names.
func (o fileOptions) list() (files []listedFile, err error) {
	info, err := os.Stat(o.dir)
	switch name := filepath.Base(o.dir); {
	case err != nil:
		return nil, err
	case info.IsDir():
		if files, err = glob(o.dir, o.glob); err != nil {
			return nil, fmt.Errorf("listing %s: %w", o.dir, err)
		}
	case !doublestar.MatchUnvalidated(o.glob, name):
	case info.Mode().IsRegular():
		files = []listedFile{{o.dir, name, info.Size()}}
	default:
		files = []listedFile{{o.dir, name, 0}}
	}
	if len(files) == 0 && !o.allowEmpty {
		return nil, fmt.Errorf("no file in %s matches %q; use AllowEmpty if that is no mistake", o.dir, o.glob)
	}
	return files, nil
}

// glob returns the regular files in dir that match pattern, and the links to such files.
func glob(dir, pattern string) (files []listedFile, err error) {
	names, err := doublestar.Glob(os.DirFS(dir), pattern, doublestar.WithFailOnIOErrors(), doublestar.WithNoFollow())
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if info.Mode().IsRegular() {
			files = append(files, listedFile{path, name, info.Size()})
		}
	}
	return files, nil
}
