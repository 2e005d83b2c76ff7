package source

import (
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/shard"
)

// byOwner returns a supplier that gives each processor its share of the units, partitions or shards, that its member holds.
// Those of a member that is not in the execution are spread over all.
func byOwner[P any](units int, create func(ctx core.Context, units []int) (P, error)) core.Supplier[P] {
	return core.MetaSupplier(func(job core.Context) ([][]int, error) {
		shares := make([][]int, job.MemberCount)
		var members [shard.Shards]int
		for s := range members {
			members[s] = memberOf(job, s)
		}
		for unit := range units {
			member := members[shard.Of(unit)]
			shares[member] = append(shares[member], unit)
		}
		return shares, nil
	}, func(_ core.Context, share []int) (func(core.Context) (P, error), error) {
		return func(ctx core.Context) (P, error) {
			var own []int
			for i := ctx.LocalIndex; i < len(share); i += ctx.LocalParallelism {
				own = append(own, share[i])
			}
			return create(ctx, own)
		}, nil
	})
}

// memberOf returns the index of the member that is to read a shard.
func memberOf(job core.Context, s int) int {
	if job.MemberCount > 1 {
		if owner := slices.Index(job.MemberIDs, (*shard.Service)(job.Grid).Owner(s)); owner >= 0 {
			return owner
		}
	}
	return s % job.MemberCount
}
