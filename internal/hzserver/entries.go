package hzserver

import (
	"bytes"
	"errors"
	"math"
	"time"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// This file has what maps, caches and replicated maps do alike.

// A keyRequest is the start of every request about one key. What follows it, such as a thread's id, matters only to locks.
type keyRequest struct {
	Name string
	Key  Data
}

type valueRequest struct {
	Name  string
	Value Data
}

// gathered is the response of a request that emits its list.
type gathered = hzproto.DataList

// lifetime converts a time to live in milliseconds, where 0 is for ever and a negative one is the map's own.
func lifetime(milliseconds int64) time.Duration {
	switch {
	case milliseconds < 0:
		return 0
	case milliseconds == 0 || milliseconds > math.MaxInt64/int64(time.Millisecond):
		return -1
	}
	return time.Duration(milliseconds) * time.Millisecond
}

// exchange makes a change, unless its condition fails, and returns the value that the key had.
func (k *call) exchange(change shard.Change) (old Data, err error) {
	if err = k.of.CheckSize(change.Key, change.Value); err == nil {
		old, _, err = k.of.Exchange(k.ctx, change)
	}
	return old, err
}

// apply is exchange for a caller that needs to know only whether the condition held.
func (k *call) apply(change shard.Change) (applied bool, err error) {
	if err := k.of.CheckSize(change.Key, change.Value); err != nil {
		return false, err
	}
	return k.of.Apply(k.ctx, change)
}

// replace gives a key a value, or none, only if it has one. It returns that.
func (k *call) replace(change shard.Change) (old Data, err error) {
	if err = k.of.CheckSize(change.Key, change.Value); err == nil {
		old, _, err = k.of.ExchangeIfPresent(k.ctx, change)
	}
	return old, err
}

func found(value Data, err error) (bool, error) { return len(value) > 0, err }

func get(k *call, q *keyRequest) (Data, error)         { return k.of.Get(k.ctx, q.Key) }
func containsKey(k *call, q *keyRequest) (bool, error) { return found(get(k, q)) }
func remove(k *call, q *keyRequest) (Data, error)      { return k.exchange(shard.Change{Key: q.Key}) }
func clearAll(k *call, _ *string) (none, error)        { return none{}, k.of.Clear(k.ctx) }

func size(k *call, _ *string) (int32, error) {
	n, err := k.of.Len(k.ctx)
	return int32(min(n, math.MaxInt32)), err
}

func isEmpty(k *call, name *string) (bool, error) {
	n, err := size(k, name)
	return n == 0, err
}

func same(a, b Data) bool { return bytes.Equal(shard.Identity(a), shard.Identity(b)) }

var errFound = errors.New("found")

func containsValue(k *call, q *valueRequest) (bool, error) {
	err := scanAll(k.ctx, k.of, predicate.Tree{}, func(_, value Data) error {
		if same(value, q.Value) {
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

func getAll(k *call, q *hzproto.ItemsRequest) (gathered, error) {
	lookup := k.of.NewLookup()
	defer lookup.Release()
	for key := range q.Items.All() {
		lookup.Add(key)
	}
	values, err := lookup.Get(k.ctx)
	for i, keys := 0, q.Items; i < len(values) && err == nil; i++ {
		if key := keys.Next(); len(values[i]) > 0 {
			err = k.emitEntry(key, values[i])
		}
	}
	return gathered{}, err
}

// putAll writes nothing unless all the entries are sound.
func (k *call) putAll(entries hzproto.DataList) error {
	if entries.Len()%2 != 0 {
		return illegal("the last key has no value")
	}
	batch := k.of.NewBatch(shard.Serial{})
	defer batch.Release()
	for key, value := range entries.Entries() {
		if err := k.of.CheckSize(key, value); err != nil {
			return err
		}
		batch.Add(key, value)
	}
	return batch.Flush(k.ctx)
}
