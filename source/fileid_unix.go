//go:build unix

package source

import (
	"io/fs"
	"os"
	"syscall"
)

// openShared opens a file for reading, and leaves others free to rename or delete it.
func openShared(path string) (*os.File, error) { return os.Open(path) }

// idOfPath identifies the file at path, which info describes.
func idOfPath(_ string, info fs.FileInfo) (fileID, error) {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), uint64(stat.Ino)}, nil //nolint:unconvert // the types differ between systems
}

func idOfFile(file *os.File) (fileID, error) {
	info, err := file.Stat()
	if err != nil {
		return fileID{}, err
	}
	return idOfPath(file.Name(), info)
}
