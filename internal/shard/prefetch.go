package shard

// A search for a key misses the cache at its slot and again at its entry. These functions load both for a
// block of keys, in loops so short that the misses overlap. What they return keeps the loads from being dropped.

const (
	prefetchBlock = 64
	cacheLine     = 64
)

//go:noinline
func (m *mapState) prefetchSlots(hashes []int32) (unused uint64) {
	for _, hash := range hashes {
		unused += m.partitionOf(hash).first(hash)
	}
	return unused
}

// locate sets, for each hash, the bytes that start with its likely entry. With none, the key is absent.
func (m *mapState) locate(hashes []int32, entries [][]byte) {
	for i, hash := range hashes {
		p := m.partitionOf(hash)
		entries[i] = nil
		if r := p.likely(hash); r != 0 {
			entries[i] = p.from(r)
		}
	}
}

// prefetchEntries loads two lines of each entry, since even a small one tends to lie across two.
//
//go:noinline
func prefetchEntries(entries [][]byte) (unused byte) {
	for _, e := range entries {
		if len(e) > 0 {
			unused += e[0] + e[min(cacheLine, len(e))-1]
		}
	}
	return unused
}

// prefetchForWrites does not look for the entries if the first key is new, as the others then tend to be too.
func (m *mapState) prefetchForWrites(hashes []int32) {
	if m.prefetchSlots(hashes); m.partitionOf(hashes[0]).likely(hashes[0]) != 0 {
		var entries [prefetchBlock][]byte
		m.locate(hashes, entries[:])
		prefetchEntries(entries[:len(hashes)])
	}
}
