package core

import (
	"fmt"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// MetaSupplier returns a supplier whose work is planned in one place. split runs once per
// execution, on the first member, and returns one share for each of the MemberCount members; supply
// then runs on each member with that member's share. In a submitted job, S must be encodable as state is.
func MetaSupplier[S, P any](split func(job Context) ([]S, error), supply func(member Context, share S) (func(Context) (P, error), error)) Supplier[P] {
	return func(member Context) (func(Context) (P, error), error) {
		share, err := shareOf(member, func() ([]S, error) {
			shares, err := split(member)
			if err == nil && len(shares) != member.MemberCount {
				err = fmt.Errorf("the meta-supplier made %d shares for %d members", len(shares), member.MemberCount)
			}
			return shares, err
		})
		if err != nil {
			return nil, err
		}
		return supply(member, share)
	}
}

// shareOf returns the member's element of what split returns on the first member.
func shareOf[S any](member Context, split func() ([]S, error)) (share S, err error) {
	var shares []S
	vector := codec.VectorOf(&shares)
	schema, err := vector.Schema()
	if err != nil && member.scope.Place().Submitted {
		return share, state.Mismatch("the meta-supplier's shares cannot be encoded, as a submitted job's must: %w", err)
	}
	if member.MemberCount == 1 {
		if shares, err = split(); err != nil {
			return share, err
		}
		return shares[0], nil
	}
	data, err := member.scope.Share(func() (encoded [][]byte, err error) {
		shares, err = split()
		encoded = make([][]byte, len(shares))
		for i := 0; err == nil && i < len(shares); i++ {
			encoded[i], err = vector.Encode(nil, flow.Selection{Lo: i, Hi: i + 1})
		}
		return encoded, err
	})
	if err != nil {
		return share, err
	}
	shares = nil
	decode, err := vector.Decoder(schema)
	if err == nil {
		_, err = decode(data, 1)
	}
	if err != nil {
		return share, err
	}
	return shares[0], nil
}
