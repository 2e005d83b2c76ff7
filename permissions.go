package ramjet

import (
	"context"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/plan"
)

// Guard returns what authenticates the callers of the member's servers, by Config.Principals.
func (m *Member) Guard() *access.Guard { return m.guard }

// checkSubmitter comes before any of the definition's code runs. A job's name is the submitter's
// choice, so the right to a name must not give that to every definition.
func checkSubmitter(ctx context.Context, spec job.Spec, fromSnapshot string) error {
	needed := []access.Permission{access.Job(spec.Name, access.Submit), access.Job(spec.Definition, access.Submit)}
	if fromSnapshot != "" {
		needed = append(needed, access.Snapshot(fromSnapshot, access.Read))
	}
	return access.Check(ctx, needed...)
}

// checkStages checks that the submitter has what the job's stages need.
func checkStages(ctx context.Context, layout *exec.Layout) error {
	for _, v := range layout.Vertices() {
		if err := access.Check(ctx, v.Permissions...); err != nil {
			return v.Blame(err)
		}
	}
	return nil
}

// needing has the vertex that build adds ask for permissions.
func needing(build func(*core.DAG, plan.Facts) core.Vertex, permissions ...access.Permission) func(*core.DAG, plan.Facts) core.Vertex {
	return func(dag *core.DAG, facts plan.Facts) core.Vertex { return build(dag, facts).Needs(permissions...) }
}
