package ramjet

import (
	"fmt"
	"maps"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/internal/shard"
)

// Grid returns the maps, caches and lists of the member's cluster.
func (m *Member) Grid() *grid.Grid { return m.grid }

// openGrid gives the member and its pipelines their grid.
func (m *Member) openGrid(cfg grid.Config, host shard.Host) (closeGrid func(), err error) {
	if err := cfg.Validate(); err != nil {
		return nil, fmt.Errorf("Config.Grid: %w", err)
	}
	cfg = grid.Config{Maps: maps.Clone(cfg.Maps), Caches: maps.Clone(cfg.Caches)}
	service := shard.New(host, func(name shard.Name) shard.Config {
		switch name.Space {
		case shard.Maps:
			return shard.Config(cfg.Map(name.Text))
		case shard.Caches:
			return shard.Config(cfg.Cache(name.Text))
		default:
			return shard.Config{}
		}
	})
	m.grid = (*grid.Grid)(service)
	m.options = append(m.options, Option{func(s *plan.Settings) { s.Grid = m.grid }})
	return service.Close, nil
}

// MapUsingMap emits fn of each item and the value that a map of the grid has for its key.
// It looks a whole batch up at a time, with one call per shard, and keeps the items' order.
func (s Stage[T]) MapUsingMap[K comparable, V, R any](name string, key func(T) K, fn func(item T, value V, found bool) R) Stage[R] {
	return s.pipeline.add[R](&plan.Node{
		Stage: s.pipeline.newStage("map-using-map", key != nil && fn != nil), Layout: plan.Spread, Inputs: []plan.Input{s.flow.To(0)},
		Build: needing(running(operator.LookUp(name, key, fn)), access.Map(name, access.Read)),
	})
}
