// Package expect has the assertions that the project's tests share. Only tests import it.
package expect

import (
	"slices"
	"strings"
	"sync"
	"testing"
)

// NoError ends the test if there is an error.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error fails the test unless there is an error whose text has all the mentions.
func Error(t testing.TB, err error, mentions ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(mentions, func(mention string) bool { return !strings.Contains(err.Error(), mention) }) {
		t.Errorf("got the error %v, want one that mentions %q", err, mentions)
	}
}

// Items fails the test unless got has the wanted items, in order.
func Items[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %d items, want %d:\n%.80v\n%.80v", len(got), len(want), got[:min(len(got), 30)], want[:min(len(want), 30)])
	}
}

// UpTo returns the numbers from 0 to before n.
func UpTo(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

// A Recorder keeps what a running job writes, repeats included. It is safe for concurrent use.
type Recorder[T any] struct {
	mu    sync.Mutex
	items []T
}

// Add never fails. It has the signature that sink.Func takes.
func (r *Recorder[T]) Add(item T) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
	return nil
}

// All returns a copy of the items so far.
func (r *Recorder[T]) All() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.items)
}
