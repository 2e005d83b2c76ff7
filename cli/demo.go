package cli

import (
	"context"
	"slices"
	"time"
)

type demoCommand struct {
	Member memberFlags `embed:"" group:"member"`
}

func (c *demoCommand) run(ctx context.Context, s *session) error {
	s.job = &chosenJob{name: s.Demo.Name(), Invocation: s.Demo.Invoke()}
	if !slices.Contains(s.Config.Jobs, s.Demo) {
		s.Config.Jobs = append(slices.Clip(s.Config.Jobs), s.Demo)
	}
	return (&runCommand{Job: jobFlags{SnapshotInterval: 2 * time.Second}, Member: c.Member, console: defaultConsole}).run(ctx, s)
}
