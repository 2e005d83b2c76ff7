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
	s.serve(hzproto.Ping, free, acknowledge)
	s.serve(hzproto.TriggerPartitionAssignment, free, acknowledge)
	s.add(0x000c, "Statistics", free, acknowledge)
	s.serve(hzproto.AddClusterViewListener, free, watchViews)
	// A write is answered only when it is safe, so there is never an event to say so.
	s.add(0x000f, "LocalBackupListener", free, func(*call, *none) (hzproto.UUID, error) { return uuid.New(), nil })

	s.serve(hzproto.CreateProxy, free, createProxy)
	s.add(0x000e, "CreateProxies", free, createProxies)
	s.add(0x0005, "DestroyProxy", ordered, destroyProxy)
	s.add(0x0008, "GetDistributedObjects", gathering, listObjects)

	s.serve(hzproto.SendSchema, free, sendSchema)
	s.serve(hzproto.SendAllSchemas, free, func(k *call, schemas *[]hzproto.Schema) (none, error) { return none{}, k.publish(*schemas...) })
	s.serve(hzproto.FetchSchema, free, fetchSchema)
}

func acknowledge(*call, *none) (none, error) { return none{}, nil }

// proxyServices names the service of each kind of collection.
var proxyServices = map[shard.Space]string{
	shard.Maps: hzproto.MapService, shard.Caches: hzproto.CacheService, shard.Lists: hzproto.ListService,
	shard.ReplicatedMaps: "hz:impl:replicatedMapService",
}

func (k *call) open(proxy *hzproto.Proxy) (err error) {
	for space, service := range proxyServices {
		if service == proxy.Service {
			k.of, err = k.server.collection(space, proxy.Name)
			return err
		}
	}
	return refused("Ramjet has maps, caches, lists and replicated maps, and %.100q is of %.100s", proxy.Name, proxy.Service)
}

func createProxy(k *call, proxy *hzproto.Proxy) (none, error) {
	err := k.open(proxy)
	if err == nil {
		_, err = k.server.catalog.proxies.addIfAbsent(k.ctx, k.of.Name().String(), new(k.of.Name()))
	}
	return none{}, err
}

func createProxies(k *call, proxies *[]hzproto.Pair[string, string]) (_ none, err error) {
	for i := 0; i < len(*proxies) && err == nil; i++ {
		_, err = createProxy(k, &hzproto.Proxy{Name: (*proxies)[i].Key, Service: (*proxies)[i].Value})
	}
	return none{}, err
}

func destroyProxy(k *call, proxy *hzproto.Proxy) (none, error) {
	if err := k.open(proxy); err != nil {
		return none{}, err
	}
	return destroy(k, &proxy.Name)
}

func destroy(k *call, _ *string) (none, error) {
	name, catalog := k.of.Name(), &k.server.catalog
	err := errors.Join(k.of.Destroy(k.ctx), catalog.proxies.remove(k.ctx, name.String()))
	if name.Space == shard.Caches {
		err = errors.Join(err, catalog.caches.remove(k.ctx, name.Text))
	}
	return none{}, err
}

type objectInfo struct{ Service, Name string }

// listObjects lists the collections that a client has opened, or that are not empty.
func listObjects(k *call, _ *none) (objects []objectInfo, _ error) {
	opened, err := k.server.catalog.proxies.all(k.ctx)
	if err != nil {
		return nil, err
	}
	filled, err := k.server.host.Grid.Names(k.ctx)
	listed := map[shard.Name]bool{}
	for _, name := range slices.Concat(opened, filled) {
		if service := proxyServices[name.Space]; service != "" && !listed[name] {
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
