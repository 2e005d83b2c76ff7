package shard

import (
	"context"
	"errors"
	"math"
)

// OpenSink lets a sink take steps in the collection's shards, until CloseSink.
func (c *Collection) OpenSink(ctx context.Context, sink string) error {
	return c.submitToAll(ctx, command{Action: actOpenSink, Subject: sink})
}

// CloseSink says that all the sink's steps have been taken. Any that is sent again, as from an exported snapshot, counts as done.
func (c *Collection) CloseSink(ctx context.Context, sink string) error {
	return c.submitToAll(ctx, command{Action: actCloseSink, Subject: sink})
}

// take sends a command as the step that follows some operations of a transaction. It returns how many of them the
// shard has now done: fewer than were sent if a condition has failed, and perhaps more if it had had them before.
func (c *Collection) take(ctx context.Context, shard int, cmd command, step Step, done int) (int, error) {
	step.Done, cmd.Step = done, &step
	result, err := c.submit(ctx, shard, cmd)
	if errors.Is(err, errSuperseded) {
		return math.MaxInt, nil
	}
	return int(result.Number), err
}

// AppendStep appends the items that follow some of a transaction's, and returns how many are now done.
func (c *Collection) AppendStep(ctx context.Context, step Step, done int, items Items) (int, error) {
	return c.take(ctx, c.Home(), appending(items), step, done)
}

// ApplySteps has each shard make the changes that follow those that are done, at one instant and in order, up
// to the first whose condition fails. It brings done up to date. With a nil step, no repeat is recognised.
func (c *Collection) ApplySteps(ctx context.Context, step *Step, changes *[Shards][]Change, done *[Shards]int) error {
	var shards []int
	for shard := range changes {
		if len(changes[shard]) > 0 {
			shards = append(shards, shard)
		}
	}
	return c.spread(shards, func(shard int) (err error) {
		cmd := c.writing(changes[shard])
		if step != nil {
			done[shard], err = c.take(ctx, shard, cmd, *step, done[shard])
			return err
		}
		result, err := c.submit(ctx, shard, cmd)
		done[shard] += int(result.Number)
		return err
	})
}
