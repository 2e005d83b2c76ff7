package hzserver

import (
	"context"
	"slices"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

// A picture is the cluster as clients are shown it. It never changes.
type picture struct {
	self       hzproto.UUID
	members    hzproto.MembersView
	partitions hzproto.PartitionsView
	outdated   chan struct{} // closes when there is a later one
}

// draw shows the members that serve clients, and shares the shards of all others among them. Its version counts
// views and, within one, what is known of the cards. So it only rises, and members that know the same agree on it.
func draw(view *cluster.View, self string, cards map[string]card, uuid func(id string) hzproto.UUID) *picture {
	p := &picture{self: uuid(self), outdated: make(chan struct{})}
	version := int32(view.Version<<10) + int32(len(cards))
	var serving []string
	for i, m := range view.Members {
		c, known := cards[m.ID]
		if c.Withdrawn {
			version++
		}
		restarted := slices.ContainsFunc(view.Members[i+1:], func(later cluster.Member) bool { return cards[later.ID].Address == c.Address })
		if !known || restarted {
			continue
		}
		member := hzproto.Member{Address: c.Address, UUID: uuid(m.ID), Endpoints: []hzproto.Pair[hzproto.Endpoint, hzproto.Address]{{Value: c.Address}}}
		member.Version.Major, member.Version.Minor = majorVersion, minorVersion
		if p.members.Members = append(p.members.Members, member); !c.Withdrawn {
			serving = append(serving, m.ID)
			p.partitions.Owned = append(p.partitions.Owned, hzproto.Pair[hzproto.UUID, []int32]{Key: member.UUID})
		}
	}
	for partition := 0; partition < hzwire.Partitions && len(serving) > 0; partition++ {
		owner := slices.Index(serving, view.Owners[shard.Of(partition)])
		if owner < 0 {
			owner = shard.Of(partition) % len(serving)
		}
		owned := &p.partitions.Owned[owner].Value
		*owned = append(*owned, int32(partition))
	}
	p.members.Version, p.partitions.Version = version, version
	return p
}

// watchViews sends the views now and after each change. A connection has one such listener, the latest.
func watchViews(k *call, _ *none) (none, error) {
	ctx, cancel := context.WithCancel(k.ctx)
	if earlier := k.viewing.Swap(&cancel); earlier != nil {
		(*earlier)()
	}
	show := func() *picture {
		p := k.server.roster.picture()
		if len(p.members.Members) > 0 {
			_ = k.sendMessage(func(dst []byte) []byte {
				dst = hzproto.MembersChanged.Append(dst, k.correlation, hzproto.AnyPartition, &p.members)
				return hzproto.PartitionsChanged.Append(dst, k.correlation, hzproto.AnyPartition, &p.partitions)
			})
		}
		return p
	}
	shown := show()
	k.handlers.Go(func() {
		for {
			select {
			case <-shown.outdated:
				shown = show()
			case <-ctx.Done():
				return
			}
		}
	})
	return none{}, nil
}
