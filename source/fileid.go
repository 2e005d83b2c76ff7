package source

// A fileID stays with a file when it is renamed. Once the file has been deleted
// and closed, another may get it. It is stored in snapshots.
type fileID struct{ Device, Inode uint64 }
