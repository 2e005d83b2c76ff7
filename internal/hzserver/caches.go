package hzserver

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

type cacheGetRequest struct {
	Name   string
	Key    Data
	Expiry Data `hz:"nullable"`
}

type cacheGetAllRequest struct {
	Name   string
	Keys   hzproto.DataList
	Expiry Data `hz:"nullable"`
}

type cacheWriteRequest struct {
	Name       string
	Key, Value Data
	Expiry     Data `hz:"nullable"`
	Completion int32
}

type cachePutRequest struct {
	Name       string
	Key, Value Data
	Expiry     Data `hz:"nullable"`
	Get        bool
	Completion int32
}

type cacheReplaceRequest struct {
	Name       string
	Key        Data
	Expected   Data `hz:"nullable"`
	Value      Data
	Expiry     Data `hz:"nullable"`
	Completion int32
}

type cacheKeyRequest struct {
	Name       string
	Key        Data
	Completion int32
}

type cacheKeysRequest struct {
	Name       string
	Keys       hzproto.DataList
	Completion int32
}

type cacheWholeRequest struct {
	Name       string
	Completion int32
}

func init() {
	s := cacheService
	s.add(0x1302, "Clear", writes, ordered, clearAll)
	s.add(0x1303, "RemoveAllKeys", writes, ordered, removeKeys)
	s.add(0x1304, "RemoveAll", writes, ordered, func(k *call, q *cacheWholeRequest) (none, error) {
		return none{}, k.completing(q.Completion, hzproto.AnyPartition, k.of.Clear(k.ctx))
	})
	s.add(0x1305, "ContainsKey", reads, ordered, containsKey)
	s.add(0x1307, "Destroy", writes, ordered, destroy)
	s.add(0x1309, "GetAll", reads, ordered|gathering, func(k *call, q *cacheGetAllRequest) (gathered, error) {
		if err := refuseExpiry(q.Expiry); err != nil {
			return gathered{}, err
		}
		return getAll(k, &hzproto.ItemsRequest{Items: q.Keys})
	})
	s.add(0x130a, "GetAndRemove", updates, ordered, func(k *call, q *cacheKeyRequest) (Data, error) {
		return k.writeCache(k.exchange, shard.Change{Key: q.Key}, nil, q.Completion)
	})
	s.add(0x130b, "GetAndReplace", updates, ordered, func(k *call, q *cacheWriteRequest) (Data, error) {
		return k.writeCache(k.replace, shard.Change{Key: q.Key, Value: q.Value}, q.Expiry, q.Completion)
	})
	s.add(0x130d, "Get", reads, ordered, func(k *call, q *cacheGetRequest) (Data, error) {
		if err := refuseExpiry(q.Expiry); err != nil {
			return nil, err
		}
		return k.of.Get(k.ctx, q.Key)
	})
	s.add(0x130e, "Iterate", reads, gathering, fetching((*call).emitKey))
	s.add(0x1312, "PutIfAbsent", updates, ordered, func(k *call, q *cacheWriteRequest) (bool, error) {
		return k.writeCache(k.apply, shard.Change{Key: q.Key, Value: q.Value, Conditional: true}, q.Expiry, q.Completion)
	})
	s.add(0x1313, "Put", writes, ordered, func(k *call, q *cachePutRequest) (Data, error) {
		old, err := k.writeCache(k.exchange, shard.Change{Key: q.Key, Value: q.Value}, q.Expiry, q.Completion)
		if !q.Get {
			old = nil
		}
		return old, err
	})
	s.serve(hzproto.CacheRemove, writes, ordered, func(k *call, q *hzproto.CacheRemoveRequest) (bool, error) {
		return k.writeCache(k.replaceExpected, shard.Change{Key: q.Key, Expected: q.Expected}, nil, q.Completion)
	})
	s.add(0x1317, "Replace", updates, ordered, func(k *call, q *cacheReplaceRequest) (Data, error) {
		replaced, err := k.writeCache(k.replaceExpected, shard.Change{Key: q.Key, Value: q.Value, Expected: q.Expected}, q.Expiry, q.Completion)
		if err != nil {
			return nil, err
		}
		return hzwire.AppendObject(make([]byte, hashSize), replaced)
	})
	s.add(0x1318, "Size", reads, free, size)
	s.serve(hzproto.CachePutAll, writes, ordered, func(k *call, q *hzproto.CachePutAllRequest) (none, error) {
		if err := refuseExpiry(q.ExpiryPolicy); err != nil {
			return none{}, err
		}
		return none{}, k.putAll(q.Entries) // no client waits for its completion
	})
	s.serve(hzproto.CacheIterateEntries, reads, gathering, fetching((*call).emitEntry))
}

func refuseExpiry(policy Data) error {
	if len(policy) > 0 {
		return refused("the expiry policy is %s, and Ramjet runs no client's code; set TTL for the cache in Config.Grid", describe(policy))
	}
	return nil
}

func (k *call) writeCache[R any](write func(shard.Change) (R, error), change shard.Change, expiry Data, completion int32) (result R, err error) {
	if err = refuseExpiry(expiry); err == nil {
		result, err = write(change)
	}
	return result, k.completing(completion, partitionOf(change.Key), err)
}

// replaceExpected makes a change if the key has the expected value or, when none is expected, any.
func (k *call) replaceExpected(change shard.Change) (replaced bool, err error) {
	if change.Conditional = len(change.Expected) > 0; change.Conditional {
		return k.apply(change)
	}
	return found(k.replace(change))
}

func removeKeys(k *call, q *cacheKeysRequest) (none, error) {
	batch := k.of.NewBatch(shard.Serial{})
	for key := range q.Keys.All() {
		batch.Add(key, nil)
	}
	return none{}, k.completing(q.Completion, hzproto.AnyPartition, batch.Flush(k.ctx))
}

func partitionOf(key Data) int { return hzwire.PartitionOf(hzwire.Hash(key)) }
