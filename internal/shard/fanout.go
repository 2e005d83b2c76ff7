package shard

import "golang.org/x/sync/errgroup"

// All lists every shard. It must not be changed.
var All = func() (all []int) {
	for shard := range Shards {
		all = append(all, shard)
	}
	return all
}()

// onShards is [fanOut] for calls that can wait for nothing but the store or another member, of which a volatile host has neither.
func (s *Service) onShards(shards []int, do func(shard int) error) error {
	return fanOut(shards, !s.host.Volatile, do)
}

// fanOut calls do for each of some shards, and returns the first error. Where a call can have to wait, they run at once.
func fanOut(shards []int, waits bool, do func(shard int) error) error {
	if len(shards) == 1 || !waits {
		for _, shard := range shards {
			if err := do(shard); err != nil {
				return err
			}
		}
		return nil
	}
	var group errgroup.Group
	for _, shard := range shards {
		group.Go(func() error { return do(shard) })
	}
	return group.Wait()
}
