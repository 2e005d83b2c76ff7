package shard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/store"
)

// MaxEntrySize is the most bytes in a key and its value together, or in a list's item.
const MaxEntrySize = 32 << 20

// CheckSize refuses an entry that is past the limit.
func (c *Collection) CheckSize(key, value Data) error {
	if size := len(key) + len(value); size > MaxEntrySize {
		return c.Errorf("the entry is %w: it has %d bytes, and the limit is %d", ErrTooLarge, size, MaxEntrySize)
	}
	return nil
}

// errSuperseded refuses a write that a later execution, or a later transaction, has overtaken.
var errSuperseded = errors.New("a later execution of the job has written here")

// A lane has one call at a time, so a shard knows a repeat by the lane's last number.
type lanes struct {
	mu   sync.Mutex
	free []Serial
}

func (l *lanes) take() Serial {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.free) == 0 {
		return Serial{rand.Text()[:16], 1}
	}
	lane := l.free[len(l.free)-1]
	l.free = l.free[:len(l.free)-1]
	lane.Number++
	return lane
}

func (l *lanes) release(lane Serial) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.free = append(l.free, lane)
}

var commitCommand = serving("commit", func(ctx context.Context, s *shard, c *Collection, cmd command) (outcome, error) {
	limited := c.config.MaxEntries > 0 && (cmd.Action == actWrite || cmd.Action == actExchange)
	var before []command
	if limited && s.log != nil {
		before = c.makingRoom(ctx, s, &cmd)
	}
	result, err := s.commit(ctx, &cmd, before...)
	if err == nil && result.Refusal == reserved {
		return result, errReserved
	}
	if err == nil && limited {
		err = c.evictSurplus(ctx)
	}
	return result, err
})

// submit has a shard apply a command once. After an error the command's slices must not be reused.
func (c *Collection) submit(ctx context.Context, shard int, cmd command) (outcome, error) {
	if err := ctx.Err(); err != nil {
		return outcome{}, err
	}
	cmd.Name, cmd.Journal = c.name, c.config.JournalCapacity > 0
	if !c.service.host.Volatile {
		cmd.Call = c.service.lanes.take()
		defer c.service.lanes.release(cmd.Call)
	}
	result, err := commitCommand.call(ctx, c, shard, cmd)
	if err == nil && result.Refusal == superseded {
		return result, c.Errorf("%w", errSuperseded)
	}
	if r := c.replica.Load(); r != nil && err == nil && cmd.Action.changesEntries() {
		err = r.await(ctx, shard, result.Next)
	}
	if err != nil && !errors.Is(err, store.ErrUnknown) {
		err = fmt.Errorf("%w (%w)", err, store.ErrUnknown)
	}
	return result, err
}

// submitToAll gives a command to every shard that the collection can lie in.
func (c *Collection) submitToAll(ctx context.Context, cmd command) error {
	return c.service.onShards(c.shards(), func(shard int) error {
		_, err := c.submit(ctx, shard, cmd)
		return err
	})
}

func (c *Collection) shards() []int {
	if c.name.Space == Lists {
		return []int{c.Home()}
	}
	return All
}

// Clear removes all entries or items.
func (c *Collection) Clear(ctx context.Context) error {
	return c.submitToAll(ctx, command{Action: actClear})
}

// Destroy also removes the indexes, and the events that no reader needs.
func (c *Collection) Destroy(ctx context.Context) error {
	return c.submitToAll(ctx, command{Action: actDestroy})
}

// AddIndex indexes an attribute, unless it has an index.
func (c *Collection) AddIndex(ctx context.Context, attribute string) error {
	if _, err := hzwire.NewPath(attribute, nil); err != nil {
		return c.Errorf("%w", err)
	}
	return c.submitToAll(ctx, command{Action: actAddIndex, Subject: attribute})
}

// A Change is what is to become of one key.
type Change struct {
	Key   Data
	Value Data // none deletes the key
	// If Conditional is set, the change is made only if the key has the value Expected; none means that it is absent.
	Conditional bool
	Expected    Data
	// TTL is 0 for the map's own, and negative for none.
	TTL time.Duration
	// Evict has a deletion count as an eviction.
	Evict bool
}

// A script is changes for one shard.
type script struct {
	ops    []byte
	hashes []int32
}

func (s *script) add(c *Collection, change *Change, hash int32) {
	o := op{key: change.Key, value: change.Value, expected: change.Expected, ttl: int64(max(change.TTL, 0))}
	if change.TTL == 0 {
		o.ttl = int64(c.config.TTL)
	}
	if change.Conditional {
		o.flags = conditional
	}
	if change.Evict {
		o.flags |= evicting
	}
	s.ops, s.hashes = o.appendTo(s.ops), append(s.hashes, hash)
}

func (s *script) empty() { s.ops, s.hashes = s.ops[:0], s.hashes[:0] }

// OfKey returns the shard of a key.
func OfKey(key Data) int { return ofHash(hzwire.Hash(key)) }

// Apply makes a change, unless its condition fails.
func (c *Collection) Apply(ctx context.Context, change Change) (applied bool, err error) {
	result, err := c.submitChange(ctx, actWrite, &change, 0)
	return result.Number == 1 && err == nil, err
}

// mostSpare is the most bytes of keys and values whose memory is kept for another call.
const mostSpare = 1 << 20

var spareScripts = sync.Pool{New: func() any { return new(script) }}

// submitChange submits a command of one operation, which has the given flags too.
func (c *Collection) submitChange(ctx context.Context, a action, change *Change, flags byte) (outcome, error) {
	s, hash := spareScripts.Get().(*script), hzwire.Hash(change.Key)
	s.add(c, change, hash)
	s.ops[0] |= flags
	result, err := c.submit(ctx, ofHash(hash), command{Action: a, Ops: s.ops, Hashes: s.hashes})
	if err == nil && len(s.ops) <= mostSpare {
		s.empty()
		spareScripts.Put(s)
	}
	return result, err
}

func (c *Collection) writing(changes []Change) command {
	size := 0
	for i := range changes {
		size += 2*maxEntryHeader + len(changes[i].Key) + len(changes[i].Value) + len(changes[i].Expected)
	}
	s := script{ops: make([]byte, 0, size), hashes: make([]int32, 0, len(changes))}
	for i := range changes {
		s.add(c, &changes[i], hzwire.Hash(changes[i].Key))
	}
	return command{Action: actWrite, Ops: s.ops, Hashes: s.hashes}
}

// spread makes one write in several shards. Until it has ended in all, none of them is level with the others.
func (c *Collection) spread(shards []int, write func(shard int) error) error {
	count := func(delta int32) {
		for _, shard := range shards {
			c.spreading[shard].Add(delta)
		}
	}
	count(1)
	defer count(-1)
	return c.service.onShards(shards, write)
}
