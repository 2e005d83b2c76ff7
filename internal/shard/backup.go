package shard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/store"
)

// A Cut is the whole grid at one instant. The shards' owners keep it until Close, or until its member has left the cluster.
type Cut struct {
	service *Service
	id      string
}

// A shardCut is one shard's part of a [Cut].
type shardCut struct {
	member string // that asked for it
	// resume lets the shard apply commands again, and reports whether it has applied none since the cut.
	resume func() bool
	image  func() ([]byte, error)
}

// A shard resumes by itself, in case its caller has died. The time for that doubles with each try at a cut.
const firstStandstill, longestStandstill = time.Second, 32 * time.Second

var errCutLost = errors.New("a shard has resumed or moved to another member")

// Cut stops all shards from applying commands, notes their state, calls meanwhile, and has them go on.
// So no write takes effect from before meanwhile begins until after it has ended. It may be called more than once, and must not use the grid.
func (s *Service) Cut(ctx context.Context, meanwhile func() error) (*Cut, error) {
	for limit := firstStandstill; ; limit *= 2 {
		if _, err := s.Names(ctx); err != nil { // so that none stands still while another is loading
			return nil, err
		}
		cut := &Cut{s, rand.Text()}
		err := cut.take(ctx, limit, meanwhile)
		if err == nil {
			return cut, nil
		}
		if cut.Close(ctx); !errors.Is(err, errCutLost) {
			return nil, err
		}
		if limit >= longestStandstill {
			return nil, fmt.Errorf("the grid's shards could not be stopped together: %w", err)
		}
	}
}

func (c *Cut) take(ctx context.Context, limit time.Duration, meanwhile func() error) error {
	s, request := c.service, stopRequest{ID: c.id, Limit: limit}
	if s.host.Node != nil {
		request.Member = s.host.Node.Self().ID
	}
	for _, shard := range All { // in order, or two cuts could wait for each other
		if _, err := stopShard.call(ctx, s.whole(), shard, request); err != nil {
			return err
		}
	}
	if err := meanwhile(); err != nil {
		return err
	}
	return fanOut(All, true, func(shard int) error {
		stood, err := resumeShard.call(ctx, s.whole(), shard, c.id)
		if err == nil && !stood {
			err = errCutLost
		}
		return err
	})
}

// Close frees the cut, even if ctx is done.
func (c *Cut) Close(ctx context.Context) {
	_ = fanOut(All, true, func(shard int) error { // an owner that is out of reach for so long has lost the shard
		_, err := dropCut.call(context.WithoutCancel(ctx), c.service.whole(), shard, c.id)
		return err
	})
}

// WriteTo adds each shard's image to a backup, as a blob, and then the schemas, as records. It can be called once.
func (c *Cut) WriteTo(ctx context.Context, out *archive.Writer) error {
	for _, shard := range All {
		image, err := c.fetch(ctx, shard)
		if err == nil {
			err = out.Write(archive.Item{Kind: archive.Blob, Name: storeName(shard), Data: image})
		}
		if err != nil {
			return err
		}
	}
	from := c.service.host.Store
	keys, err := from.Keys(ctx, schemaPrefix) // last, as a listing can lag
	for i := 0; i < len(keys) && err == nil; i++ {
		var schema store.Record
		if schema, err = store.Read(ctx, from, keys[i]); err == nil {
			err = out.Write(archive.Item{Kind: archive.Record, Name: keys[i], Data: schema.Value})
		}
	}
	return err
}

func (c *Cut) fetch(ctx context.Context, shard int) (image []byte, err error) {
	for {
		p, err := readCut.call(ctx, c.service.whole(), shard, piece{ID: c.id, At: len(image)})
		if err != nil {
			return nil, err
		}
		if image = append(slices.Grow(image, p.Total-len(image)), p.Data...); len(image) == p.Total {
			_, err = dropCut.call(ctx, c.service.whole(), shard, c.id)
			return image, err
		}
	}
}

// A piece is some of an image's bytes, on their way between members for a cut or a restore.
type piece struct {
	ID        string
	At, Total int
	Data      []byte
}

func pieceOf(id string, image []byte, at int) piece {
	return piece{id, at, len(image), image[at:min(at+store.MaxValueSize, len(image))]}
}

type stopRequest struct {
	ID, Member string
	Limit      time.Duration
}

// stopShard keeps the shard's lock. A command may still be logged, but it is neither answered nor seen.
var stopShard = serving("stop", func(ctx context.Context, s *shard, _ *Collection, q stopRequest) (none struct{}, _ error) {
	s.mu.RLock()
	develop, unlock := s.freeze(), sync.OnceFunc(s.mu.RUnlock)
	overdue := time.AfterFunc(q.Limit, unlock)
	cut := &shardCut{
		member: q.Member,
		resume: sync.OnceValue(func() bool {
			defer unlock()
			return overdue.Stop()
		}),
		image: sync.OnceValues(func() ([]byte, error) { return encode(nil, develop()) }),
	}
	if _, repeated := s.cuts.LoadOrStore(q.ID, cut); repeated {
		cut.resume()
	}
	if ctx.Err() != nil { // the caller's Close may have overtaken this call
		s.dropCut(q.ID)
	}
	return none, ctx.Err()
})

var resumeShard = alwaysServing("resume", func(_ context.Context, s *shard, _ *Collection, id string) (stood bool, _ error) {
	cut, found := s.cuts.Load(id)
	return found && cut.(*shardCut).resume(), nil
})

var readCut = alwaysServing("read cut", func(_ context.Context, s *shard, _ *Collection, q piece) (piece, error) {
	cut, found := s.cuts.Load(q.ID)
	if !found {
		return piece{}, fmt.Errorf("shard %d has moved or been reloaded since the backup began; try again", s.index)
	}
	image, err := cut.(*shardCut).image()
	if err != nil {
		return piece{}, err
	}
	return pieceOf(q.ID, image, q.At), nil
})

var dropCut = alwaysServing("drop cut", func(_ context.Context, s *shard, _ *Collection, id string) (none struct{}, _ error) {
	s.dropCut(id)
	return none, nil
})

func (s *shard) dropCut(id string) {
	if cut, found := s.cuts.LoadAndDelete(id); found {
		cut.(*shardCut).resume()
	}
}

func (s *shard) dropCutsOfAbsent(view *cluster.View) {
	for id, cut := range s.cuts.Range {
		if _, present := view.Member(cut.(*shardCut).member); !present {
			s.dropCut(id.(string))
		}
	}
}
