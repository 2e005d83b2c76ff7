package store

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Memory is a store in the process's memory. Its contents outlive a handle, so
// opening it again is what a restarted process would do. It starts no goroutine.
type Memory struct {
	mu       sync.Mutex
	revision Revision
	records  map[string]Record
	previous map[string]Record // what a stale read sees
	blobs    map[string][]byte
	logs     map[string]*memoryLog
	choose   func(Call) Fault
	delays   delays
}

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{
		records:  map[string]Record{},
		previous: map[string]Record{},
		blobs:    map[string][]byte{},
		logs:     map[string]*memoryLog{},
	}
}

// Open returns a new handle. Any number may be open at once.
func (m *Memory) Open(ctx context.Context) (Store, error) { return m.open(ctx, nil) }

func (m *Memory) open(ctx context.Context, network *Network) (Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &memoryHandle{memory: m, network: network}, nil
}

// Shared opens the store for members that form a cluster, inside one process and on loopback.
func (m *Memory) Shared() Opener { return sharedMemory{m} }

type sharedMemory struct{ memory *Memory }

func (s sharedMemory) Open(ctx context.Context) (Store, error) { return s.memory.open(ctx, &Network{}) }

type memoryHandle struct {
	memory  *Memory
	network *Network
	closed  atomic.Bool
}

// call runs do under the store's lock, unless the call fails first.
func (h *memoryHandle) call(ctx context.Context, call Call, do func(*Memory, Fault) error) error {
	if h.closed.Load() {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m := h.memory
	fault := m.faultFor(call)
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.delays.finishCall()
	if fault == Fail {
		return errInjected
	}
	return do(m, fault)
}

// write is call for a change, which apply makes or refuses. Apply may run after
// write has returned, so its results may be read only if the error is nil.
func (h *memoryHandle) write(ctx context.Context, call Call, apply func(*Memory) error) error {
	if err := CheckName(call.Name); err != nil {
		return err
	}
	var refusal error
	err := h.call(ctx, call, func(m *Memory, fault Fault) error {
		if fault == Delay {
			m.delays.add(func() error { return apply(m) })
			return errInjected
		}
		refusal = apply(m)
		if fault == FailAfter {
			return errInjected
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnknown, err)
	}
	return refusal
}

func (h *memoryHandle) Get(ctx context.Context, key string) (Record, error) {
	if err := CheckName(key); err != nil {
		return Record{}, err
	}
	var record Record
	err := h.call(ctx, Call{OpGet, key}, func(m *Memory, fault Fault) error {
		record = m.records[key]
		if fault == Stale {
			record = m.previous[key]
		}
		return nil
	})
	return Record{bytes.Clone(record.Value), record.Revision}, err
}

func (h *memoryHandle) Put(ctx context.Context, key string, value []byte, expected Revision) (Revision, error) {
	if err := CheckValue(value); err != nil {
		return 0, err
	}
	record := Record{Value: bytes.Clone(value)}
	err := h.write(ctx, Call{OpPut, key}, func(m *Memory) error {
		if err := m.retire(key, expected); err != nil {
			return err
		}
		m.revision++
		record.Revision = m.revision
		m.records[key] = record
		return nil
	})
	if err != nil {
		return 0, err
	}
	return record.Revision, nil
}

func (h *memoryHandle) Delete(ctx context.Context, key string, expected Revision) error {
	return h.write(ctx, Call{OpDelete, key}, func(m *Memory) error { return m.retire(key, expected) })
}

// retire removes the expected version of a record.
func (m *Memory) retire(key string, expected Revision) error {
	current := m.records[key]
	if current.Revision != expected {
		return ErrConflict
	}
	m.previous[key] = current
	delete(m.records, key)
	return nil
}

func (h *memoryHandle) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = h.call(ctx, Call{OpKeys, prefix}, func(m *Memory, _ Fault) error {
		keys = sortedNames(m.records, prefix)
		return nil
	})
	return keys, err
}

func (h *memoryHandle) PutBlob(ctx context.Context, name string, data io.Reader) error {
	var blob bytes.Buffer
	if _, err := io.Copy(&blob, data); err != nil {
		return fmt.Errorf("%w: %w", ErrUnknown, err)
	}
	return h.write(ctx, Call{OpPutBlob, name}, func(m *Memory) error {
		m.blobs[name] = blob.Bytes()
		return nil
	})
}

func (h *memoryHandle) GetBlob(ctx context.Context, name string) (blob []byte, err error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	err = h.call(ctx, Call{OpGetBlob, name}, func(m *Memory, fault Fault) error {
		stored, ok := m.blobs[name]
		if !ok {
			return fmt.Errorf("%w: %q", ErrNotFound, name)
		}
		blob = bytes.Clone(stored)
		if fault == Damage && len(blob) > 0 {
			blob[len(blob)/2] ^= 1
		}
		return nil
	})
	return blob, err
}

func (h *memoryHandle) DeleteBlob(ctx context.Context, name string) error {
	return h.write(ctx, Call{OpDeleteBlob, name}, func(m *Memory) error {
		delete(m.blobs, name)
		return nil
	})
}

func (h *memoryHandle) Blobs(ctx context.Context, prefix string) (names []string, err error) {
	err = h.call(ctx, Call{OpBlobs, prefix}, func(m *Memory, _ Fault) error {
		names = sortedNames(m.blobs, prefix)
		return nil
	})
	return names, err
}

func (h *memoryHandle) Durable() bool { return false }

func (h *memoryHandle) Network() *Network { return h.network }

func (h *memoryHandle) Close() error {
	h.closed.Store(true)
	return nil
}

func sortedNames[V any](named map[string]V, prefix string) []string {
	var names []string
	for name := range named {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
