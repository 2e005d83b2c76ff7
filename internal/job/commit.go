package job

import (
	"context"
	"time"
)

func (a *attempt) nextCut() string {
	a.cuts++
	a.cutAt = time.Now()
	return cutName(&a.file.record, a.Job.Epoch, a.cuts)
}

// snapshot makes a cut and commits it. It reports whether that was the final one.
func (a *attempt) snapshot(ctx context.Context, halts bool) (final bool, err error) {
	o := order{Step: cutStep, Halts: halts}
	if a.keepsState() {
		o.Blobs = a.nextCut()
	}
	cut, err := a.parts.order(o)
	if err == nil && a.keepsState() {
		err = a.keep(ctx, &cut)
	}
	if err == nil {
		err = a.settleCut(a.acknowledges || !cut.Incomplete)
		a.sweep(ctx)
	}
	return err == nil && !cut.Incomplete, err
}

// settleCut has the sinks of all members commit, and then the sources.
func (a *attempt) settleCut(acknowledge bool) error {
	_, err := a.parts.order(order{Step: commitSinksStep})
	if err == nil {
		_, err = a.parts.order(order{Step: commitSourcesStep, Acknowledge: acknowledge})
	}
	return err
}

// An unstoredError is the failure of a snapshot that has certainly not been committed. The
// execution can go on: what the sinks have prepared stays prepared, and is in the next one.
type unstoredError struct{ error }

func (e *unstoredError) Unwrap() error { return e.error }

// keep makes a cut that the members have stored the job's snapshot.
func (a *attempt) keep(ctx context.Context, cut *report) error {
	if cut.Unstored.err != nil {
		a.unstored++
		a.sweep(ctx)
		return &unstoredError{cut.Unstored.err}
	}
	cast := a.crew.describe()
	// If this fails, it may still have been applied. Only the next execution can find out.
	if err := a.update(ctx, func(rec *record) {
		rec.Snapshot, rec.Snapshots, rec.Counts = cut.Draft, rec.Snapshots+1, a.base.Plus(cut.Counts)
		rec.Shape, rec.Names = cast.Shape, cast.names
	}); err != nil {
		return err
	}
	a.unstored = 0
	a.show(func(info *Info) {
		info.Snapshots, info.SnapshotBytes, info.SnapshotPause = a.file.record.Snapshots, int64(cut.Bytes), cut.Pause
		info.SnapshotAt, info.SnapshotDuration = time.Now().UTC(), time.Since(a.cutAt)
	})
	return nil
}
