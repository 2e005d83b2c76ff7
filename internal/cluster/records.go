package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ramjet/ramjet/store"
)

const (
	viewKey     = "cluster/view"
	leasePrefix = "cluster/lease/"

	// format rises with any change to a record that an older build must not overlook.
	format = 1
)

var errUnreadable = errors.New("unreadable record")

// An envelope is a record's JSON form.
type envelope[T any] struct {
	Format int `json:"format"`
	Record T   `json:"record"`
}

// perform makes a call on the store.
func perform(ctx context.Context, s store.Store, c call) result {
	r := result{call: c, view: c.view, lease: c.lease}
	switch c.op {
	case opReadView:
		r.view, r.revision, r.err = get[*viewRecord](ctx, s, viewKey, c.expected)
	case opWriteView:
		r.revision, r.err = put(ctx, s, viewKey, c.view, c.expected)
	case opRenew:
		r.revision, r.err = put(ctx, s, leasePrefix+c.id, c.lease, c.expected)
	case opRecall, opProbe:
		r.lease, r.revision, r.err = get[leaseRecord](ctx, s, leasePrefix+c.id, 0)
	case opResign, opExpel:
		r.err = s.Delete(ctx, leasePrefix+c.id, c.expected)
	case opSweep:
		r.ids, r.err = s.Keys(ctx, leasePrefix)
		for i, key := range r.ids {
			r.ids[i] = strings.TrimPrefix(key, leasePrefix)
		}
	}
	return r
}

func put[T any](ctx context.Context, s store.Store, key string, record T, expected store.Revision) (store.Revision, error) {
	value, err := json.Marshal(envelope[T]{format, record})
	if err != nil {
		return 0, err
	}
	return s.Put(ctx, key, value, expected)
}

// get reads a record, and decodes it only if it is newer than a known revision.
func get[T interface{ check() error }](ctx context.Context, s store.Store, key string, known store.Revision) (record T, _ store.Revision, _ error) {
	stored, err := s.Get(ctx, key)
	if err != nil || stored.Revision <= known {
		return record, stored.Revision, err
	}
	var outer envelope[json.RawMessage]
	if err = json.Unmarshal(stored.Value, &outer); err == nil && outer.Format != format {
		err = fmt.Errorf("it has format %d, and this build knows format %d", outer.Format, format)
	}
	if err == nil {
		err = json.Unmarshal(outer.Record, &record)
	}
	if err == nil {
		err = record.check()
	}
	if err != nil {
		return record, 0, fmt.Errorf("%w %q: %w", errUnreadable, key, err)
	}
	return record, stored.Revision, nil
}

func (v *viewRecord) check() error {
	if v == nil || v.Version == 0 {
		return errors.New("the view has no version")
	}
	if v.has("") {
		return errors.New("a member has no ID")
	}
	for shard, owner := range v.Owners {
		if owner != "" && !v.has(owner) {
			return fmt.Errorf("the owner of shard %d is not a member", shard)
		}
	}
	return nil
}

func (l leaseRecord) check() error {
	if l.Length <= 0 {
		return errors.New("the lease has no length")
	}
	return nil
}
