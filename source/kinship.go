package source

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// This file decides, by content, what a new file has to do with the texts that a tracker knows.

const (
	// slowestCopy is the least speed at which a file is taken to be copied, in bytes per second.
	slowestCopy = 4 << 20
	// mostLookalikes bounds the files of other origins that a new one is compared with, where all have one long header.
	mostLookalikes = 16
)

// settle has displaced texts go on in the files that now have them, and admits the pending files that have new texts.
func (k *tracker) settle(strangers []*trail) (progressed bool, err error) {
	newcomers, err := k.newcomers()
	if err != nil {
		return false, err
	}
	displaced := slices.DeleteFunc(slices.Clone(k.trails), func(t *trail) bool { return t.Pending || t.whereabouts == listed })
	// The further a text has been read, the surer its claim to a file.
	slices.SortStableFunc(displaced, func(a, b *trail) int { return cmp.Compare(b.Bookmark.Offset, a.Bookmark.Offset) })
	for _, t := range displaced {
		id := t.ID
		if err := k.tolerate(k.rehome(t, newcomers, strangers)); err != nil {
			return false, err
		}
		progressed = progressed || t.ID != id
	}
	for _, f := range newcomers {
		if k.unsettled { // what looks new may be a displaced text
			break
		}
		if f.whereabouts == lost { // another trail has taken its file
			continue
		}
		if err := k.tolerate(k.admit(f)); err != nil {
			return false, err
		}
		k.release(f)
		progressed = progressed || !f.Pending
	}
	return progressed, nil
}

// newcomers returns the pending trails that are not empty, with their heads and sizes as they are now.
func (k *tracker) newcomers() (newcomers []*trail, _ error) {
	for _, f := range k.pending() {
		if f.Size == 0 && f.trusted {
			continue
		}
		err := f.refresh()
		if err == nil {
			err = f.readHead()
		}
		k.release(f)
		switch {
		case k.tolerate(err) != nil:
			return nil, err
		case f.Size == 0:
			f.doubted = time.Time{}
		case err == nil:
			newcomers = append(newcomers, f)
		}
	}
	return newcomers, nil
}

// rehome moves a displaced trail to the likeliest file that has its text, if there is one.
func (k *tracker) rehome(t *trail, newcomers, strangers []*trail) error {
	for _, f := range k.homesFor(t, newcomers, strangers) {
		continues, err := f.continues(t)
		if continues && err == nil {
			if err = f.refresh(); err == nil {
				t.moveTo(f, k.now)
				return nil
			}
		}
		if f.isStranger() {
			if f.close(); !errors.Is(err, errFileChanged) {
				continue // a file that the glob does not match need not be readable
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// homesFor returns the files to which a text may have gone: first one under its name, then those of its origin.
func (k *tracker) homesFor(t *trail, newcomers, strangers []*trail) []*trail {
	var named, related, others []*trail
	for _, f := range newcomers {
		switch {
		case !f.Bookmark.startsLike(t.Bookmark) || t.isSucceededBy(f):
		case f.Name == t.Name:
			named = append(named, f)
		case f.Origin == t.Origin || f.Name == t.Origin:
			related = append(related, f)
		default:
			others = append(others, f)
		}
	}
	for _, f := range strangers {
		if t.Modified.Sub(f.Modified) < patience {
			others = append(others, f)
		}
	}
	slices.SortStableFunc(others, func(a, b *trail) int { return b.Modified.Compare(a.Modified) })
	if len(others) > 0 && t.Bookmark.mayBeHeader() && !k.isListed(t.Name) {
		others = nil // the file was deleted, and a shared header says nothing
	}
	return slices.DeleteFunc(slices.Concat(named, related, others), func(f *trail) bool { return f.whereabouts >= t.whereabouts })
}

func (k *tracker) isListed(name string) bool {
	return slices.ContainsFunc(k.trails, func(t *trail) bool { return t.whereabouts == listed && t.Name == name })
}

// isStranger reports whether a new file is to be read only if a known text has gone to it.
func (t *trail) isStranger() bool { return !t.matches && t.Name == t.Origin }

// isSucceededBy reports whether f has taken the name from which t was rotated. However alike, it has another text.
func (t *trail) isSucceededBy(f *trail) bool { return f.takesNameOf(t) && t.isRotated() }

// takesNameOf reports whether the file is there under the name of another's origin.
func (t *trail) takesNameOf(other *trail) bool {
	return t.whereabouts == listed && t.Name == other.Origin
}

// continues reports whether the file has all that has been read of a displaced text, and all that still can be.
func (t *trail) continues(displaced *trail) (bool, error) {
	if t.Size < displaced.Bookmark.extent() || displaced.hasUnread() && t.Size < displaced.Size {
		return false, nil
	}
	if has, err := displaced.Bookmark.isIn(t); !has || !displaced.hasUnread() {
		return has, err
	}
	whole, err := bookmarkAt(displaced, displaced.Size)
	if err != nil {
		return false, err
	}
	return whole.isIn(t)
}

// A kinship is what a new file is to a known text.
type kinship int

const (
	unrelated   kinship = iota
	resembles           // so far one is the start of the other
	copyOf              // it has nothing to be read for, unless it grows
	spentCopy           // a copy that was made before the text's last lines, which have been read from the original
	resavedFrom         // it has the text's name and all of it, and the old file remains as a backup
)

// admit has a pending file read, unless it may yet turn out to repeat a known text.
func (k *tracker) admit(f *trail) error {
	doubted := false
	for _, t := range k.lookalikes(f) {
		kin, err := k.kinship(f, t)
		switch {
		case err != nil || kin == copyOf:
			return err
		case kin == spentCopy:
			err = f.skipToEnd()
			f.Pending = err != nil
			return err
		case kin == resavedFrom:
			return f.takeOver(t)
		case kin == resembles:
			if doubted = true; t.whereabouts != listed {
				t.since = k.now // it must not be forgotten meanwhile
			}
		}
	}
	if doubted && f.doubted.IsZero() {
		f.doubted = k.now
	}
	if doubted && !k.hasWaitedFor(f) {
		return nil
	}
	err := f.verify() // that all this was about the text that it has now
	f.Pending = err != nil
	return err
}

// hasWaitedFor reports whether a copy or a save would by now have been finished, if f were part of one.
func (k *tracker) hasWaitedFor(f *trail) bool {
	return k.deleted || !f.doubted.IsZero() && k.now.Sub(f.doubted) > patience+time.Duration(f.Size/slowestCopy)*time.Second
}

// holdsBack reports whether any file is waiting for that.
func (k *tracker) holdsBack() bool {
	return slices.ContainsFunc(k.trails, func(t *trail) bool { return t.Pending && !t.doubted.IsZero() })
}

// lookalikes returns the trails that start as f does, the latest first.
func (k *tracker) lookalikes(f *trail) (alike []*trail) {
	for _, t := range slices.Backward(k.trails) {
		related := t.Origin == f.Origin || t.Name == f.Name
		if !t.Pending && (related || len(alike) < mostLookalikes) && t.Bookmark.startsLike(f.Bookmark) && !t.isSucceededBy(f) {
			alike = append(alike, t)
		}
	}
	return alike
}

func (k *tracker) kinship(f, t *trail) (kinship, error) {
	if t.whereabouts == lost {
		return k.kinshipToLost(f, t), nil
	}
	defer k.release(t)
	info, err := t.stat()
	if err != nil {
		return unrelated, err
	}
	common, err := bookmarkAt(f, min(f.Size, info.Size()))
	if err != nil {
		return unrelated, err
	}
	same, err := common.isIn(t)
	if err = cmp.Or(err, t.verify()); err != nil { // last, as the original may be truncated at any moment
		return unrelated, err
	}
	switch longer := f.Size > info.Size(); {
	case !same || longer && f.isRotated() && t.whereabouts == listed:
		return unrelated, nil
	case f.takesNameOf(t) && t.whereabouts == listed && f.Size >= info.Size() && !common.mayBeHeader():
		return resavedFrom, nil
	case !longer && f.isRotated() && t.whereabouts == unlisted:
		if k.hasWaitedFor(f) {
			return spentCopy, nil
		}
	case !longer && (!f.matches || f.whereabouts == unlisted):
		return copyOf, nil
	}
	return resembles, nil
}

// kinshipToLost goes by the heads alone, for a file that does not have the text's bookmark.
func (k *tracker) kinshipToLost(f, t *trail) kinship {
	switch {
	case f.Size >= t.Bookmark.extent():
		return unrelated
	case f.Name == t.Name:
		return resembles // it may be half rewritten
	case f.Size < t.Bookmark.Offset && !f.Modified.After(t.Modified) && (f.isRotated() || k.isListed(t.Name)):
		return spentCopy
	}
	return unrelated
}

// takeOver has a pending trail go on where another is, and leaves that one only what its file may yet get.
func (t *trail) takeOver(backup *trail) error {
	reached := backup.Bookmark
	if err := backup.refresh(); err != nil {
		return err
	}
	if err := backup.skipToEnd(); err != nil {
		return err
	}
	t.Bookmark, t.examined, t.Pending = reached, reached.Offset, false
	return nil
}
