package ramjet

import (
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/internal/shard"
)

// Grid returns the member's maps, caches and lists.
func (m *Member) Grid() *grid.Grid { return m.grid }

// openGrid gives the member and its pipelines their grid.
func (m *Member) openGrid(grid.Config, shard.Host) (closeGrid func(), err error) {
	m.grid = &grid.Grid{}
	m.options = append(m.options, Option{func(s *plan.Settings) { s.Grid = m.grid }})
	return func() {}, nil
}
