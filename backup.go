package ramjet

import (
	"context"
	"errors"
	"io"

	"github.com/ramjet/ramjet/internal/archive"
)

// These are wrapped by the errors with which [Member.Restore] refuses, having changed nothing.
var (
	ErrBadBackup = archive.ErrInvalid
	ErrNotEmpty  = errors.New("a restore needs a cluster that holds nothing")
)

// Backup writes the jobs, the exported snapshots and the grid of the member's cluster, as of one instant.
func (m *Member) Backup(context.Context, io.Writer) error { return errors.ErrUnsupported }

// Restore fills an empty cluster from a backup, and has its jobs go on.
func (m *Member) Restore(context.Context, io.Reader) error { return errors.ErrUnsupported }
