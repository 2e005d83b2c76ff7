package shard

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/internal/hzwire"
)

// ErrOccupied refuses a restore into a grid that is in use.
var ErrOccupied = errors.New("the grid is in use")

var errReserved = &unavailableError{errors.New("a restore has begun and not finished; if it was interrupted, run it again")}

// A Restore fills an empty grid from a backup. Its steps are logged, and harmless to repeat under the same ID,
// so one that was interrupted can start over. From Reserve until Reopen the shards serve nobody else.
type Restore struct {
	grid *Collection
	id   string
}

// NewRestore returns a restore that has done nothing yet.
func (s *Service) NewRestore(id string) Restore { return Restore{s.whole(), id} }

// Contents are what a backup has of the grid, without the images' bytes. The zero value is empty.
type Contents struct {
	schemas []*hzwire.Schema
	images  [Shards]bool
}

// IsGridItem reports whether an item of a backup is the grid's.
func IsGridItem(it archive.Item) bool { return strings.HasPrefix(it.Name, "grid/") }

func shardOfItem(it archive.Item) int {
	return slices.IndexFunc(All, func(shard int) bool { return it.Kind == archive.Blob && it.Name == storeName(shard) })
}

// Add checks an item.
func (c *Contents) Add(it archive.Item) error {
	if shard := shardOfItem(it); shard >= 0 {
		c.images[shard] = true
		_, err := decode[image](it.Data)
		return err
	}
	schema, err := hzwire.ParseSchema(it.Data)
	c.schemas = append(c.schemas, schema)
	return err
}

// Check says whether the grid is whole.
func (c *Contents) Check() error {
	if shard := slices.Index(c.images[:], false); shard >= 0 {
		return fmt.Errorf("shard %d of the grid is missing", shard)
	}
	return nil
}

// CheckVacant returns an error that wraps [ErrOccupied] and names a collection, unless the restore could reserve all shards now.
func (r Restore) CheckVacant(ctx context.Context) error {
	return fanOut(All, true, func(shard int) error {
		occupant, err := findOccupant.call(ctx, r.grid, shard, r.id)
		if occupant != "" {
			return fmt.Errorf("%w: %s", ErrOccupied, occupant)
		}
		return err
	})
}

// Reserve closes all shards and stores the schemas. After an error that wraps [ErrOccupied], the grid is as it was.
func (r Restore) Reserve(ctx context.Context, c *Contents) error {
	err := r.commitToAll(ctx, actReserve)
	if errors.Is(err, ErrOccupied) {
		if err := r.Reopen(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return r.grid.Publish(ctx, c.schemas)
}

// Install gives a shard its image, if the item is one.
func (r Restore) Install(ctx context.Context, it archive.Item) (err error) {
	shard := shardOfItem(it)
	for at := 0; shard >= 0 && at < len(it.Data) && err == nil; {
		at, err = takePiece.call(ctx, r.grid, shard, pieceOf(r.id, it.Data, at))
	}
	return err
}

// Reopen has the shards serve again.
func (r Restore) Reopen(ctx context.Context) error { return r.commitToAll(ctx, actReopen) }

func (r Restore) commitToAll(ctx context.Context, a action) error {
	return fanOut(All, true, func(shard int) error {
		result, err := commitRestore.call(ctx, r.grid, shard, command{Action: a, Subject: r.id})
		if result.Refusal == occupied {
			return fmt.Errorf("%w: it has been written to since the restore began", ErrOccupied)
		}
		return err
	})
}

var findOccupant = alwaysServing("occupant", func(_ context.Context, s *shard, _ *Collection, id string) (string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.occupant(id), nil
})

var commitRestore = alwaysServing("restore", func(ctx context.Context, s *shard, _ *Collection, cmd command) (outcome, error) {
	return s.commit(ctx, &cmd)
})

// An arrival is the part of an image that a shard's owner has been sent.
type arrival struct {
	mu    sync.Mutex
	id    string
	image []byte
}

// takePiece answers where the next piece is to begin, which with a new owner is at the start.
var takePiece = alwaysServing("install", func(ctx context.Context, s *shard, _ *Collection, p piece) (next int, _ error) {
	a := &s.arrival
	a.mu.Lock()
	defer a.mu.Unlock()
	s.mu.RLock()
	at := s.Restore
	s.mu.RUnlock()
	switch {
	case at.ID != p.ID:
		return 0, fmt.Errorf("shard %d is no longer reserved for this restore", s.index)
	case at.Installed:
		return p.Total, nil
	case a.id != p.ID:
		a.id, a.image = p.ID, make([]byte, 0, p.Total)
	}
	if p.At == len(a.image) {
		a.image = append(a.image, p.Data...)
	}
	if len(a.image) < p.Total {
		return len(a.image), nil
	}
	image := a.image
	a.id, a.image = "", nil
	_, err := s.commit(ctx, &command{Action: actInstall, Subject: p.ID, Ops: image})
	return p.Total, err
})

// A restoration is how far a restore has come in one shard.
type restoration struct {
	ID                  string
	Reserved, Installed bool
}

// occupant says what keeps a restore out of the shard, or "". A reader does, since its position would mean another event afterwards.
func (m *machine) occupant(restore string) string {
	if m.Restore.ID == restore {
		return ""
	}
	for name := range m.lists {
		return fmt.Sprintf("%v has items", name)
	}
	for name, state := range m.maps {
		switch j := &state.journal; {
		case state.count > 0:
			return fmt.Sprintf("%v has entries", name)
		case len(j.Readers) > 0:
			return fmt.Sprintf("%v is being watched, copied or read by a job", name)
		case j.Next > 0 && j.on():
			return fmt.Sprintf("the journal of %v has had events", name)
		}
	}
	return ""
}

func (m *machine) applyRestore(c *command) (result outcome) {
	switch at := &m.Restore; {
	case c.Action == actReserve && m.occupant(c.Subject) != "":
		result.Refusal = occupied
	case c.Action == actReserve && at.ID != c.Subject:
		*at = restoration{ID: c.Subject, Reserved: true}
	case at.ID != c.Subject:
	case c.Action == actInstall && !at.Installed:
		if from, err := decode[image](c.Ops); err == nil { // as it was when the backup was checked
			m.install(from)
		}
	case c.Action == actReopen && at.Installed:
		at.Reserved = false
	case c.Action == actReopen:
		*at = restoration{}
	}
	m.closed.Store(m.Restore.Reserved)
	return result
}

// install keeps the indexes that the empty maps were given, and what tells a repeated call.
func (m *machine) install(from image) {
	own, empty := m.ledger, m.maps
	from.Ledger.Now, from.Ledger.Restore = max(from.Ledger.Now, own.Now), restoration{own.Restore.ID, true, true}
	m.maps = map[Name]*mapState{}
	m.thaw(from)
	maps.Copy(own.Serials, m.Serials)
	m.Serials = own.Serials
	for name, state := range empty {
		for _, attribute := range state.attributes {
			m.mapNamed(name).addIndex(attribute)
		}
	}
}
