package jetstream

import (
	"fmt"
	"slices"
	"testing"
)

func TestAListingDoesNotReadOldDeletionsAgain(t *testing.T) {
	const deleted = 50
	ctx, s := t.Context(), open(t, t.TempDir())
	wantKeys := func(want ...string) {
		t.Helper()
		keys, err := s.Keys(ctx, "k")
		if check(t, err); !slices.Equal(keys, want) {
			t.Fatalf("the keys are %q, want %q", keys, want)
		}
	}
	for n := range deleted {
		key := fmt.Sprint("k", n)
		revision, err := s.Put(ctx, key, nil, 0)
		check(t, err)
		wantKeys(key)
		check(t, s.Delete(ctx, key, revision))
	}
	wantKeys()

	conn := sessionOf(t, s).conn
	before := conn.Stats().OutMsgs
	_, err := s.Put(ctx, "k7", nil, 0)
	check(t, err)
	wantKeys("k7")
	if requests := conn.Stats().OutMsgs - before; requests >= deleted {
		t.Errorf("a write and a listing took %d requests", requests)
	}
}
