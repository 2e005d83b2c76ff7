package cluster

import "slices"

// A proposal is what one member knows that the view may not show yet.
type proposal struct {
	self     Member
	join     bool            // its lease is fresh, so it may add itself
	gone     map[string]bool // members that will never serve again
	released [Shards]uint64  // the last tenure of each shard that it has given up
}

// apply returns the view that should follow the current one, or nil if this
// member has nothing to change. It releases the shards that it gives away, and
// never moves one that another member may still serve.
func (p *proposal) apply(current *viewRecord) *viewRecord {
	next := *current
	next.Version++
	next.Members = p.members(current.Members)
	next.elect()

	for shard, owner := range next.Owners {
		if !next.has(owner) || owner == p.self.ID && !p.holds(current, shard) {
			next.Owners[shard] = ""
		}
	}
	for shard, target := range balance(next.Members, next.Owners) {
		owner := next.Owners[shard]
		if owner == target || owner != "" && owner != p.self.ID {
			continue
		}
		if owner == p.self.ID {
			p.released[shard] = current.Tenures[shard]
		}
		next.Owners[shard], next.Tenures[shard] = target, next.Version
	}

	if slices.Equal(next.Members, current.Members) && next.Tenures == current.Tenures {
		return nil
	}
	return &next
}

// holds reports whether the view grants this member a shard that it has not released.
func (p *proposal) holds(view *viewRecord, shard int) bool {
	return view.Owners[shard] == p.self.ID && view.Tenures[shard] > p.released[shard]
}

// members drops those who are gone, and takes this member one step in or out.
func (p *proposal) members(current []Member) []Member {
	members := make([]Member, 0, len(current)+1)
	listed := false
	for _, member := range current {
		if member.ID == p.self.ID {
			listed = true
			if !member.Leaving {
				members = append(members, p.self)
			}
		} else if !p.gone[member.ID] {
			members = append(members, member)
		}
	}
	if !listed && p.join && !p.self.Leaving {
		members = append(members, p.self)
	}
	return members
}

// elect makes the oldest member that is not leaving the coordinator.
func (v *viewRecord) elect() {
	coordinator := ""
	if i := slices.IndexFunc(v.Members, func(m Member) bool { return !m.Leaving }); i >= 0 {
		coordinator = v.Members[i].ID
	}
	if coordinator != v.Coordinator {
		v.Coordinator = coordinator
		v.Epoch++
	}
}

// balance spreads the shards evenly over the members that are not leaving, with
// the fewest moves. Owners can make those moves one by one, in any order.
func balance(members []Member, owners [Shards]string) [Shards]string {
	type share struct {
		id         string
		held, room int
	}
	shares := make([]share, 0, len(members))
	for _, member := range members {
		if !member.Leaving {
			shares = append(shares, share{id: member.ID})
		}
	}
	if len(shares) == 0 {
		return [Shards]string{}
	}
	var holders [Shards]*share
	for shard, owner := range owners {
		if i := slices.IndexFunc(shares, func(s share) bool { return s.id == owner }); i >= 0 {
			holders[shard] = &shares[i]
			shares[i].held++
		}
	}

	// The remainder goes first to those for whom it saves a move.
	each, remainder := Shards/len(shares), Shards%len(shares)
	for _, saves := range []bool{true, false} {
		for i := range shares {
			if s := &shares[i]; s.held > each == saves {
				s.room = each + min(remainder, 1)
				remainder = max(remainder-1, 0)
			}
		}
	}

	var targets [Shards]string
	for shard, holder := range holders {
		if holder != nil && holder.room > 0 {
			targets[shard] = holder.id
			holder.room--
		}
	}
	for shard, target := range targets {
		if target == "" {
			taker := &shares[slices.IndexFunc(shares, func(s share) bool { return s.room > 0 })]
			targets[shard] = taker.id
			taker.room--
		}
	}
	return targets
}
