package hzserver

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

// A scan's one pointer has a bookmark as its index, and this as its size.
const bookmarkSize = int32(shard.EndOfPartition)

func fetching(emit emitter) func(*call, *hzproto.FetchRequest) (hzproto.Fetched, error) {
	return func(k *call, q *hzproto.FetchRequest) (reply hzproto.Fetched, err error) {
		reply.Next, err = k.fetch(q, nil, func(key, value Data) error { return emit(k, key, value) })
		return reply, err
	}
}

func fetchWithQuery(k *call, q *hzproto.FetchWithQueryRequest) (reply hzproto.FetchedResults, _ error) {
	visit, err := k.projecting(q.Projection)
	if err == nil {
		reply.Next, err = k.fetch(&q.FetchRequest, q.Predicate, visit)
	}
	return reply, err
}

// fetch visits a page of the request's partition, and returns the pointers to the next.
func (k *call) fetch(q *hzproto.FetchRequest, where Data, visit visitor) (hzproto.Pointers, error) {
	partition, err := k.namedPartition()
	if err != nil {
		return nil, err
	}
	at, err := bookmarkOf(q.From)
	if err != nil {
		return nil, err
	}
	tree, err := parsePredicate(where)
	if err != nil {
		return nil, err
	}
	scanner, err := k.of.NewScanner(tree)
	if err == nil {
		at, err = scanner.Page(k.ctx, partition, at, int(q.Batch), visit)
	}
	next := hzproto.Pointers{{Key: int32(at), Value: bookmarkSize}}
	if at == shard.EndOfPartition {
		next[0].Key = -1
	}
	return next, inQuery(err)
}

func bookmarkOf(pointers hzproto.Pointers) (shard.Bookmark, error) {
	switch {
	case pointers.Done():
		return shard.EndOfPartition, nil
	case len(pointers) != 1:
	case pointers[0] == hzproto.StartOfScan()[0]:
		return 0, nil
	case pointers[0].Value == bookmarkSize && pointers[0].Key < bookmarkSize:
		return shard.Bookmark(pointers[0].Key), nil
	}
	return 0, illegal("the scan's pointers are not from this cluster")
}
