package shard

import (
	"context"
	"slices"
)

// MapSizes returns the number of entries in each map that has any, with one call per shard.
func (s *Service) MapSizes(ctx context.Context) (map[string]int, error) {
	var found [Shards][]mapSize
	err := s.onShards(All, func(shard int) (err error) {
		found[shard], err = listSizes.call(ctx, s.whole(), shard, struct{}{})
		return err
	})
	sizes := map[string]int{}
	for _, size := range slices.Concat(found[:]...) {
		sizes[size.Name] += size.Entries
	}
	return sizes, err
}

type mapSize struct {
	Name    string
	Entries int
}

var listSizes = serving("sizes", func(ctx context.Context, s *shard, c *Collection, none struct{}) (sizes []mapSize, err error) {
	names, err := listNames.serve(ctx, s, c, none)
	for _, name := range names {
		var entries int
		if name.Space == Maps && err == nil {
			entries, err = countEntries.serve(ctx, s, c.service.collection(name), none)
		}
		if entries > 0 {
			sizes = append(sizes, mapSize{name.Text, entries})
		}
	}
	return sizes, err
})
