package core

import (
	"fmt"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/state"
)

// MetaSupplier returns a supplier whose work is planned in one place. split runs once per
// execution, on the first member, and returns one share for each of the MemberCount members; supply
// then runs on each member with that member's share. In a submitted job, S must be encodable as state is.
func MetaSupplier[S, P any](split func(job Context) ([]S, error), supply func(member Context, share S) (func(Context) (P, error), error)) Supplier[P] {
	return func(member Context) (func(Context) (P, error), error) {
		var shares []S
		if member.scope.Place().Submitted {
			if _, err := codec.VectorOf(&shares).Schema(); err != nil {
				return nil, state.Mismatch("the meta-supplier's shares cannot be encoded, as a submitted job's must: %w", err)
			}
		}
		if member.MemberIndex == 0 {
			var err error
			if shares, err = split(member); err != nil {
				return nil, err
			}
			if len(shares) != member.MemberCount {
				return nil, fmt.Errorf("the meta-supplier made %d shares for %d members", len(shares), member.MemberCount)
			}
		}
		byMember, err := member.Gather(member, shares)
		if err != nil {
			return nil, err
		}
		return supply(member, byMember[0][member.MemberIndex])
	}
}
