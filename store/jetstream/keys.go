package jetstream

import (
	"context"
	"slices"
	"strings"
)

// A keyIndex knows which records exist. Tombstones stay for good, so a listing that
// read every subject would take longer with each key that has ever been deleted.
// The index does that once, and from then on reads only what has been written since.
type keyIndex struct {
	lock chan struct{} // can be waited for with a context
	keys map[string]bool
	next uint64 // the first sequence that keys may not reflect; zero before the first listing
}

// mostCatchUp is after how many changes the index stops chasing the writers, and lists everything again.
const mostCatchUp = 4096

func (h *handle) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = h.call(ctx, func(ctx context.Context, s *session) (err error) {
		keys, err = s.index.list(ctx, s, prefix)
		return err
	})
	return keys, err
}

func (x *keyIndex) list(ctx context.Context, s *session, prefix string) ([]string, error) {
	select {
	case x.lock <- struct{}{}:
		defer func() { <-x.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	current, err := x.catchUp(ctx, s)
	if err == nil && !current {
		err = x.rebuild(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	var keys []string
	for key := range x.keys {
		if strings.HasPrefix(key, prefix) && key != importKey {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys, nil
}

func (x *keyIndex) catchUp(ctx context.Context, s *session) (current bool, _ error) {
	if x.next == 0 {
		return false, nil
	}
	changes := 0
	for m, err := range s.scan(ctx, leaderOnly, s.own(recordStream), ">", x.next) {
		if changes++; err != nil || changes > mostCatchUp {
			return false, err
		}
		key, err := nameIn(m.subject)
		if err != nil {
			return false, err
		}
		if x.keys[key], x.next = true, m.sequence+1; isTombstone(&m) {
			delete(x.keys, key)
		}
	}
	return true, nil
}

func (x *keyIndex) rebuild(ctx context.Context, s *session) error {
	info, err := s.info(ctx, s.own(recordStream))
	if err != nil {
		return err
	}
	candidates, err := s.namesIn(ctx, s.own(recordStream), "")
	if err != nil {
		return err
	}
	keys := map[string]bool{}
	for _, key := range candidates {
		record, err := s.record(ctx, key)
		if err != nil {
			return err
		}
		if record.Revision != 0 {
			keys[key] = true
		}
	}
	x.keys, x.next = keys, info.State.LastSeq+1
	return nil
}
