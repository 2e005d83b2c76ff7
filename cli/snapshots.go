package cli

import (
	"context"
	"fmt"

	"github.com/ramjet/ramjet/internal/api"
)

type snapshotCommand struct {
	Export snapshotExportCommand `cmd:"" help:"Keep a copy of a job's state, for --from-snapshot."`
	List   snapshotListCommand   `cmd:"" help:"List the exported snapshots."`
	Delete snapshotDeleteCommand `cmd:"" help:"Delete an exported snapshot."`
}

type snapshotExportCommand struct {
	jobArgument
	Name string `arg:"" help:"A new name for the snapshot."`
}

func (c *snapshotExportCommand) run(ctx context.Context, s *session) error {
	return c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Export, error) {
		return api.Export{Name: c.Name}, client.ExportSnapshot(ctx, c.Job, c.Name)
	}, func(api.Export) string { return fmt.Sprintf("Exported job %q as snapshot %q.", c.Job, c.Name) })
}

type snapshotListCommand struct{ clientFlags }

func (c *snapshotListCommand) run(ctx context.Context, s *session) error {
	return c.list(ctx, s, (*api.Client).Snapshots, "NAME", func(e api.Export) []string { return []string{e.Name} })
}

type snapshotDeleteCommand struct {
	Name string `arg:"" help:"The snapshot's name."`
	clientFlags
}

func (c *snapshotDeleteCommand) run(ctx context.Context, s *session) error {
	return c.ask(ctx, s, func(client *api.Client, ctx context.Context) (api.Export, error) {
		return api.Export{Name: c.Name}, client.DeleteSnapshot(ctx, c.Name)
	}, func(api.Export) string { return fmt.Sprintf("Deleted snapshot %q.", c.Name) })
}
