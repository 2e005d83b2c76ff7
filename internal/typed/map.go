package typed

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// A Map is a map or cache from K to V.
type Map[K comparable, V any] struct {
	Shape
	Key   Part[K]
	Value Part[V]

	// keysAgree is set once the map is known to have keys like K. Until then, lastEmpty is when it was last found to have none at all.
	keysAgree atomic.Bool
	lastEmpty atomic.Int64
	scratch   sync.Pool // of *scratch[K, V]
}

// A scratch keeps a call on one key from allocating.
type scratch[K, V any] struct {
	key   K
	value V
	data  shard.Data
}

// OpenMap returns a map, or says what is wrong with its name or types.
func OpenMap[K comparable, V any](s *shard.Service, name shard.Name) (*Map[K, V], error) {
	return open(s, name, func(c *shard.Collection) (m *Map[K, V], err error) {
		m = &Map[K, V]{Shape: Shape{Collection: c}}
		if m.Key, err = newPart(&m.Shape, "key", hzwire.KeyCodecFor[K]); err != nil {
			return nil, err
		}
		if m.Value, err = newPart(&m.Shape, "value", hzwire.CodecFor[V]); err != nil {
			return nil, err
		}
		m.keyType, m.valueType = m.Key.codec.Type(), m.Value.codec.Type()
		m.scratch.New = func() any { return new(scratch[K, V]) }
		return m, nil
	})
}

func (m *Map[K, V]) borrow(key K) *scratch[K, V] {
	s := m.scratch.Get().(*scratch[K, V])
	s.key = key
	return s
}

func (m *Map[K, V]) giveBack(s *scratch[K, V]) {
	const mostKept = 64 << 10
	if *s = (scratch[K, V]{data: s.data}); cap(s.data) <= mostKept {
		m.scratch.Put(s)
	}
}

// Write makes a change whose key and value it fills in. A nil value deletes the key.
func (m *Map[K, V]) Write(ctx context.Context, key K, value *V, change shard.Change) (applied bool, err error) {
	s := m.borrow(key)
	defer m.giveBack(s)
	var held *V
	if value != nil {
		s.value, held = *value, &s.value
	}
	if change.Key, change.Value, s.data, err = m.Encode(s.data, &s.key, held); err != nil {
		return false, err
	}
	return m.Apply(ctx, change)
}

// Update reads a key, calls fn and writes, until the write finds what was read or *wanted is false after fn.
func (m *Map[K, V]) Update(ctx context.Context, key K, wanted *bool, fn func(V, bool) (V, bool)) (err error) {
	s := m.borrow(key)
	defer m.giveBack(s)
	s.data, err = m.Key.Append(s.data[:0], &s.key)
	for keyData, done := s.data, false; !done && err == nil; {
		var stored shard.Data
		if stored, err = m.Get(ctx, keyData); err != nil {
			return err
		}
		var change shard.Change
		s.data = s.data[:len(keyData)]
		if change, err = m.change(s, keyData, stored, fn); err != nil || !*wanted {
			return err
		}
		done, err = m.Apply(ctx, change)
	}
	return err
}

// Read returns the value that get finds for a key.
func (m *Map[K, V]) Read(ctx context.Context, key K, get func(key shard.Data) (shard.Data, error)) (value V, found bool, err error) {
	s := m.borrow(key)
	defer m.giveBack(s)
	if s.data, err = m.Key.Append(s.data[:0], &s.key); err != nil {
		return value, false, err
	}
	data, err := get(s.data)
	if err == nil && len(data) == 0 {
		err = m.checkMiss(ctx, s.data)
	}
	if err != nil || len(data) == 0 {
		return value, false, err
	}
	if err := m.Value.Decode(data, &s.value); err != nil {
		return value, false, err
	}
	return s.value, true, nil
}

// checkMiss refuses to call a key absent if the map's keys are of another type, as then none could ever be found.
func (m *Map[K, V]) checkMiss(ctx context.Context, key shard.Data) error {
	if m.keysAgree.Load() || m.published.Load() || time.Now().UnixNano()-m.lastEmpty.Load() < int64(time.Second) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	samples, err := m.Samples(ctx)
	if err != nil || len(samples) == 0 { // the miss stands even if some other shard is out of reach
		m.lastEmpty.Store(time.Now().UnixNano())
		return nil
	}
	if slices.ContainsFunc(samples, func(s predicate.Sample) bool { return hzwire.FormOf(s.Key) == hzwire.FormOf(key) }) {
		m.keysAgree.Store(true)
		return nil
	}
	stored, _ := hzwire.ValueOf(samples[0].Key)
	return m.Errorf("its keys are stored as %v, such as %v, and no Go %v equals one", stored.Kind(), stored, m.keyType)
}

// Encode serializes an entry in reuse's memory. With a nil value, that is none.
func (m *Map[K, V]) Encode(reuse []byte, key *K, value *V) (keyData, valueData shard.Data, _ []byte, err error) {
	data, err := m.Key.Append(reuse[:0], key)
	split := len(data)
	if err == nil && value != nil {
		data, err = m.Value.Append(data, value)
	}
	if err == nil {
		err = m.CheckSize(data[:split], data[split:])
	}
	return data[:split], data[split:], data, err
}

// Decode overwrites a key and a value.
func (m *Map[K, V]) Decode(keyData, valueData shard.Data, key *K, value *V) error {
	if err := m.Key.Decode(keyData, key); err != nil {
		return err
	}
	return m.Value.Decode(valueData, value)
}

// A Writer gathers changes to a map. It is for one goroutine.
type Writer[K comparable, V any] struct {
	*shard.Batch
	to   *Map[K, V]
	data []byte
}

// NewWriter returns an empty writer. See [shard.Collection.NewBatch].
func (m *Map[K, V]) NewWriter(fence shard.Serial) *Writer[K, V] {
	return &Writer[K, V]{Batch: m.NewBatch(fence), to: m}
}

// Set adds an entry or, with a nil value, a deletion.
func (w *Writer[K, V]) Set(key *K, value *V) error {
	keyData, valueData, data, err := w.to.Encode(w.data, key, value)
	if w.data = data; err == nil {
		w.Add(keyData, valueData)
	}
	return err
}

// A Lookup gets the values of many keys at a time. It is for one goroutine.
type Lookup[K comparable, V any] struct {
	in     *Map[K, V]
	lookup *shard.Lookup
	key    shard.Data
	value  V
}

// NewLookup returns a lookup.
func (m *Map[K, V]) NewLookup() *Lookup[K, V] {
	return &Lookup[K, V]{in: m, lookup: m.Collection.NewLookup()}
}

// Release ends the use of the lookup, and lets another have its memory.
func (l *Lookup[K, V]) Release() { l.lookup.Release() }

// Get visits each key's value, in order. After an error the lookup must not be used again.
func (l *Lookup[K, V]) Get(ctx context.Context, keys []K, visit func(i int, value V, found bool)) (err error) {
	for i := range keys {
		if l.key, err = l.in.Key.Append(l.key[:0], &keys[i]); err != nil {
			return err
		}
		l.lookup.Add(l.key)
	}
	values, err := l.lookup.Get(ctx)
	if err != nil {
		return err
	}
	defer clear(values)
	for i, data := range values {
		if len(data) == 0 {
			if err := l.in.checkMiss(ctx, l.key); err != nil {
				return err
			}
			visit(i, *new(V), false)
			continue
		}
		if err := l.in.Value.Decode(data, &l.value); err != nil {
			return err
		}
		visit(i, l.value, true)
	}
	return nil
}

// change returns the change that gives a key what update makes of its stored value, on the condition that it still has that.
// It appends the new value to the scratch's data.
func (m *Map[K, V]) change(s *scratch[K, V], key, stored shard.Data, update func(old V, found bool) (value V, keep bool)) (change shard.Change, err error) {
	change = shard.Change{Key: key, Conditional: true, Expected: stored}
	found := len(stored) > 0
	if !found {
		s.value = *new(V)
	} else if err := m.Value.Decode(stored, &s.value); err != nil {
		return change, err
	}
	if s.value, found = update(s.value, found); !found {
		return change, nil
	}
	start := len(s.data)
	if s.data, err = m.Value.Append(s.data, &s.value); err != nil {
		return change, err
	}
	change.Value = s.data[start:]
	return change, m.CheckSize(key, change.Value)
}
