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
	s.add(0x0d01, "Put", ordered, func(k *call, q *replicatedPutRequest) (Data, error) {
		return k.exchange(shard.Change{Key: q.Key, Value: q.Value, TTL: lifetime(q.TTL)})
	})
	s.add(0x0d02, "Size", free, size)
	s.add(0x0d03, "IsEmpty", free, isEmpty)
	s.add(0x0d04, "ContainsKey", ordered, containsKey)
	s.add(0x0d05, "ContainsValue", gathering, containsValue)
	s.add(0x0d06, "Get", ordered, get)
	s.add(0x0d07, "Remove", ordered, remove)
	s.add(0x0d08, "PutAll", ordered, func(k *call, q *hzproto.ItemsRequest) (none, error) { return none{}, k.putAll(q.Items) })
	s.add(0x0d09, "Clear", ordered, clearAll)
	s.add(0x0d0f, "KeySet", gathering, listing((*call).emitKey))
	s.add(0x0d10, "Values", gathering, listing((*call).emitValue))
	s.add(0x0d11, "EntrySet", gathering, listing((*call).emitEntry))
}
