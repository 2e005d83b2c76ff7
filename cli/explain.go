package cli

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/ramjet/ramjet"
)

type explainCommand struct {
	DOT bool `help:"Print the graph in Graphviz's language."`
	kong.Plugins
}

func (c *explainCommand) run(_ context.Context, s *session) error {
	if s.job == nil {
		return errNoJobs
	}
	p := ramjet.NewPipeline(s.Config.Options...)
	explain := p.Explain
	if c.DOT {
		explain = p.ExplainDOT
	}
	if err := s.job.Build(p); err != nil {
		return err
	}
	plan, err := explain()
	if err != nil {
		return err
	}
	return s.print(map[string]string{"job": s.job.name, "plan": plan}, plan)
}
