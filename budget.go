package ramjet

import (
	"github.com/ramjet/ramjet/internal/memory"
	"github.com/ramjet/ramjet/internal/plan"
)

// ErrOverBudget is wrapped by the error of a job that has outgrown its [MemoryBudget].
var ErrOverBudget = memory.ErrOverBudget

// MemoryBudget bounds the estimated bytes of state in all the pipelines that are given this one Option.
// Past it the job that holds the most fails, and names its largest stage. A negative budget has no bound.
//
// With 0, or without this option, a pipeline shares the process's budget: 40% of the least of GOMEMLIMIT,
// the container's limit and the machine's memory. The grid and the rest of the program do not count towards it.
func MemoryBudget(bytes int64) Option {
	budget := memory.NewBudget(bytes)
	return Option{func(s *plan.Settings) { s.Budget = budget }}
}
