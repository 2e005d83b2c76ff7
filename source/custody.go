package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/core"
)

// A memberState is a processor's state, with the name of the member whose files it is about. It is stored in snapshots.
type memberState[S any] struct {
	Member string // empty if the members share the files
	State  S
	// Finished says that nothing of them is left to read.
	Finished bool
}

// A rollCall says whose files a member reads.
type rollCall struct {
	self      string // as in a memberState
	perMember bool
	// present has the names of the execution's members, if each has files of its own. It is nil outside a cluster.
	present []string
}

// callRoll runs on each member.
func (o fileOptions) callRoll(member core.Context) (rollCall, error) {
	switch {
	case member.MemberIDs == nil: // the name will matter if the job moves to a cluster
		return rollCall{self: member.MemberName, perMember: o.perMember}, nil
	case !o.perMember:
		return rollCall{}, nil
	case member.MemberName == "":
		return rollCall{}, &core.MismatchError{Err: errors.New("PerMember knows a member by its name, so each needs a Config.Name that stays with its disk")}
	}
	names, err := member.Gather(member, member.MemberName)
	if err == nil && slices.Index(names, member.MemberName) != member.MemberIndex {
		err = fmt.Errorf("two members are named %q, so PerMember cannot tell their files apart", member.MemberName)
	}
	return rollCall{member.MemberName, true, names}, err
}

// A custody saves and restores a processor's state under its member's name. The first processor also keeps the states
// of members that are absent, from snapshot to snapshot, so that they go on where they were when they return.
type custody[S any] struct {
	rollCall
	ctx       core.Context
	stateName string

	kept    []memberState[S]
	awaited []string // a partition for each absent member that has more to read
	done    bool     // with the member's own files
}

func (c *custody[S]) save(w *core.StateWriter, state S, finished bool) {
	w.Put(c.stateName, append([]memberState[S]{{c.self, state, finished}}, c.kept...))
}

// restore returns the states that are about the files that the member reads.
func (c *custody[S]) restore(r *core.StateReader) (own []S, err error) {
	lists, err := r.All[[]memberState[S]](c.stateName)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(lists...)
	several := slices.ContainsFunc(all, func(s memberState[S]) bool { return s.Member != all[0].Member })
	for _, s := range all {
		switch {
		case several && !c.perMember:
			return nil, &core.MismatchError{Err: errors.New("the snapshot has positions in each member's own files, which needs PerMember")}
		case s.Member == c.self || !several && c.present == nil:
			own = append(own, s.State)
		case s.Member == "":
			return nil, &core.MismatchError{Err: errors.New("the snapshot does not say whose files its positions are in, as it was taken without PerMember or on a member with no name")}
		case c.ctx.GlobalIndex == 0 && !slices.Contains(c.present, s.Member):
			c.keep(s)
		}
	}
	return own, nil
}

func (c *custody[S]) keep(absent memberState[S]) {
	c.kept = append(c.kept, absent)
	if partition := "files of member " + absent.Member; !absent.Finished && !slices.Contains(c.awaited, partition) {
		c.awaited = append(c.awaited, partition)
		c.ctx.Logger.Warn("a member with files of its own is absent; the source will not end before it is back", "absent", absent.Member)
	}
}

// fill reads the member's own files. An absent member is like a silent partition:
// it keeps the source from ending, and holds event time back until it is idle.
func (c *custody[S]) fill[T any](ctx context.Context, out *core.Outbox[T], own fillFunc[T]) (done bool, err error) {
	if !c.done {
		c.done, err = own(ctx, out)
	}
	for _, partition := range c.awaited {
		out.CaughtUp(partition)
	}
	return c.done && len(c.awaited) == 0, err
}

// memberLabel names the member in messages.
func memberLabel(ctx core.Context) string {
	return cmp.Or(ctx.MemberName, ctx.MemberIDs[ctx.MemberIndex])
}

// notShared adds to a sign that the members have different files what can be done about it.
func notShared(err error) error {
	return fmt.Errorf("%w; all members must see the same files, unless the source has PerMember", err)
}
