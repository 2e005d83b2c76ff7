package console

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/internal/untyped"
)

const (
	maxEntryBytes  = untyped.MaxJSON
	maxQueryBytes  = 64 << 10
	maxResultBytes = 16 << 20
	defaultLimit   = 100
	maxLimit       = 10_000
)

func (c *call) maps() (list []api.Map, _ error) {
	sizes, err := untyped.Sizes(c.ctx, c.member.Grid())
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		if c.may(name) {
			list = append(list, api.Map{Name: name, Entries: sizes[name]})
		}
	}
	return list, err
}

func (c *call) openMap() (untyped.Map, error) {
	return untyped.Open(c.member.Grid(), c.r.PathValue("map"))
}

func (c *call) key() untyped.Value {
	query := c.r.URL.Query()
	return untyped.Value{JSON: []byte(query.Get("key")), Type: query.Get("keyType")}
}

func describeEntry(e untyped.Entry) api.Entry {
	return api.Entry{Key: e.Key.JSON, KeyType: e.Key.Type, Value: e.Value.JSON, ValueType: e.Value.Type}
}

func (c *call) getEntry() (api.Entry, error) {
	m, err := c.openMap()
	if err != nil {
		return api.Entry{}, err
	}
	e, err := m.Get(c.ctx, c.key())
	return describeEntry(e), err
}

func (c *call) setEntry() (api.Entry, error) {
	m, err := c.openMap()
	if err != nil {
		return api.Entry{}, err
	}
	given, err := c.receive[api.Entry](maxEntryBytes)
	if err != nil {
		return api.Entry{}, err
	}
	e, err := m.Set(c.ctx, untyped.Entry{
		Key: untyped.Value{JSON: given.Key, Type: given.KeyType}, Value: untyped.Value{JSON: given.Value, Type: given.ValueType},
	})
	return describeEntry(e), err
}

func (c *call) deleteEntry() (none struct{}, _ error) {
	m, err := c.openMap()
	if err != nil {
		return none, err
	}
	return none, m.Delete(c.ctx, c.key())
}

func (c *call) query() (found api.Entries, _ error) {
	m, err := c.openMap()
	if err != nil {
		return found, err
	}
	q, err := c.receive[api.Query](maxQueryBytes)
	if err != nil {
		return found, err
	}
	if q.Limit < 0 || q.Limit > maxLimit {
		return found, api.BadRequest.Errorf("the limit is %d, and must be from 1 to %d; tail gives all of a map's entries", q.Limit, maxLimit)
	}
	size := 0
	err = m.Query(c.ctx, q.Where, func(e untyped.Entry) bool {
		size += len(e.Key.JSON) + len(e.Value.JSON)
		if found.More = len(found.Entries) == cmp.Or(q.Limit, defaultLimit) || size > maxResultBytes; !found.More {
			found.Entries = append(found.Entries, describeEntry(e))
		}
		return !found.More
	})
	return found, err
}

// tail sends its header once no change can be missed, and then an event a line. Its last line says why it has ended.
func (c *call) tail() error {
	contents, err := strconv.ParseBool(cmp.Or(c.r.URL.Query().Get("contents"), "false"))
	if err != nil {
		return api.BadRequest.Errorf("contents must be true or false")
	}
	m, err := c.openMap()
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "application/x-ndjson")
	out := lineStream{call: c}
	err = m.Tail(c.ctx, contents, func(e untyped.Event) error {
		return out.send(api.Event{Kind: e.Kind.String(), Key: e.Key, Old: e.Old, New: e.New, Time: e.Time})
	}, out.flush)
	if !out.close() {
		return err
	}
	_ = out.send(api.Failure{Error: c.classify(err)}) // or the caller has gone
	return nil
}
