package ramjet

import (
	"context"
	"fmt"
	"io"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/internal/backup"
	"github.com/ramjet/ramjet/internal/shard"
)

// These are matched by the errors with which [Member.Restore] refuses, having changed nothing.
var (
	ErrBadBackup = archive.ErrInvalid
	ErrNotEmpty  = backup.ErrNotEmpty
)

// Backup writes the jobs with their last snapshots, the exported snapshots and the whole grid of the member's cluster,
// as a crash of all members at one instant would have left them. Writes to the grid wait while that instant is
// fixed, and not while w is written. After an error, what has been written is no backup, and Restore refuses it.
//
// If ctx has an [access.Caller], that needs the permission to manage the cluster. The stream is not encrypted.
func (m *Member) Backup(ctx context.Context, w io.Writer) error {
	err := access.Check(ctx, access.Cluster(access.Manage))
	if err == nil {
		err = m.backupParts().Write(ctx, w)
	}
	if err != nil {
		return fmt.Errorf("backup: %w", err)
	}
	return nil
}

// Restore fills the member's cluster from a backup, and has the jobs go on that were running. The cluster may have
// any size and store, but no live job, no exported snapshot, and nothing in its grid: see [ErrNotEmpty].
//
// It first checks the whole stream, which it copies to a temporary file unless r can seek: see [ErrBadBackup].
// While it writes, the grid is unavailable and no job can be submitted. If it fails then, or its member dies, they may
// stay so until it is run again with the same backup, on any member. It needs the same permission as Backup.
func (m *Member) Restore(ctx context.Context, r io.Reader) error {
	err := access.Check(ctx, access.Cluster(access.Manage))
	if err == nil {
		err = m.backupParts().Restore(ctx, r)
	}
	if err != nil {
		return fmt.Errorf("restore: %w", err)
	}
	return nil
}

func (m *Member) backupParts() backup.Cluster {
	return backup.Cluster{Store: m.store, Jobs: m.jobs, Grid: (*shard.Service)(m.grid)}
}
