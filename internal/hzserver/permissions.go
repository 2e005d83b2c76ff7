package hzserver

import (
	"reflect"
	"strings"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

// A need is what a request asks of its caller. No handler can be added without one.
type need int

const (
	// session requests keep a client connected, and are for every principal.
	session need = iota + 1
	// usesGrid requests are about no one collection, and need a permission on any.
	usesGrid
	// opens requests need either permission on the collections that they name.
	opens
	reads
	// writes requests tell nothing of the contents, except whether a key that they remove was there.
	writes
	// updates requests are writes that return a value or depend on one, and so read too.
	updates
)

// admit stands between every request and its handler. Only if the caller
// has what the request needs does it open the request's collection.
func (s service) admit(k *call, n need, request any) error {
	switch n {
	case session:
		return nil
	case usesGrid:
		return k.caller.CheckGrid()
	}
	names, err := s.namesIn(request)
	if err != nil {
		return err
	}
	if alsoReads(request) {
		n = updates
	}
	for _, name := range names {
		if err := n.check(k.caller, name); err != nil {
			return err
		}
	}
	if len(names) == 1 {
		k.of, err = k.server.collection(names[0])
	}
	return err
}

func (n need) check(caller *access.Caller, name shard.Name) error {
	if n == opens && caller.Has(name.Permission(access.Write)) {
		return nil
	}
	if n != writes {
		if err := caller.Check(name.Permission(access.Read)); err != nil || n == opens || n == reads {
			return err
		}
	}
	return caller.Check(name.Permission(access.Write))
}

// alsoReads reports whether a parameter makes a write an update.
func alsoReads(request any) bool {
	switch q := request.(type) {
	case *cachePutRequest:
		return q.Get
	case *hzproto.CacheRemoveRequest:
		return len(q.Expected) > 0
	}
	return false
}

// namesIn returns the collections that a request is about.
func (s service) namesIn(request any) (names []shard.Name, err error) {
	var name shard.Name
	switch q := request.(type) {
	case *proxies:
		return q.names()
	case *hzproto.Proxy:
		name, err = nameOfProxy(q.Name, q.Service)
	case *createCacheRequest:
		name, err = nameIn(shard.Caches, q.Config.ManagerPrefix+q.Config.Name)
	default:
		first := reflect.ValueOf(request).Elem()
		for first.Kind() == reflect.Struct {
			first = first.Field(0)
		}
		name, err = nameIn(s.space, first.String())
	}
	return []shard.Name{name}, err
}

// nameIn returns the name of the collection that clients know by a text.
func nameIn(space shard.Space, text string) (shard.Name, error) {
	if space == shard.Caches {
		var prefixed bool
		if text, prefixed = strings.CutPrefix(text, hzproto.CachePrefix); !prefixed {
			return shard.Name{}, hzproto.Errorf(hzproto.CodeCacheMissing, "the cache's name %.100q does not start with %s", text, hzproto.CachePrefix)
		}
	}
	return shard.Name{Space: space, Text: text}, nil
}
