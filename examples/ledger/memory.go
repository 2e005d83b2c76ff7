package ledger

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Memory is a [DB] to try things with. The zero value is an empty one.
type Memory struct {
	mu           sync.Mutex
	transactions map[string]transaction
	entries      []Entry
}

type transaction struct {
	rows                []Entry
	prepared, committed bool
}

// Kind implements [DB].
func (*Memory) Kind() string { return "ledger" }

// Entries returns what has been committed.
func (m *Memory) Entries() []Entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.entries)
}

// Pending counts the transactions that are neither committed nor rolled back.
func (m *Memory) Pending() (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, tx := range m.transactions {
		if !tx.committed {
			n++
		}
	}
	return n
}

// Stage implements [DB].
func (m *Memory) Stage(_ context.Context, id string, rows []Entry) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.transactions == nil {
		m.transactions = map[string]transaction{}
	}
	m.transactions[id] = transaction{rows: append(m.transactions[id].rows, rows...)}
	return nil
}

// Prepare implements [DB].
func (m *Memory) Prepare(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	tx, begun := m.transactions[id]
	if !begun {
		return fmt.Errorf("%s has not begun", id)
	}
	m.transactions[id] = transaction{rows: tx.rows, prepared: true}
	return nil
}

// Commit implements [DB].
func (m *Memory) Commit(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.transactions[id].prepared {
		return fmt.Errorf("%s is not prepared", id)
	}
	m.entries = append(m.entries, m.transactions[id].rows...)
	m.transactions[id] = transaction{prepared: true, committed: true}
	return nil
}

// Rollback implements [DB].
func (m *Memory) Rollback(_ context.Context, prefix string, which func(id string) bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.transactions, func(id string, tx transaction) bool {
		return !tx.committed && strings.HasPrefix(id, prefix) && which(id)
	})
	return nil
}
