package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// fileWork is what a member's processors have to read.
type fileWork struct {
	options fileOptions
	member  core.Context
	// sharers counts the members that read the same files, and place is this one's among them.
	place, sharers int
	// parts returns one part for each file, in the order of their names, and the
	// same on all those members. It must not be called before Start.
	parts func() ([]*filePart, error)
	// totalBytes, which parts sets, is the size of all the files that the job listed at first.
	totalBytes int64
	announced  sync.Once

	restore sync.Once
	saved   []savedFiles // nil unless it resumes
}

func newFileWork(options fileOptions, member core.Context) *fileWork {
	w := &fileWork{options: options, member: member, sharers: 1}
	if !options.perMember {
		w.place, w.sharers = member.MemberIndex, member.MemberCount
	}
	w.parts = sync.OnceValues(func() ([]*filePart, error) {
		if w.saved != nil {
			parts, err := w.check(w.saved, "cannot resume")
			w.totalBytes = unreadBytes(parts)
			for _, saved := range w.saved {
				w.totalBytes = max(w.totalBytes, saved.TotalBytes)
			}
			return parts, err
		}
		parts, err := w.list()
		w.totalBytes = unreadBytes(parts)
		if err == nil && len(parts) == 0 && !options.AllowEmpty {
			err = fmt.Errorf("no file in %s matches %q; use AllowEmpty if that is no mistake", options.dir, options.glob)
		}
		return parts, err
	})
	return w
}

// list returns the files that any of the sharers lists, so one that arrives meanwhile is no sign of separate disks.
func (w *fileWork) list() (parts []*filePart, err error) {
	files, err := w.options.list()
	for _, file := range files {
		parts = append(parts, newFilePart(file, format.Whole))
	}
	if err != nil || w.sharers == 1 {
		return parts, w.blame(err)
	}
	listed := newUnreadWriter()
	for _, part := range parts {
		listed.add(part)
	}
	all, err := w.member.Gather(w.member, listed.saved)
	if err != nil {
		return nil, err
	}
	return w.check(all, "cannot read what the members have listed")
}

// check gathers the ranges by file, and checks that this member has the files as they were listed.
func (w *fileWork) check(all []savedFiles, failure string) (parts []*filePart, err error) {
	mismatch := func(format string, args ...any) error {
		return &core.MismatchError{Err: w.blame(fmt.Errorf(failure+", as "+format, args...))}
	}
	byName := map[string]*filePart{}
	for _, saved := range all {
		name := ""
		for i, f := range saved.Files {
			name = name[:f.Shared] + f.Suffix
			part := byName[name]
			if part == nil {
				file, err := w.options.find(name)
				if errors.Is(err, fs.ErrNotExist) {
					return nil, mismatch("a file that was not read to its end is gone: %w", err)
				} else if err != nil {
					return nil, err
				}
				part = newFilePart(file)
				byName[name], parts = part, append(parts, part)
			}
			if part.stamp != f.Stamp {
				return nil, mismatch("%s has changed in size or time of modification since it was listed", part.Path)
			}
			for _, r := range saved.Ranges[i] {
				part.unread = append(part.unread, format.Range{Lo: r.From, Hi: r.To, Reached: r.Reached})
			}
			if len(part.unread) == 0 {
				part.unread = []format.Range{format.Whole}
			}
		}
	}
	slices.SortFunc(parts, func(a, b *filePart) int { return cmp.Compare(a.Name, b.Name) })
	for _, part := range parts {
		slices.SortFunc(part.unread, func(a, b format.Range) int { return cmp.Compare(a.Lo, b.Lo) })
	}
	return parts, nil
}

// blame says on which member the files are not as they should be.
func (w *fileWork) blame(err error) error {
	if err == nil || w.member.MemberIDs == nil {
		return err
	}
	if err = fmt.Errorf("on member %s: %w", memberLabel(w.member), err); w.options.perMember {
		return err
	}
	return notShared(err)
}

// batchShare returns the parts that this member reads of bounded input.
func (w *fileWork) batchShare(orderFree bool, divider format.Divider) ([]*filePart, error) {
	parts, err := w.parts()
	processors := w.member.LocalParallelism
	if err == nil && orderFree && processors*w.sharers > 1 {
		parts, err = cutIntoRanges(parts, divider)
	}
	if err != nil {
		return nil, err
	}
	w.announce(parts)
	switch {
	case orderFree || processors > 1:
		return divide(parts, w.sharers)[w.place], nil
	case w.place > 0: // the first member reads all files, in the order of their names
		return nil, nil
	}
	return parts, nil
}

// announce tells the engine, for all the sharers, the size of the input and how much of it earlier executions have read.
// It must have all their parts, before any is read.
func (w *fileWork) announce(parts []*filePart) {
	w.announced.Do(func() {
		if w.place == 0 {
			w.member.Progress().Expect(w.totalBytes)
			w.member.Progress().Advance(w.totalBytes - unreadBytes(parts))
		}
	})
}

// streamShare returns the files that one of this member's processors reads side by side.
func (w *fileWork) streamShare(localIndex int) ([]*filePart, error) {
	parts, err := w.parts()
	w.announce(parts)
	return deal(parts, w.sharers*w.member.LocalParallelism)[localIndex*w.sharers+w.place], err
}

// divide cuts parts into n runs of about equal length in bytes. Neighbouring ranges stay together, and so are saved as one.
func divide(parts []*filePart, n int) [][]*filePart {
	total, before := unreadBytes(parts), int64(0)
	shares := make([][]*filePart, n)
	for _, part := range parts {
		i := (before + part.unreadBytes()/2) * int64(n) / (total + 1)
		shares[i], before = append(shares[i], part), before+part.unreadBytes()
	}
	return shares
}

// deal divides items into n shares, in turn.
func deal[T any](items []T, n int) [][]T {
	shares := make([][]T, n)
	for i, item := range items {
		shares[i%n] = append(shares[i%n], item)
	}
	return shares
}
