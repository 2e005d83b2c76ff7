package hzproto

import "math"

// The messages of maps, caches and lists that the remote sources and sinks send. A lone string is the collection's name.
var (
	MapDelete           = NewOp[KeyRequest, Deleted](0x0109, "Map.Delete", Once)
	MapPutAll           = NewOp[MapPutAllRequest, None](0x012c, "Map.PutAll", Once)
	MapFetchEntries     = NewOp[FetchRequest, Fetched](0x0138, "Map.FetchEntries", Retryable)
	MapFetchWithQuery   = NewOp[FetchWithQueryRequest, FetchedResults](0x0140, "Map.FetchWithQuery", Retryable)
	MapJournalSubscribe = NewOp[string, JournalRange](0x0141, "Map.EventJournalSubscribe", Retryable)
	MapJournalRead      = NewOp[JournalRequest, JournalEvents](0x0142, "Map.EventJournalRead", Retryable)

	CacheRemove           = NewOp[CacheRemoveRequest, bool](0x1316, "Cache.Remove", Once)
	CacheGetConfig        = NewOp[CacheNames, *CacheConfig](0x130c, "Cache.GetConfig", Retryable)
	CachePutAll           = NewOp[CachePutAllRequest, None](0x131b, "Cache.PutAll", Once)
	CacheIterateEntries   = NewOp[FetchRequest, Fetched](0x131c, "Cache.IterateEntries", Retryable)
	CacheJournalSubscribe = NewOp[string, JournalRange](0x131f, "Cache.EventJournalSubscribe", Retryable)
	CacheJournalRead      = NewOp[JournalRequest, JournalEvents](0x1320, "Cache.EventJournalRead", Retryable)

	ListSize   = NewOp[string, int32](0x0501, "List.Size", Retryable)
	ListAddAll = NewOp[ItemsRequest, bool](0x0506, "List.AddAll", Once)
	ListSub    = NewOp[RangeRequest, DataList](0x0515, "List.Sub", Retryable)
)

// A KeyRequest is about one key of a map.
type KeyRequest struct {
	Name   string
	Key    Data
	Thread int64
}

// Deleted says whether a map had the key.
type Deleted struct {
	Found bool `hz:"added"`
}

// A MapPutAllRequest has keys and values in turn, all of the request's partition.
type MapPutAllRequest struct {
	Name             string
	Entries          DataList
	TriggerMapLoader bool `hz:"added"`
}

// Pointers are a scan's place in a partition. Only the server knows their meaning, but for the start and the end.
type Pointers []Pair[int32, int32]

// StartOfScan returns the pointers with which a scan begins.
func StartOfScan() Pointers { return Pointers{{math.MaxInt32, -1}} }

// Done reports whether the scan has ended.
func (p Pointers) Done() bool { return len(p) > 0 && p[len(p)-1].Key < 0 }

// A FetchRequest asks for about Batch more entries of the request's partition.
type FetchRequest struct {
	Name  string
	From  Pointers
	Batch int32
}

// Fetched has keys and values in turn, or only keys if those were asked for.
type Fetched struct {
	Next  Pointers
	Items DataList
}

// A FetchWithQueryRequest asks for the projections of the entries that satisfy a predicate.
type FetchWithQueryRequest struct {
	FetchRequest
	Projection, Predicate Data
}

// FetchedResults has one item for each entry, which may be null.
type FetchedResults struct {
	Items DataList
	Next  Pointers
}

// An ItemsRequest carries items or keys.
type ItemsRequest struct {
	Name  string
	Items DataList
}

// A RangeRequest asks for a list's items from From up to, but without, To.
type RangeRequest struct {
	Name     string
	From, To int32
}

// CachePrefix comes before a cache's name in every request.
const CachePrefix = "/hz/"

// NoCompletion is the completion id of a write for which no listener waits.
const NoCompletion = -1

// CacheNames are a cache's name with and without [CachePrefix].
type CacheNames struct{ Name, SimpleName string }

// A CachePutAllRequest has keys and values in turn, all of the request's partition.
type CachePutAllRequest struct {
	Name         string
	Entries      DataList
	ExpiryPolicy Data `hz:"nullable"`
	Completion   int32
}

// A CacheRemoveRequest removes a key, if it has the value Expected or that is null.
type CacheRemoveRequest struct {
	Name       string
	Key        Data
	Expected   Data `hz:"nullable"`
	Completion int32
}
