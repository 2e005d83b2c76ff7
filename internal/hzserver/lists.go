package hzserver

import (
	"math"
	"slices"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

type indexRequest struct {
	Name  string
	Index int32
}

type itemAtRequest struct {
	Name  string
	Index int32
	Item  Data
}

type itemsAtRequest struct {
	Name  string
	Index int32
	Items hzproto.DataList
}

func init() {
	s := listService
	s.serve(hzproto.ListSize, reads, ordered, listSize)
	s.add(0x0502, "Contains", reads, ordered|gathering, func(k *call, q *valueRequest) (bool, error) {
		index, err := indexOf(k, q)
		return index >= 0, err
	})
	s.add(0x0503, "ContainsAll", reads, ordered|gathering, containsAll)
	s.add(0x0504, "Add", writes, ordered, func(k *call, q *valueRequest) (bool, error) { return true, k.of.Append(k.ctx, oneItem(q.Value)) })
	s.add(0x0505, "Remove", updates, ordered, func(k *call, q *valueRequest) (bool, error) { return k.sift(shard.FirstAmong, oneItem(q.Value)) })
	s.serve(hzproto.ListAddAll, writes, ordered, func(k *call, q *hzproto.ItemsRequest) (bool, error) {
		return q.Items.Len() > 0, k.of.Append(k.ctx, itemsOf(q.Items))
	})
	s.add(0x0507, "CompareAndRemoveAll", updates, ordered, func(k *call, q *hzproto.ItemsRequest) (bool, error) {
		return k.sift(shard.AllAmong, itemsOf(q.Items))
	})
	s.add(0x0508, "CompareAndRetainAll", updates, ordered, func(k *call, q *hzproto.ItemsRequest) (bool, error) {
		return k.sift(shard.AllNotAmong, itemsOf(q.Items))
	})
	s.add(0x0509, "Clear", writes, ordered, clearAll)
	s.add(0x050a, "GetAll", reads, ordered|gathering, allItems)
	s.add(0x050d, "IsEmpty", reads, ordered, func(k *call, name *string) (bool, error) {
		n, err := listSize(k, name)
		return n == 0, err
	})
	s.add(0x050e, "AddAllWithIndex", updates, ordered, func(k *call, q *itemsAtRequest) (bool, error) {
		return q.Items.Len() > 0, k.of.Splice(k.ctx, int(q.Index), 0, itemsOf(q.Items))
	})
	s.add(0x050f, "Get", reads, ordered, itemAt)
	s.add(0x0510, "Set", updates, ordered, func(k *call, q *itemAtRequest) (Data, error) {
		return k.of.Replace(k.ctx, int(q.Index), oneItem(q.Item))
	})
	s.add(0x0511, "AddWithIndex", updates, ordered, func(k *call, q *itemAtRequest) (none, error) {
		return none{}, k.of.Splice(k.ctx, int(q.Index), 0, oneItem(q.Item))
	})
	s.add(0x0512, "RemoveWithIndex", updates, ordered, func(k *call, q *indexRequest) (Data, error) {
		return k.of.Replace(k.ctx, int(q.Index), shard.Items{})
	})
	s.add(0x0513, "LastIndexOf", reads, ordered|gathering, lastIndexOf)
	s.add(0x0514, "IndexOf", reads, ordered|gathering, indexOf)
	s.serve(hzproto.ListSub, reads, ordered|gathering, func(k *call, q *hzproto.RangeRequest) (gathered, error) {
		return k.emitItems(int(q.From), int(q.To))
	})
	s.add(0x0516, "Iterator", reads, ordered|gathering, allItems)
	s.add(0x0517, "ListIterator", reads, ordered|gathering, func(k *call, q *indexRequest) (gathered, error) {
		return k.emitItems(int(q.Index), endOfList)
	})
}

const endOfList = math.MaxInt

func oneItem(item Data) (items shard.Items) {
	items.Add(item)
	return items
}

func itemsOf(list hzproto.DataList) (items shard.Items) {
	for item := range list.All() {
		items.Add(item)
	}
	return items
}

func (k *call) sift(sieve shard.Sieve, among shard.Items) (changed bool, _ error) {
	removed, err := k.of.Sift(k.ctx, sieve, among)
	return removed > 0, err
}

func listSize(k *call, _ *string) (int32, error) {
	_, length, err := k.of.Slice(k.ctx, 0, 0)
	return int32(length), err
}

// slice returns the items in a range, all of which the list must have.
func (k *call) slice(from, to int) ([]Data, error) {
	items, length, err := k.of.Slice(k.ctx, from, to)
	switch {
	case err != nil:
		return nil, err
	case from < 0 || from > min(to, length):
		return nil, k.of.OutOfRange(from, length)
	case to != endOfList && to > length:
		return nil, k.of.OutOfRange(to-1, length)
	}
	return items, nil
}

func itemAt(k *call, q *indexRequest) (Data, error) {
	items, err := k.slice(int(q.Index), int(q.Index)+1)
	if err != nil {
		return nil, err
	}
	return items[0], nil
}

func (k *call) emitItems(from, to int) (gathered, error) {
	items, err := k.slice(from, to)
	for i := 0; i < len(items) && err == nil; i++ {
		err = k.emit(items[i])
	}
	return gathered{}, err
}

func allItems(k *call, _ *string) (gathered, error) { return k.emitItems(0, endOfList) }

func indexOf(k *call, q *valueRequest) (int32, error) {
	items, err := k.slice(0, endOfList)
	return int32(slices.IndexFunc(items, func(item Data) bool { return same(item, q.Value) })), err
}

func lastIndexOf(k *call, q *valueRequest) (int32, error) {
	items, err := k.slice(0, endOfList)
	for i, item := range slices.Backward(items) {
		if same(item, q.Value) {
			return int32(i), nil
		}
	}
	return -1, err
}

func containsAll(k *call, q *hzproto.ItemsRequest) (bool, error) {
	missing := map[string]bool{}
	for item := range q.Items.All() {
		missing[string(shard.Identity(item))] = true
	}
	items, err := k.slice(0, endOfList)
	for _, item := range items {
		delete(missing, string(shard.Identity(item)))
	}
	return len(missing) == 0, err
}
