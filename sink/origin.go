package sink

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/ramjet/ramjet/core"
)

// An origin says where uncommitted files were written. It is kept in snapshots, and is zero outside a cluster.
//
// A member that does not find such a file must know whether it was committed and taken
// by a reader, or is on another member's disk. It knows by whether it sees the mark.
type origin struct {
	// Mark names an empty file that is among the uncommitted ones until the job has ended.
	Mark                 string
	MemberID, MemberName string
}

// markInfix follows the prefix of a stage's ids, where no id has it.
const markInfix = "mark-"

func memberID(ctx core.Context) string {
	if ctx.MemberIDs == nil {
		return ""
	}
	return ctx.MemberIDs[ctx.MemberIndex]
}

// originOn returns a function that gives the origin of what a member writes. Its first call marks the directory.
func (d directory) originOn(member core.Context) func() (origin, error) {
	return sync.OnceValues(func() (origin, error) {
		if member.MemberIDs == nil || !member.Snapshots {
			return origin{}, nil
		}
		mark, err := d.mark(newIDSeries(member).prefix + markInfix)
		return origin{mark, memberID(member), member.MemberName}, err
	})
}

// mark returns a mark that starts with prefix, which it makes if there is none.
func (d directory) mark(prefix string) (string, error) {
	entries, err := os.ReadDir(string(d.staging()))
	if unlessMissing(err) != nil {
		return "", err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			return entry.Name(), nil
		}
	}
	mark := prefix + strings.ToLower(rand.Text())
	file, err := d.stage(mark)
	if err != nil {
		return "", err
	}
	return mark, errors.Join(file.sync(), file.close(), d.syncWithStaging())
}

// removeMarks cleans up after a job that has ended.
func (d directory) removeMarks(member core.Context) error {
	defer d.removeStagingIfEmpty()
	prefix := newIDSeries(member).prefix + markInfix
	return d.discardIf(func(id string) bool { return strings.HasPrefix(id, prefix) })
}

// isAt reports whether the directory is the one that has the origin's mark.
func (d directory) isAt(o origin) (bool, error) {
	if o.Mark == "" {
		return false, nil
	}
	_, err := os.Lstat(d.staging().path(o.Mark))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// doWithout returns an error unless the job can go on although the directory of an origin is out of reach.
// What another job wrote before it exported the snapshot is that job's to commit, and its mark ends with it.
func (d directory) doWithout(o origin, ids *idSeries) error {
	if !ids.isOwn(o.Mark) {
		return nil
	}
	return fmt.Errorf("output that may be uncommitted is in the %s of member %s, and no member that runs this stage shares that directory; "+
		"bring the member back, or move what is in its %s to where this one sees it (if nothing is left to commit there, create the empty file %s)",
		d, cmp.Or(o.MemberName, o.MemberID), stagingName, d.staging().path(o.Mark))
}
