package source

import (
	"io/fs"
	"os"
	"syscall"
)

// openShared opens a file for reading, and leaves others free to rename or delete it, which [os.Open] does not.
func openShared(path string) (*os.File, error) { return openWith(path, syscall.GENERIC_READ) }

func openWith(path string, access uint32) (*os.File, error) {
	const shareAll = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	handle, err := syscall.CreateFile(name, access, shareAll, nil, syscall.OPEN_EXISTING, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// idOfPath identifies the file at path.
func idOfPath(path string, _ fs.FileInfo) (fileID, error) {
	file, err := openWith(path, 0)
	if err != nil {
		return fileID{}, err
	}
	defer file.Close() //nolint:errcheck // nothing was written
	return idOfFile(file)
}

func idOfFile(file *os.File) (fileID, error) {
	var info syscall.ByHandleFileInformation
	if err := syscall.GetFileInformationByHandle(syscall.Handle(file.Fd()), &info); err != nil {
		return fileID{}, &fs.PathError{Op: "stat", Path: file.Name(), Err: err}
	}
	return fileID{uint64(info.VolumeSerialNumber), uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}, nil
}
