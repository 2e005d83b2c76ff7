package source

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/shard"
)

func remoteJournalVertex[T any](spec gridSpec, open func(core.Context) (eventReader[T], error)) core.SourceVertex[T] {
	return core.SourceVertex[T]{
		Name: spec.stage(), Note: spec.note(false), Resumes: true, Distributed: true, Err: spec.mistakes(),
		Permissions: spec.permissions(),
		// Only a processor that reads all partitions can tell that a quiet one holds nobody back.
		PerCore: func(plan core.SourcePlan) bool { return plan.EventTime == nil },
		Supplier: func(plan core.SourcePlan) core.Supplier[core.SourceProcessor[T]] {
			return core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[T], error) {
				read, err := open(ctx)
				if err != nil {
					return nil, refused(err)
				}
				c, err := spec.target.Open(ctx, spec.name)
				if err != nil {
					return nil, err
				}
				return &remoteJournalReader[T]{ctx: ctx, spec: spec, collection: c, journal: c.NewJournal(), read: read, eventTime: plan.EventTime}, nil
			})
		},
	}
}

// A remoteJournalReader has a source partition for each of its remote ones, and one for their contents.
type remoteJournalReader[T any] struct {
	ctx        core.Context
	spec       gridSpec
	collection *hzclient.Collection
	journal    *hzclient.Journal
	read       eventReader[T]
	eventTime  *core.EventTimePolicy

	restored []remotePosition // of all processors
	lanes    []*remoteLane
	laneOf   map[int]*remoteLane

	opened       bool
	contents     <-chan scannedPartition
	contentsLeft int
	arrivals     chan hzclient.Events
	items        []T
	pieces       []lanePiece // of items

	skipped  uint64 // events, since that was last reported
	reported time.Time

	leveller
}

// A remotePosition is the saved state of one partition.
type remotePosition struct {
	Partition int
	Next      int64
	// Contents says that the entries as they were before Next have yet to be emitted.
	Contents bool
}

func (p *remotePosition) place() hzclient.Place {
	return hzclient.Place{Partition: p.Partition, Sequence: p.Next}
}

type remoteLane struct {
	remotePosition
	name string
	// loose is set until the first read from the oldest event, which a full journal may well have dropped by then.
	loose   bool
	backlog bool
	arrived atomic.Int32 // runs that are waiting to be taken
	laneClock
}

// A lanePiece is a lane's items up to an index.
type lanePiece struct {
	lane *remoteLane
	end  int
}

func (r *remoteJournalReader[T]) Save(w *core.StateWriter) error {
	w.Put("cluster", r.collection.Cluster())
	w.Put("positions", flow.Map(nil, r.lanes, func(l *remoteLane) remotePosition { return l.remotePosition }))
	return nil
}

func (r *remoteJournalReader[T]) Restore(saved *core.StateReader) error {
	all, err := saved.All[[]remotePosition]("positions")
	if err != nil {
		return err
	}
	r.restored = slices.Concat(all...)
	if err = sameCluster(saved, r.collection); r.spec.skipLost && errors.Is(err, hzclient.ErrNewCluster) {
		r.ctx.Logger.Warn("the remote cluster has been replaced, so its journal is read anew")
		if r.restored, err = nil, nil; r.spec.from == FromCurrent {
			r.spec.from = FromOldest
		}
	}
	return err
}

func (r *remoteJournalReader[T]) Start() error {
	if !r.spec.skipLost {
		if err := r.checkNotLost(r.ctx, r.restored, 0); err != nil {
			return refused(err)
		}
	}
	own := remoteShare(r.ctx, r.collection)
	ranges, err := r.journal.Ranges(r.ctx, own...)
	if err != nil {
		return refused(err)
	}
	r.laneOf = map[int]*remoteLane{}
	for i, p := range own {
		l := &remoteLane{remotePosition: remotePosition{p, ranges[i].Newest + 1, r.spec.from == FromContents}, name: "partition-" + strconv.Itoa(p)}
		if saved := slices.IndexFunc(r.restored, func(saved remotePosition) bool { return saved.Partition == p }); saved >= 0 {
			l.remotePosition = r.restored[saved]
		} else if r.spec.from == FromOldest {
			l.Next, l.loose = ranges[i].Oldest, true
		}
		l.backlog, l.stirred = l.Next <= ranges[i].Newest, time.Now()
		r.lanes, r.laneOf[p] = append(r.lanes, l), l
	}
	return nil
}

// follow starts what reads in the background: the contents, and a request for each lane that waits for events.
func (r *remoteJournalReader[T]) follow() {
	r.arrivals = make(chan hzclient.Events, len(r.lanes))
	for _, l := range r.lanes {
		at := l.place()
		r.ctx.Go(func(ctx context.Context) error {
			for {
				run, err := r.journal.Read(ctx, at)
				if l.arrived.Add(1); err != nil || !send(ctx, r.arrivals, run) {
					return unlessDone(ctx, err)
				}
				at.Sequence = run.End()
			}
		})
	}
	r.followContents()
}

func (r *remoteJournalReader[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if !r.opened {
		r.opened = true
		r.follow()
		out.Open(flow.Map(nil, r.lanes, func(l *remoteLane) string { return l.name })...)
	}
	if r.items, r.pieces = r.items[:0], r.pieces[:0]; r.contentsLeft > 0 {
		return false, r.fillContents(ctx, out)
	}
	// Under event time, an empty fill would tell the engine that every lane has caught up.
	for more := true; more; more = len(r.items) == 0 && r.eventTime != nil && slices.ContainsFunc(r.lanes, hasBacklog) {
		if err = r.level(ctx, out); err == nil && len(r.items) == 0 {
			err = r.takeArrivals(ctx)
		}
		if err != nil {
			return false, err
		}
	}
	r.reportSkipped(time.Second)
	r.stir(out)
	start := 0
	for _, piece := range r.pieces {
		out.AddBatch(piece.lane.name, core.Batch[T]{Items: r.items[start:piece.end]})
		start = piece.end
	}
	return false, nil
}

func hasBacklog(l *remoteLane) bool { return l.backlog }

func (r *remoteJournalReader[T]) takeArrivals(ctx context.Context) error {
	run, ok, err := receive(ctx, r.arrivals)
	for more := len(r.arrivals); ok; run, more = <-r.arrivals, more-1 {
		r.laneOf[run.Asked.Partition].arrived.Add(-1)
		if err = r.take(ctx, run); err != nil || more == 0 || len(r.items) >= itemsPerFill {
			break
		}
	}
	return err
}

// take makes items of the events of a run that its lane has not yet had.
func (r *remoteJournalReader[T]) take(ctx context.Context, run hzclient.Events) error {
	l, start := r.laneOf[run.Asked.Partition], len(r.items)
	if err := r.bridge(ctx, l, run); err != nil || run.End() < l.Next {
		return err
	}
	err := r.journal.Each(run, l.Next, r.add)
	l.Next, l.loose, l.backlog = run.End(), false, run.Full
	if len(r.items) > start {
		r.pieces = append(r.pieces, lanePiece{l, len(r.items)})
	}
	return err
}

func (r *remoteJournalReader[T]) add(e *shard.Event) error {
	r.items = append(r.items, *new(T))
	ok, err := r.read(e, &r.items[len(r.items)-1])
	if !ok {
		r.items = r.items[:len(r.items)-1]
	}
	return err
}

func (r *remoteJournalReader[T]) Close() error {
	r.reportSkipped(0)
	return nil
}
