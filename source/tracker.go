package source

import (
	"errors"
	"log/slog"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet/internal/format"
)

const (
	// patience is how long a rotation or a save may take from one of its steps to the next.
	patience = 5 * time.Second
	// mostOpenFiles bounds the files that stay open only so that they can be read after they are moved or deleted.
	mostOpenFiles = 256
	// mostListings bounds the listings of one scan, in a directory that never stands still.
	mostListings = 5
)

// A tracker keeps a trail for each text in a directory. It goes by what it finds there and
// not by events, so it makes no difference whether the job was running when files changed.
type tracker struct {
	dir    watchedDir
	logger *slog.Logger
	trails []*trail

	// These describe the last scan.
	now       time.Time
	unsettled bool       // files changed under it
	deleted   bool       // the directory was gone
	archives  []sighting // the compressed files
}

// start sets out from the files that are there.
func (k *tracker) start(from Position) error {
	for range mostListings {
		k.close()
		k.now, k.trails, k.unsettled = time.Now(), nil, false
		l, err := k.dir.list()
		if err != nil {
			return err
		}
		k.discover(l)
		for _, t := range k.pending() {
			if err := k.tolerate(k.begin(t, from)); err != nil {
				return err
			}
		}
		if !k.unsettled {
			break
		}
	}
	return nil
}

func (k *tracker) begin(t *trail, from Position) (err error) {
	defer k.release(t)
	if from == FromOldest && t.matches {
		err = t.readHead()
	} else {
		err = t.skipToEnd()
	}
	t.Pending = err != nil || t.Size == 0
	return err
}

// scan brings the trails up to date, and returns the directories that it has read.
//
// A listing takes time, and may show one step of a rotation without an earlier one. So it lists
// again before it acts on a text that has left its file, and before a new file is read.
func (k *tracker) scan() (dirs []string, err error) {
	k.now = time.Now()
	again := true
	for left := mostListings; again && left > 0; left-- {
		l, err := k.dir.list()
		if err != nil {
			return nil, err
		}
		dirs, k.deleted, k.unsettled = l.dirs, l.deleted, false
		k.archives = l.compressed()
		if again, err = k.locate(l); err == nil && (!again || left == 1) {
			again, err = k.settle(k.discover(l))
		}
		if err != nil {
			return nil, err
		}
	}
	k.unsettled = k.unsettled || again
	k.tidy()
	k.closeIdleFiles()
	return dirs, nil
}

// locate finds each trail's file by its identity, and reports whether any text has left the listed files.
func (k *tracker) locate(l listing) (displaced bool, err error) {
	links := make(map[fileID][]sighting, len(l.files))
	for _, s := range l.files {
		links[s.id] = append(links[s.id], s)
	}
	for _, t := range k.trails {
		if t.whereabouts == lost {
			continue
		}
		was := t.whereabouts
		if err := k.follow(t, links[t.ID]); errors.Is(err, errFileChanged) {
			t.lose(k.now)
		} else if err != nil {
			return false, err
		}
		displaced = displaced || t.whereabouts > was
		k.release(t)
	}
	return displaced, nil
}

// follow updates a trail from the names that its file has. It fails with errFileChanged if the text is not there.
func (k *tracker) follow(t *trail, links []sighting) error {
	switch {
	case len(links) > 0:
		s := bestLink(links, t.Name)
		if t.Pending && t.file == nil && s.name != t.Name && !isRotatedFrom(s.name, t.Origin) {
			return errFileChanged // with no text to go by, this may be another file that was given the same identity
		}
		if s.name != t.Name {
			t.Name, t.growing, t.since = s.name, format.Growing{}, k.now
		}
		t.whereabouts, t.path, t.matches = listed, k.dir.path(s.name), s.matches
		return t.check(s.size, s.modified, k.now)
	case t.file == nil:
		return errFileChanged
	}
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	if t.whereabouts == listed || info.Size() != t.Size {
		t.whereabouts, t.since = unlisted, k.now
	}
	return t.check(info.Size(), info.ModTime(), k.now)
}

// bestLink picks one of a file's names: one that matches if there is any, and the current one if it can.
func bestLink(links []sighting, current string) sighting {
	best := links[0]
	for _, s := range links[1:] {
		if s.matches && !best.matches || s.matches == best.matches && s.name == current {
			best = s
		}
	}
	return best
}

// discover adds a pending trail for each new file that matches or is named like a
// rotated one. It returns the other files that no trail has, as trails of their own.
func (k *tracker) discover(l listing) (strangers []*trail) {
	taken, origins := map[fileID]bool{}, map[string]bool{}
	for _, t := range k.trails {
		taken[t.ID], origins[t.Origin] = taken[t.ID] || t.whereabouts != lost, true
	}
	for _, s := range l.files {
		origins[s.name] = origins[s.name] || s.matches
	}
	for _, matching := range []bool{true, false} { // of a file's names, one that matches comes first
		for _, s := range l.files {
			if s.matches != matching || taken[s.id] {
				continue
			}
			taken[s.id] = true
			t := &trail{path: k.dir.path(s.name), matches: s.matches, since: k.now}
			t.savedTrail = savedTrail{Name: s.name, Origin: s.name, ID: s.id, Size: s.size, Modified: s.modified, Pending: true}
			from := rotatedFrom(s.name)
			if i := slices.IndexFunc(from, func(name string) bool { return origins[name] }); i >= 0 {
				t.Origin = from[i]
			}
			if t.isStranger() {
				strangers = append(strangers, t)
			} else if s.matches || k.dir.isReadable(s.name) {
				k.trails = append(k.trails, t)
			}
		}
	}
	return strangers
}

// pending returns the pending trails: first those that may be originals, and then the rotated ones.
func (k *tracker) pending() []*trail {
	var current, rotated []*trail
	for _, t := range k.trails {
		switch {
		case !t.Pending || t.whereabouts == lost:
		case t.Name == t.Origin:
			current = append(current, t)
		default:
			rotated = append(rotated, t)
		}
	}
	slices.SortStableFunc(rotated, oldestFirst)
	return append(current, rotated...)
}

// tidy lets go of what has stood still for long enough.
func (k *tracker) tidy() {
	succeeded := map[string]bool{}
	for _, t := range k.trails {
		succeeded[t.Name] = succeeded[t.Name] || t.isCurrent() && !t.Pending
	}
	k.trails = slices.DeleteFunc(k.trails, func(t *trail) bool {
		settled := k.now.Sub(t.since) > patience && !t.hasUnread()
		if t.whereabouts == listed {
			if settled && t.matches && !t.isRotated() {
				t.Origin = t.Name // it was renamed, not rotated
			}
			return false
		}
		over := settled || t.whereabouts == lost && (t.Pending || succeeded[t.Name] && !k.unsettled)
		if over {
			k.forget(t)
		}
		return over
	})
}

// forget reports what will never be emitted of a trail.
func (k *tracker) forget(t *trail) {
	t.close()
	archive := slices.IndexFunc(k.archives, t.mayHaveEndedIn)
	switch missed := t.Size - t.Bookmark.Offset; {
	case archive >= 0:
		k.logger.Warn("a watched file was rotated and compressed unseen, so its last lines may not have been read; delay the compression",
			"file", k.dir.path(t.Name), "archive", k.dir.path(k.archives[archive].name))
	case missed <= 0 || t.Pending:
	case t.whereabouts == lost:
		k.logger.Warn("a watched file was truncated or removed before its end was read", "file", k.dir.path(t.Name), "bytes", missed)
	default:
		k.logger.Warn("a watched file was removed with its last line unfinished", "file", k.dir.path(t.Name), "bytes", missed)
	}
}

// mayHaveEndedIn reports whether a compressed file is a rotation of a lost text, and newer than the last sight of that.
func (t *trail) mayHaveEndedIn(archive sighting) bool {
	name := strings.TrimSuffix(archive.name, path.Ext(archive.name))
	return t.whereabouts == lost && t.Name == t.Origin && isRotatedFrom(name, t.Origin) && archive.modified.After(t.Modified)
}

// release closes a trail's file for the time being, if there are too many to keep them all open.
func (k *tracker) release(t *trail) {
	if len(k.trails) > mostOpenFiles && t.whereabouts == listed && k.now.Sub(t.Modified) > patience {
		t.close()
	}
}

// closeIdleFiles keeps only the files open that were modified last.
func (k *tracker) closeIdleFiles() {
	var open []*trail
	for _, t := range k.trails {
		if t.file != nil && t.whereabouts == listed {
			open = append(open, t)
		}
	}
	if len(open) > mostOpenFiles {
		slices.SortFunc(open, func(a, b *trail) int { return b.Modified.Compare(a.Modified) })
		for _, t := range open[mostOpenFiles:] {
			t.close()
		}
	}
}

// tolerate leaves a file that has just changed to the next scan.
func (k *tracker) tolerate(err error) error {
	if errors.Is(err, errFileChanged) {
		k.unsettled = true
		return nil
	}
	return err
}

// end reports what is left unread in a directory that has been deleted.
func (k *tracker) end() {
	for _, t := range k.trails {
		k.forget(t)
	}
	k.trails = nil
}

func (k *tracker) close() {
	for _, t := range k.trails {
		t.close()
	}
}

func (k *tracker) save() []savedTrail {
	saved := make([]savedTrail, len(k.trails))
	for i, t := range k.trails {
		saved[i] = t.savedTrail
	}
	return saved
}

func (k *tracker) restore(saved []savedTrail) {
	for _, s := range saved {
		k.trails = append(k.trails, &trail{savedTrail: s, examined: s.Bookmark.Offset, since: time.Now()})
	}
}
