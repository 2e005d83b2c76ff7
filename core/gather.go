package core

import (
	"context"
	"fmt"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// Gather lets the members that run a vertex agree on something. It waits until each has
// made the call, however long that takes, and returns their values by MemberIndex.
//
// A member's nth call for a vertex meets the others' nth, so its supplier and processors must
// make one call at a time. V must be encodable as state is. Do not wait for it in Fill, which
// would hold snapshots up, but on a goroutine from [Context.Go], whose context is then ctx.
func (c Context) Gather[V any](ctx context.Context, value V) ([]V, error) {
	values := []V{value}
	if c.MemberCount == 1 {
		return values, nil
	}
	vector := codec.VectorOf(&values)
	if _, err := vector.Schema(); err != nil {
		return nil, state.Mismatch("what the members gather cannot be encoded: %w", err)
	}
	own, err := vector.Encode(nil, flow.Selection{Hi: 1})
	if err != nil {
		return nil, err
	}
	all, err := c.scope.Gather(ctx, own)
	if err != nil {
		return nil, err
	}
	if len(all) != c.MemberCount {
		return nil, fmt.Errorf("gathered %d values from %d members", len(all), c.MemberCount)
	}
	values = nil
	for i := 0; err == nil && i < len(all); i++ {
		_, err = codec.Decode(vector, all[i], 1)
	}
	return values, err
}
