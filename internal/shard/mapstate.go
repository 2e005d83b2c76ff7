package shard

import (
	"bytes"
	"math"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

// A mapState is the part of one map that lies in one shard.
type mapState struct {
	*Collection
	partitions [partitionsPerShard]partition
	// count is the number of entries, with those that have expired but are still there.
	count      int
	attributes []string // that have indexes
	journal    journal
	strands    strands
	// surplus is where the journal was last found to be within its capacity. It is only a memo.
	surplus uint64

	// samples has an entry of each form that has been stored, by which attributes are checked.
	samples  map[form]predicate.Sample
	lastForm form
}

type form struct{ key, value hzwire.Form }

// maxSamples bounds the samples of a map whose values have ever more schemas.
const maxSamples = 256

const partitionsPerShard = (hzwire.Partitions + Shards - 1) / Shards

// Of returns the shard of a partition.
func Of(partition int) int { return partition % Shards }

func ofHash(hash int32) int { return Of(hzwire.PartitionOf(hash)) }

func (m *mapState) partitionOf(hash int32) *partition {
	return &m.partitions[hzwire.PartitionOf(hash)/Shards]
}

// get may run beside other reads, as may getAll.
func (m *mapState) get(key Data, hash int32) Data {
	p := m.partitionOf(hash)
	slot, e := p.find(&p.slab, key, hash)
	if e.key == nil || e.expires != 0 && e.expiredAt(clock()) {
		return nil
	}
	m.touch(p, slot)
	return e.value
}

// getAll sets the value of each key, or none. The keys are entries with no values.
func (m *mapState) getAll(keys []byte, hashes []int32, values []Data) {
	for from := 0; from < len(hashes); from += prefetchBlock {
		block := hashes[from:min(from+prefetchBlock, len(hashes))]
		found := values[from:][:len(block)]
		m.prefetchSlots(block)
		m.locate(block, found)
		prefetchEntries(found)
		for i, stored := range found {
			wanted, size := readEntry(keys)
			if keys = keys[size:]; stored == nil {
				continue
			}
			e, _ := readEntry(stored)
			if found[i] = e.value; e.expires != 0 || m.config.MaxEntries > 0 || !sameKey(e.key, wanted.key) {
				found[i] = m.get(wanted.key, block[i])
			}
		}
	}
}

func (m *mapState) touch(p *partition, slot int) {
	if p.used != nil {
		p.used[slot].Store(m.uses.Add(1))
	}
}

// write applies operations in order, up to the first whose condition fails, and returns how many it has applied.
func (m *mapState) write(ops []byte, hashes []int32, now int64) (applied int) {
	for block := range slices.Chunk(hashes, prefetchBlock) {
		if len(block) > 1 {
			m.prefetchForWrites(block)
		}
		for _, hash := range block {
			var o op
			if ops = o.read(ops); !m.apply(&o, hash, now) {
				return applied
			}
			applied++
		}
	}
	return applied
}

func (m *mapState) apply(o *op, hash int32, now int64) (applied bool) {
	p := m.partitionOf(hash)
	if len(o.value) > 0 {
		p.reserve(m.config.MaxEntries > 0)
	}
	slot, old := p.find(&p.slab, o.key, hash)
	if old.expiredAt(now) {
		m.remove(p, slot, old, Expired, now)
		return m.apply(o, hash, now)
	}
	switch {
	case o.flags&conditional != 0 && !bytes.Equal(old.value, o.expected):
		return false
	case len(o.value) > 0:
		e, kind := entry{key: o.key, value: o.value}, Added
		if o.ttl > 0 {
			e.expires = now + min(o.ttl, math.MaxInt64-now)
		}
		if old.key != nil {
			kind = Updated
		}
		m.put(p, slot, hash, e)
		m.record(kind, now, hash, e.key, old.value, e.value)
	case old.key == nil:
	case o.flags&evicting != 0:
		m.remove(p, slot, old, Evicted, now)
	default:
		m.remove(p, slot, old, Removed, now)
	}
	return true
}

func (m *mapState) put(p *partition, slot int, hash int32, e entry) {
	if p.put(slot, hash, e) {
		m.count++
	}
	m.touch(p, slot)
	if f := (form{hzwire.FormOf(e.key), hzwire.FormOf(e.value)}); f != m.lastForm {
		m.lastForm = f
		if _, known := m.samples[f]; !known && len(m.samples) < maxSamples {
			m.samples[f] = predicate.Sample{Key: bytes.Clone(e.key), Value: bytes.Clone(e.value)}
		}
	}
	if p.wasteful() {
		p.compact(m.newIndexes())
	}
}

func (m *mapState) remove(p *partition, slot int, e entry, kind EventKind, now int64) {
	m.record(kind, now, hzwire.Hash(e.key), e.key, e.value, nil)
	m.count--
	if p.delete(slot); p.wasteful() {
		p.compact(m.newIndexes())
	}
}

// load adds the entries of a checkpoint, with no events.
func (m *mapState) load(entries []byte) {
	for len(entries) > 0 {
		e, size := readEntry(entries)
		hash := hzwire.Hash(e.key)
		p := m.partitionOf(hash)
		p.reserve(m.config.MaxEntries > 0)
		slot, _ := p.find(&p.slab, e.key, hash)
		m.put(p, slot, hash, e)
		entries = entries[size:]
	}
}

func (m *mapState) expire(now int64) {
	for i := range m.partitions {
		p := &m.partitions[i]
		for e, ok := p.nextExpired(now); ok; e, ok = p.nextExpired(now) {
			slot, _ := p.find(&p.slab, e.key, hzwire.Hash(e.key))
			m.remove(p, slot, e, Expired, now)
		}
	}
	m.journal.expireReaders(now)
}

// nextExpiry returns when expire may next have work.
func (m *mapState) nextExpiry() int64 {
	next := m.journal.nextExpiry()
	for i := range m.partitions {
		if h := m.partitions[i].expiries; len(h) > 0 {
			next = min(next, h[0].at)
		}
	}
	return next
}

func (m *mapState) clear(now int64) {
	m.expire(now)
	for i := range m.partitions {
		p := &m.partitions[i]
		for _, e := range p.all() {
			m.record(Removed, now, hzwire.Hash(e.key), e.key, e.value, nil)
		}
		*p = partition{indexes: m.newIndexes()}
	}
	m.count, m.samples, m.lastForm = 0, map[form]predicate.Sample{}, form{}
}

func (m *mapState) addIndex(attribute string) {
	if slices.Contains(m.attributes, attribute) {
		return
	}
	m.attributes = append(slices.Clip(m.attributes), attribute)
	for i := range m.partitions {
		p, index := &m.partitions[i], m.newIndex(attribute)
		for r, e := range p.all() {
			index.Add(e.key, e.value, r)
		}
		p.indexes = append(p.indexes, index)
	}
}

func (m *mapState) newIndexes() (indexes []*predicate.Index) {
	for _, attribute := range m.attributes {
		indexes = append(indexes, m.newIndex(attribute))
	}
	return indexes
}

func (m *mapState) newIndex(attribute string) *predicate.Index {
	index, _ := predicate.NewIndex(attribute, m.Schemas()) // the attribute was parsed before it was logged
	return index
}

func (m *mapState) size() int {
	n := m.journal.bytesBetween(m.journal.Oldest, m.journal.Next)
	for i := range m.partitions {
		n += m.partitions[i].size - m.partitions[i].deadBytes
	}
	return n
}

// vacant reports whether the state can be forgotten. A configured journal never starts counting anew,
// since readers outside the cluster remember their sequences.
func (m *mapState) vacant() bool {
	j := &m.journal
	return len(j.Readers) == 0 && !j.SwitchedOn && (!j.Configured || j.Next == 0) && j.Oldest == j.Next && len(m.attributes) == 0 && m.count == 0
}
