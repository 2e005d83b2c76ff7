package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ramjet/ramjet/internal/wake"
)

// askWitness returns nil if a transaction was committed, and a [*LossError] if it was not or nothing tells.
func (c *cluster) askWitness(ctx context.Context, p prepared) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		committed, err := c.peek(ctx, p.Witness, p.WitnessOffset, true)
		switch {
		case errors.Is(err, kerr.OffsetOutOfRange):
			return p.loss(true)
		case err != nil:
			return err
		case p.witnessIn(committed):
			return nil
		case committed.LastStableOffset > p.WitnessOffset:
			all, err := c.peek(ctx, p.Witness, p.WitnessOffset, false)
			if err != nil {
				return err
			}
			return p.loss(!p.witnessIn(all)) // if it is gone, compaction may have taken it
		case !wake.After(ctx, retryAfter):
			return fmt.Errorf("an open transaction hides offset %d of %v", p.WitnessOffset, p.Witness)
		}
	}
}

func (p prepared) witnessIn(fetched peeked) bool {
	return len(fetched.Records) > 0 && fetched.Records[0].Offset == p.WitnessOffset && fetched.Records[0].ProducerID == p.ProducerID
}
