package jetstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gofrs/flock"
)

// ErrLocked reports that another open store, in this or another process, has
// the directory.
var ErrLocked = errors.New("the directory is in use by another member")

const (
	lockFile    = "ramjet.lock"
	markerFile  = "ramjet.json"
	markerDraft = markerFile + ".tmp"
)

// A marker says how a directory's data is laid out. The mode matters because
// NATS deletes a single server's data if it is started as part of a cluster.
type marker struct {
	Version int    `json:"version"`
	Mode    string `json:"mode"`
	Name    string `json:"name,omitempty"` // of a storage peer
}

const (
	formatVersion = 1
	singleMode    = "single"
	clusterMode   = "cluster"
)

// A directory is a data directory that this process has locked.
type directory struct {
	path   string
	lock   *flock.Flock
	marker marker
}

// openDirectory creates or adopts a directory. It changes nothing in one that it refuses.
// A name is only for a new one.
func openDirectory(path, mode, name string) (*directory, error) {
	if path == "" {
		return nil, errors.New("no directory is given")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	d := &directory{path: path, lock: flock.New(filepath.Join(path, lockFile)), marker: marker{formatVersion, mode, name}}
	if _, err := d.inspect(); err != nil { // before locking, which creates a file
		return nil, err
	}
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, ErrLocked
	}
	marked, err := d.inspect()
	if err == nil && !marked {
		err = d.mark()
	}
	if err != nil {
		return nil, errors.Join(err, d.unlock())
	}
	return d, nil
}

func (d *directory) unlock() error { return d.lock.Unlock() }

// inspect returns an error unless the directory has our marker, or holds no data.
func (d *directory) inspect() (marked bool, err error) {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == markerFile }) {
		return true, d.checkMarker()
	}
	for _, entry := range entries {
		switch entry.Name() {
		case lockFile, markerDraft: // of a first Open that did not finish
		case "lost+found": // of a fresh volume
		default:
			return false, fmt.Errorf("the directory is not a Ramjet store: it holds %q and no %s", entry.Name(), markerFile)
		}
	}
	return false, nil
}

func (d *directory) checkMarker() error {
	text, err := os.ReadFile(filepath.Join(d.path, markerFile))
	if err != nil {
		return err
	}
	var found marker
	switch err := json.Unmarshal(text, &found); {
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", markerFile, err)
	case found.Version != formatVersion:
		return fmt.Errorf("the directory has format version %d, and this build reads version %d", found.Version, formatVersion)
	case found.Mode == singleMode && d.marker.Mode == clusterMode:
		return errors.New("the directory is a single member's, and a cluster would delete its data: " +
			"give the storage peer an empty directory, and copy the data in with jetstream.Migrate")
	case found.Mode == clusterMode && d.marker.Mode == singleMode:
		return fmt.Errorf("the directory is storage peer %q's, and only a replica: open it with Listen and Peers, or use another directory", found.Name)
	case found.Mode != d.marker.Mode:
		return fmt.Errorf("the directory has the unknown mode %q", found.Mode)
	}
	d.marker = found
	return nil
}

// mark writes the marker atomically and durably.
func (d *directory) mark() error {
	draft, err := os.OpenFile(filepath.Join(d.path, markerDraft), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(draft).Encode(d.marker), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), filepath.Join(d.path, markerFile)); err != nil {
		return err
	}
	return syncDirectory(d.path)
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" { // has no such call
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
