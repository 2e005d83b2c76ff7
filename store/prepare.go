package store

import "context"

// A LogPreparer is a store that needs more of its servers to create a log than to use one.
type LogPreparer interface {
	// PrepareLogs creates those of the logs that are missing. It claims none,
	// so any member may call it at any time.
	PrepareLogs(ctx context.Context, logs ...string) error
}

// PrepareLogs makes later claims on logs independent of a minority of the
// store's servers. Call it at the start, and again if it fails.
func PrepareLogs(ctx context.Context, s Store, logs ...string) error {
	if preparer, ok := s.(LogPreparer); ok {
		return preparer.PrepareLogs(ctx, logs...)
	}
	return nil
}
