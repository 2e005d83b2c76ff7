package cluster

import "slices"

// Shards is the number of shards, whatever the number of members.
const Shards = 16

// A Member is one incarnation of a process in the cluster.
type Member struct {
	// ID is never used again, whether the process restarts or rejoins.
	ID string `json:"id"`
	// Name, Address and Build come from the member's [Config]. After a restart,
	// two members have the same ones until the dead one is expelled.
	Name    string `json:"name"`
	Address string `json:"address"`
	Build   string `json:"build"`
	// Leaving is set once the member has begun a graceful stop.
	Leaving bool `json:"leaving,omitempty"`
}

// A View says who is in the cluster and who owns each shard. It is immutable.
// All members see the same sequence of views, but each may lag and skip some.
type View struct {
	// Version rises with each view.
	Version uint64 `json:"version"`
	// Coordinator is the ID of the oldest member that is not leaving, or "".
	// A deposed one may not know it yet, so its writes must be fenced.
	Coordinator string `json:"coordinator"`
	// Epoch rises with each change of coordinator.
	Epoch uint64 `json:"epoch"`
	// Members has the oldest first.
	Members []Member `json:"members"`
	// Owners holds the ID of each shard's owner, or "". It says where to send a
	// request; only [Node.Tenure] says who may answer it.
	Owners [Shards]string `json:"owners"`
}

// Member returns the member with an ID, if it is in the view.
func (v *View) Member(id string) (Member, bool) {
	if i := v.rank(id); i >= 0 {
		return v.Members[i], true
	}
	return Member{}, false
}

// Owner returns the member that owns a shard, if it has an owner.
func (v *View) Owner(shard int) (Member, bool) {
	if !isShard(shard) {
		return Member{}, false
	}
	return v.Member(v.Owners[shard])
}

// rank is a member's index in Members, or -1.
func (v *View) rank(id string) int {
	return slices.IndexFunc(v.Members, func(m Member) bool { return m.ID == id })
}

func (v *View) has(id string) bool { return v.rank(id) >= 0 }

func isShard(shard int) bool { return 0 <= shard && shard < Shards }
