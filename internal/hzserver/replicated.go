package hzserver

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

type replicatedPutRequest struct {
	Name       string
	Key, Value Data
	TTL        int64
}

// Clients read a replicated map from the owners of its entries, so they never see an old value.
func init() {
	s := replicatedService
	s.add(0x0d01, "Put", updates, ordered, func(k *call, q *replicatedPutRequest) (Data, error) {
		return k.exchange(shard.Change{Key: q.Key, Value: q.Value, TTL: lifetime(q.TTL)})
	})
	s.add(0x0d02, "Size", reads, free, size)
	s.add(0x0d03, "IsEmpty", reads, free, isEmpty)
	s.add(0x0d04, "ContainsKey", reads, ordered, containsKey)
	s.add(0x0d05, "ContainsValue", reads, gathering, containsValue)
	s.add(0x0d06, "Get", reads, ordered, get)
	s.add(0x0d07, "Remove", updates, ordered, remove)
	s.add(0x0d08, "PutAll", writes, ordered, func(k *call, q *hzproto.ItemsRequest) (none, error) { return none{}, k.putAll(q.Items) })
	s.add(0x0d09, "Clear", writes, ordered, clearAll)
	s.add(0x0d0f, "KeySet", reads, gathering, listing((*call).emitKey))
	s.add(0x0d10, "Values", reads, gathering, listing((*call).emitValue))
	s.add(0x0d11, "EntrySet", reads, gathering, listing((*call).emitEntry))
}
