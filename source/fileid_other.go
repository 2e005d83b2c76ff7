//go:build !unix && !windows

package source

import (
	"errors"
	"io/fs"
	"os"
)

// These systems have no [FileWatcher], but the other sources work.

func openShared(path string) (*os.File, error)     { return os.Open(path) }
func idOfPath(string, fs.FileInfo) (fileID, error) { return fileID{}, errors.ErrUnsupported }
func idOfFile(*os.File) (fileID, error)            { return fileID{}, errors.ErrUnsupported }
