package shard

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
	"weak"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// A Space is a kind of collection. Each has names of its own.
type Space string

// The spaces.
const (
	Maps           Space = "map"
	Caches         Space = "cache"
	ReplicatedMaps Space = "replicated map"
	Lists          Space = "list"
	wholeGrid      Space = "grid"
)

// A Name identifies a collection.
type Name struct {
	Space Space
	Text  string
}

func (n Name) String() string {
	if n.Space == wholeGrid {
		return "the grid"
	}
	return fmt.Sprintf("%s %q", n.Space, n.Text)
}

// MaxNameSize is the most bytes in a collection's name.
const MaxNameSize = 512

// Check says what is wrong with the name.
func (n Name) Check() error {
	switch {
	case n.Text == "":
		return fmt.Errorf("the %s's name is empty", n.Space)
	case len(n.Text) > MaxNameSize:
		return fmt.Errorf("the %s's name is %w: it has %d bytes, and the limit is %d", n.Space, ErrTooLarge, len(n.Text), MaxNameSize)
	case !utf8.ValidString(n.Text):
		return fmt.Errorf("%v: the name is not UTF-8", n)
	}
	return nil
}

// Config is a map's configuration. Package grid describes the fields.
type Config struct {
	JournalCapacity int
	JournalMemory   int
	TTL             time.Duration
	MaxEntries      int
}

// A Collection is one member's way to a map or list, wherever its shards are. It is safe for concurrent use.
type Collection struct {
	service *Service
	name    Name
	config  Config

	// Attachments are for the layer above to keep what it has derived from the collection.
	Attachments sync.Map

	changed notifier // of a new event in a shard that is served here
	// changedIn is the same for each partition.
	changedIn [hzwire.Partitions]notifier
	// spreading counts, for each shard, the writes to several shards that have begun and not ended.
	spreading [Shards]atomic.Int32
	uses      atomic.Uint32 // the clock by which the least recently used entry is told
	evicting  chan struct{} // a lock
	trimming  sync.Mutex    // guards each shard's surplus
	replica   atomic.Pointer[replica]
}

// collections holds each collection for as long as it has entries here or is in use.
type collections struct {
	mu     sync.Mutex
	byName map[Name]weak.Pointer[Collection]
}

// Collection returns the collection of that name. It need not exist, and reading it does not create it.
func (s *Service) Collection(name Name) (*Collection, error) {
	if err := name.Check(); err != nil {
		return nil, err
	}
	return s.collection(name), nil
}

func (s *Service) collection(name Name) *Collection {
	all := s.collections
	all.mu.Lock()
	defer all.mu.Unlock()
	c := all.byName[name].Value()
	if c == nil {
		c = &Collection{service: s, name: name, config: s.configure(name), evicting: make(chan struct{}, 1)}
		all.byName[name] = weak.Make(c)
		runtime.AddCleanup(c, all.forget, name)
	}
	return c
}

func (all *collections) forget(name Name) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byName[name].Value() == nil {
		delete(all.byName, name)
	}
}

// Name returns the collection's name.
func (c *Collection) Name() Name { return c.name }

// Schemas finds the Compact schemas of all that has been stored.
func (c *Collection) Schemas() *hzwire.Schemas { return c.service.schemas }

// Errorf returns an error that names the collection.
func (c *Collection) Errorf(format string, args ...any) error {
	return fmt.Errorf("%v: %w", c.name, fmt.Errorf(format, args...))
}

// Config returns the collection's configuration.
func (c *Collection) Config() Config { return c.config }
