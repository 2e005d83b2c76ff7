package hzserver

import (
	"errors"
	"slices"
	"uuid"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

func init() {
	s := clientService
	s.serve(hzproto.Ping, session, free, acknowledge)
	s.serve(hzproto.TriggerPartitionAssignment, session, free, acknowledge)
	s.add(0x000c, "Statistics", session, free, acknowledge)
	s.serve(hzproto.AddClusterViewListener, session, free, watchViews)
	// A write is answered only when it is safe, so there is never an event to say so.
	s.add(0x000f, "LocalBackupListener", session, free, func(*call, *none) (hzproto.UUID, error) { return uuid.New(), nil })

	s.serve(hzproto.CreateProxy, opens, free, createProxy)
	s.add(0x000e, "CreateProxies", opens, free, createProxies)
	s.add(0x0005, "DestroyProxy", writes, ordered, destroyProxy)
	s.add(0x0008, "GetDistributedObjects", usesGrid, gathering, listObjects)

	s.serve(hzproto.SendSchema, usesGrid, free, sendSchema)
	s.serve(hzproto.SendAllSchemas, usesGrid, free, func(k *call, schemas *[]hzproto.Schema) (none, error) { return none{}, k.publish(*schemas...) })
	s.serve(hzproto.FetchSchema, usesGrid, free, fetchSchema)
}

func acknowledge(*call, *none) (none, error) { return none{}, nil }

// proxyServices names the service of each kind of collection.
var proxyServices = map[shard.Space]string{
	shard.Maps: hzproto.MapService, shard.Caches: hzproto.CacheService, shard.Lists: hzproto.ListService,
	shard.ReplicatedMaps: "hz:impl:replicatedMapService",
}

func nameOfProxy(text, service string) (shard.Name, error) {
	for space, known := range proxyServices {
		if service == known {
			return nameIn(space, text)
		}
	}
	return shard.Name{}, refused("Ramjet has maps, caches, lists and replicated maps, and %.100q is of %.100s", text, service)
}

// proxies are names, each with its service.
type proxies []hzproto.Pair[string, string]

func (p proxies) names() (names []shard.Name, err error) {
	names = make([]shard.Name, len(p))
	for i := 0; i < len(p) && err == nil; i++ {
		names[i], err = nameOfProxy(p[i].Key, p[i].Value)
	}
	return names, err
}

// register has a collection listed even while it is empty.
func (k *call) register(name shard.Name) error {
	if err := name.Check(); err != nil {
		return illegal("%v", err)
	}
	_, err := k.server.catalog.proxies.addIfAbsent(k.ctx, name.String(), &name)
	return err
}

func createProxy(k *call, _ *hzproto.Proxy) (none, error) { return none{}, k.register(k.of.Name()) }

func createProxies(k *call, q *proxies) (none, error) {
	names, err := q.names()
	for i := 0; i < len(names) && err == nil; i++ {
		err = k.register(names[i])
	}
	return none{}, err
}

func destroyProxy(k *call, proxy *hzproto.Proxy) (none, error) { return destroy(k, &proxy.Name) }

func destroy(k *call, _ *string) (none, error) {
	name, catalog := k.of.Name(), &k.server.catalog
	err := errors.Join(k.of.Destroy(k.ctx), catalog.proxies.remove(k.ctx, name.String()))
	if name.Space == shard.Caches {
		err = errors.Join(err, catalog.caches.remove(k.ctx, name.Text))
	}
	return none{}, err
}

type objectInfo struct{ Service, Name string }

// listObjects lists the collections that a client has opened, or that are not empty, of those that the caller may open.
func listObjects(k *call, _ *none) (objects []objectInfo, _ error) {
	opened, err := k.server.catalog.proxies.all(k.ctx)
	if err != nil {
		return nil, err
	}
	filled, err := k.server.host.Grid.Names(k.ctx)
	listed := map[shard.Name]bool{}
	for _, name := range slices.Concat(opened, filled) {
		if service := proxyServices[name.Space]; service != "" && !listed[name] && opens.check(k.caller, name) == nil {
			if listed[name] = true; name.Space == shard.Caches {
				name.Text = hzproto.CachePrefix + name.Text
			}
			objects = append(objects, objectInfo{service, name.Text})
		}
	}
	return objects, err
}

// publish stores schemas. They belong to the whole grid, so any collection serves.
func (k *call) publish(schemas ...hzproto.Schema) (err error) {
	parsed := make([]*hzwire.Schema, len(schemas))
	for i, schema := range schemas {
		if parsed[i], err = schema.Parse(); err != nil {
			return hzproto.Errorf(hzproto.CodeSerialization, "the schema of %.100q: %v", schema.TypeName, err)
		}
	}
	return k.server.catalog.proxies.Publish(k.ctx, parsed)
}

// sendSchema says that all members have the schema, since each finds it in the store.
func sendSchema(k *call, q *struct{ Schema hzproto.Schema }) (members []hzproto.UUID, _ error) {
	view, _ := k.server.roster.view()
	for _, m := range view.Members {
		members = append(members, k.server.roster.uuid(m.ID))
	}
	return members, k.publish(q.Schema)
}

func fetchSchema(k *call, id *int64) (*hzproto.Schema, error) {
	schema, err := k.server.catalog.proxies.Schemas().Find(*id)
	if errors.Is(err, hzwire.ErrUnknownSchema) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return new(hzproto.SchemaOf(schema)), nil
}
