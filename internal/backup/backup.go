// Package backup copies a running cluster's jobs and grid to an [archive], and back.
//
// The jobs' records are read while no write to the grid takes effect. So each names the snapshot that was its
// job's last while the grid was as it is in the backup, and recovery from it is recovery from a crash.
//
// # Format
//
// Later releases must read it. The items come in this order.
//
//	record "backup"               a [label], as JSON
//	record "jobs/…", blobs        each job's record, and the blobs of its snapshot, as they are stored
//	record "exports/…", blobs     the same for each exported snapshot
//	blob "grid/shards/…"          each shard's image, as in a checkpoint
//	record "grid/schemas/…"       each Compact schema
package backup

import (
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/store"
)

// A Cluster is one member's way to all that a backup holds.
type Cluster struct {
	Store store.Store
	Jobs  job.Service
	Grid  *shard.Service
}

// A label tells a backup from others.
type label struct {
	ID    string
	Taken time.Time
}

const labelName = "backup"

func (l label) String() string {
	return "the backup " + l.ID + " of " + l.Taken.Format(time.RFC3339)
}

// Write writes a backup.
func (c Cluster) Write(ctx context.Context, w io.Writer) error {
	jobs, err := job.BeginBackup(ctx, c.Jobs, c.Store)
	if err != nil {
		return err
	}
	defer jobs.Close(ctx)
	grid, err := c.Grid.Cut(ctx, func() error { return jobs.Capture(ctx) })
	if err != nil {
		return err
	}
	defer grid.Close(ctx)
	text, err := json.Marshal(label{job.NewID(), time.Now().UTC()})
	if err != nil {
		return err
	}
	out := archive.NewWriter(w, archive.Backup)
	if err := out.Write(archive.Item{Kind: archive.Record, Name: labelName, Data: text}); err != nil {
		return err
	}
	if err := jobs.WriteTo(ctx, out); err != nil {
		return err
	}
	if err := grid.WriteTo(ctx, out); err != nil {
		return err
	}
	return out.Finish()
}
