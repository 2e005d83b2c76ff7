package shard

import (
	"context"
	"maps"
	"slices"
)

// whole stands for the grid in the calls that concern no collection.
func (s *Service) whole() *Collection { return s.collection(Name{Space: wholeGrid}) }

// Names returns the names of the collections that are not empty, in no order.
func (s *Service) Names(ctx context.Context) ([]Name, error) {
	var found [Shards][]Name
	err := s.onShards(All, func(shard int) (err error) {
		found[shard], err = listNames.call(ctx, s.whole(), shard, struct{}{})
		return err
	})
	distinct := map[Name]bool{}
	for _, name := range slices.Concat(found[:]...) {
		distinct[name] = true
	}
	return slices.Collect(maps.Keys(distinct)), err
}

var listNames = reading("names", func(s *shard, _ *Collection, _ struct{}) []Name {
	names := slices.Collect(maps.Keys(s.lists))
	for name, m := range s.maps {
		if m.count > 0 {
			names = append(names, name)
		}
	}
	return names
})
