package hzserver

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

type putRequest struct {
	Name        string
	Key, Value  Data
	Thread, TTL int64
}

func (q *putRequest) change() shard.Change {
	return shard.Change{Key: q.Key, Value: q.Value, TTL: lifetime(q.TTL)}
}

type entryRequest struct {
	Name       string
	Key, Value Data
}

type replaceIfSameRequest struct {
	Name                 string
	Key, Expected, Value Data
}

type setTTLRequest struct {
	Name string
	Key  Data
	TTL  int64
}

type addIndexRequest struct {
	Name  string
	Index struct {
		Name       string `hz:"nullable"`
		Type       int32
		Attributes []string
	}
}

func init() {
	s := mapService
	s.add(0x0101, "Put", updates, ordered, func(k *call, q *putRequest) (Data, error) { return k.exchange(q.change()) })
	s.add(0x0102, "Get", reads, ordered, get)
	s.add(0x0103, "Remove", updates, ordered, remove)
	s.add(0x0104, "Replace", updates, ordered, func(k *call, q *entryRequest) (Data, error) {
		return k.replace(shard.Change{Key: q.Key, Value: q.Value})
	})
	s.add(0x0105, "ReplaceIfSame", updates, ordered, func(k *call, q *replaceIfSameRequest) (bool, error) {
		return k.apply(shard.Change{Key: q.Key, Value: q.Value, Conditional: true, Expected: q.Expected})
	})
	s.add(0x0106, "ContainsKey", reads, ordered, containsKey)
	s.add(0x0107, "ContainsValue", reads, gathering, containsValue)
	s.add(0x0108, "RemoveIfSame", updates, ordered, func(k *call, q *entryRequest) (bool, error) {
		return k.apply(shard.Change{Key: q.Key, Conditional: true, Expected: q.Value})
	})
	s.add(0x0109, "Delete", writes, ordered, func(k *call, q *keyRequest) (bool, error) { return found(remove(k, q)) })
	s.add(0x010e, "PutIfAbsent", updates, ordered, func(k *call, q *putRequest) (Data, error) {
		change := q.change()
		change.Conditional = true
		return k.exchange(change)
	})
	s.add(0x010f, "Set", writes, ordered, func(k *call, q *putRequest) (none, error) {
		_, err := k.apply(q.change())
		return none{}, err
	})
	s.add(0x011e, "Evict", updates, ordered, func(k *call, q *keyRequest) (bool, error) {
		return found(k.exchange(shard.Change{Key: q.Key, Evict: true}))
	})
	s.add(0x0123, "GetAll", reads, ordered|gathering, getAll)
	s.add(0x0129, "AddIndex", writes, free, addIndex)
	s.add(0x012a, "Size", reads, free, size)
	s.add(0x012b, "IsEmpty", reads, free, isEmpty)
	s.serve(hzproto.MapPutAll, writes, ordered, func(k *call, q *hzproto.MapPutAllRequest) (none, error) { return none{}, k.putAll(q.Entries) })
	s.add(0x012d, "Clear", writes, ordered, clearAll)
	s.add(0x0143, "SetTtl", updates, ordered, setTTL)
}

// setTTL writes the value again, unless another write comes between.
func setTTL(k *call, q *setTTLRequest) (bool, error) {
	value, err := k.of.Get(k.ctx, q.Key)
	for applied := false; len(value) > 0 && !applied && err == nil; {
		value, applied, err = k.of.Exchange(k.ctx, shard.Change{Key: q.Key, Value: value, Conditional: true, Expected: value, TTL: lifetime(q.TTL)})
	}
	return found(value, err)
}

// addIndex indexes each attribute by itself. The grid has one type of index, which serves all that Hazelcast's do.
func addIndex(k *call, q *addIndexRequest) (none, error) {
	if len(q.Index.Attributes) == 0 {
		return none{}, illegal("the index has no attribute")
	}
	for _, attribute := range q.Index.Attributes {
		if err := k.of.AddIndex(k.ctx, attribute); err != nil {
			return none{}, inQuery(err)
		}
	}
	return none{}, nil
}
