package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/format"
)

const (
	// caughtUpEvery is how often a busy watcher says which partitions have nothing to read.
	caughtUpEvery = 20 * time.Millisecond
)

func (f FileSource[T]) watcherSupplier(plan core.SourcePlan) core.Supplier[core.SourceProcessor[T]] {
	return func(member core.Context) (func(core.Context) (core.SourceProcessor[T], error), error) {
		roll, err := f.options.callRoll(member)
		dir, shared := newWatchedDir(f.options.dir, f.options.glob), !f.options.perMember && member.MemberCount > 1
		return func(ctx core.Context) (core.SourceProcessor[T], error) {
			if shared && ctx.MemberIndex > 0 {
				return &auditor[T]{ctx: ctx, dir: dir}, nil
			}
			return &watcher[T]{
				ctx: ctx, plan: plan, options: f.options, input: f.input.(format.Text[T]), shared: shared,
				custody: custody[savedWatcher]{rollCall: roll, ctx: ctx, stateName: watcherStateName},
				tracker: tracker{dir: dir, logger: ctx.Logger},
				timer:   newScanTimer(ctx),
				feeds:   map[string]*feed{},
				buf:     make([]byte, tailBytes+readBytes),
			}, nil
		}, err
	}
}

// A watcher is the processor of [FileWatcher].
type watcher[T any] struct {
	silence flow.Silence
	ctx     core.Context
	plan    core.SourcePlan
	options fileOptions
	input   format.Text[T]
	tracker tracker
	timer   *scanTimer
	buf     []byte
	batch   format.Batch[T]

	custody custody[savedWatcher]
	shared  bool   // with other members
	audit   *audit // nil until a shared directory is read

	feeds      map[string]*feed // by origin
	schedule   schedule[*feed]  // the feeds that have something to read
	reportedAt time.Time

	restored, ended bool
	scanned         bool // false while reading must wait for a scan
}

// A feed is a partition: a file, and those that were rotated from it.
type feed struct {
	origin, partition string
	trails            []*trail // those that had something to read at the last scan, oldest first
	current           bool     // a file has the name of the origin
	scheduled         bool
}

// unread returns the trail to read next, or nil.
func (f *feed) unread() *trail {
	if i := slices.IndexFunc(f.trails, (*trail).hasUnread); i >= 0 {
		return f.trails[i]
	}
	return nil
}

// savedWatcher is what a watcher stores in a snapshot.
type savedWatcher struct {
	Files []savedTrail
	Ended bool
}

const watcherStateName = "watched files"

func (w *watcher[T]) Save(state *core.StateWriter) error {
	w.custody.save(state, savedWatcher{w.tracker.save(), w.ended}, w.ended)
	return nil
}

func (w *watcher[T]) Restore(state *core.StateReader) error {
	all, err := w.custody.restore(state)
	for _, saved := range all {
		w.tracker.restore(saved.Files)
		w.restored, w.ended = true, saved.Ended
	}
	return err
}

// Start fixes where reading begins, so that the first snapshot has it.
func (w *watcher[T]) Start() error {
	if w.ended {
		return nil
	}
	switch info, err := os.Stat(w.tracker.dir.root); {
	case err != nil && w.shared:
		return notShared(fmt.Errorf("on member %s: %w", memberLabel(w.ctx), err))
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is no directory; to watch one file, watch its directory and name the file with Glob", w.tracker.dir.root)
	case w.restored:
		return nil
	}
	return w.tracker.start(w.options.from)
}

func (w *watcher[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if w.shared && w.audit == nil {
		w.audit = startAudit(w.ctx, w.tracker.dir)
	}
	done, err = w.custody.fill(ctx, out, w.fill)
	return done && (w.audit == nil || w.audit.end()), err
}

func (w *watcher[T]) fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if w.canRead() {
		w.silence.Break()
	} else if err := w.timer.wait(ctx, w.silence.UntilTick()); err != nil {
		return false, err
	}
	if w.timer.due() {
		if err := w.scan(out); err != nil {
			return false, err
		}
	}
	for w.canRead() && ctx.Err() == nil {
		if added, err := w.read(out); err != nil {
			return false, err
		} else if added {
			w.reportCaughtUp(out)
			break
		}
	}
	if w.ended = w.tracker.deleted && w.schedule.len() == 0; w.ended {
		w.tracker.end()
	}
	return w.ended, ctx.Err()
}

func (w *watcher[T]) Close() error {
	w.tracker.close()
	return nil
}

func (w *watcher[T]) canRead() bool { return w.scanned && w.schedule.len() > 0 }

func (w *watcher[T]) scan(out *core.Outbox[T]) error {
	began := time.Now()
	dirs, err := w.tracker.scan()
	if err != nil {
		return err
	}
	w.timer.watch(dirs)
	if w.tracker.unsettled {
		w.timer.prompt()
	}
	w.regroup(out)
	w.timer.scanned(began, w.tracker.holdsBack())
	w.scanned = true
	return nil
}

// regroup sorts the trails into feeds, and opens and closes their partitions.
func (w *watcher[T]) regroup(out *core.Outbox[T]) {
	for _, f := range w.feeds {
		f.trails, f.current = f.trails[:0], false
	}
	for _, t := range w.tracker.trails {
		if t.isCurrent() {
			w.feed(t.Origin, out).current = true
		}
		if t.hasUnread() {
			f := w.feed(t.Origin, out)
			if f.trails = append(f.trails, t); !f.scheduled {
				f.scheduled = true
				w.schedule.add(f.partition, f)
			}
		}
	}
	out.Open()
	for _, f := range w.feeds {
		slices.SortStableFunc(f.trails, oldestFirst)
		w.closeIfOver(f, out)
	}
}

// feed returns the feed of an origin, which it opens if need be.
func (w *watcher[T]) feed(origin string, out *core.Outbox[T]) *feed {
	if w.feeds[origin] == nil {
		w.feeds[origin] = &feed{origin: origin, partition: w.tracker.dir.path(origin)}
		out.Open(w.feeds[origin].partition)
	}
	return w.feeds[origin]
}

func (w *watcher[T]) closeIfOver(f *feed, out *core.Outbox[T]) {
	if !f.current && !f.scheduled {
		out.Close(f.partition)
		delete(w.feeds, f.origin)
	}
}

// read gives the next feed a turn. Once it has added lines, Fill must return.
func (w *watcher[T]) read(out *core.Outbox[T]) (added bool, err error) {
	f := w.schedule.next(out.Progress)
	if t := f.unread(); t != nil {
		switch err = w.readTrail(t); {
		case errors.Is(err, errFileChanged):
			t.trusted, w.scanned, err = false, false, nil
			w.timer.prompt()
		case err == nil:
			added, err = handOver(out, f.partition, &w.batch, w.plan)
		}
		if !t.hasUnread() {
			w.tracker.release(t)
		}
	}
	f.scheduled = f.unread() != nil
	w.schedule.finish(f.scheduled)
	w.closeIfOver(f, out)
	return added, err
}

// readTrail fills the batch, and warns of a file that gives no records for a reason.
func (w *watcher[T]) readTrail(t *trail) error {
	offset := t.Bookmark.Offset
	if format.IsCompressed(t.Name) {
		if w.batch.Reset(); offset == 0 {
			w.ctx.Logger.Warn("a watched file is compressed, and so is not read", "file", t.path)
		}
		return t.skipToEnd()
	}
	if err := t.read(w.input, w.options.Options, w.buf, &w.batch); err != nil {
		return err
	}
	if cause := t.growing.Missing(); cause != nil && t.Bookmark.Offset > offset {
		w.ctx.Logger.Warn("a watched file has no header so far", "file", t.path, "cause", cause)
	}
	return nil
}

// reportCaughtUp lets silent partitions go idle beside a busy one. A fill that adds nothing says that of all.
func (w *watcher[T]) reportCaughtUp(out *core.Outbox[T]) {
	if w.plan.EventTime == nil || time.Since(w.reportedAt) < caughtUpEvery {
		return
	}
	w.reportedAt = time.Now()
	for _, f := range w.feeds {
		if !f.scheduled {
			out.CaughtUp(f.partition)
		}
	}
}
