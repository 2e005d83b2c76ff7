package hzserver

import (
	"math"
	"slices"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

type createCacheRequest struct{ Config hzproto.CacheConfig }

func init() {
	cacheService.serve(hzproto.CacheGetConfig, opens, free, func(k *call, _ *hzproto.CacheNames) (*hzproto.CacheConfig, error) { return k.cacheConfig() })
	cacheService.add(0x1306, "CreateConfig", writes, free, createCache)
}

// cacheConfig returns the configuration that a client created the cache with. One that Go code has
// configured or filled gets the default, and any other does not exist.
func (k *call) cacheConfig() (*hzproto.CacheConfig, error) {
	name, config := k.of.Name().Text, k.of.Config()
	if created, err := k.server.catalog.caches.get(k.ctx, name); created != nil || err != nil {
		return created, err
	}
	if config == (shard.Config{}) && !slices.Contains(k.server.host.Caches, name) {
		if n, err := k.of.Len(k.ctx); n == 0 || err != nil {
			return nil, err
		}
	}
	return &hzproto.CacheConfig{
		Name: name, ManagerPrefix: hzproto.CachePrefix, Backups: 1, InMemoryFormat: "BINARY", StoreByValue: true,
		KeyClass: "java.lang.Object", ValueClass: "java.lang.Object", ExpiryPolicyFactory: Data(eternalPolicy),
		Eviction:    hzproto.EvictionConfig{Size: math.MaxInt32, MaxSizePolicy: "ENTRY_COUNT", Policy: "LRU"},
		MergePolicy: hzproto.MergePolicyConfig{Policy: "com.hazelcast.spi.merge.PutIfAbsentMergePolicy", BatchSize: 100},
		Journal:     &hzproto.JournalConfig{Enabled: config.JournalCapacity > 0, Capacity: int32(min(max(config.JournalCapacity, 1), math.MaxInt32))},
		HotRestart:  &hzproto.PersistenceConfig{}, MerkleTree: &hzproto.MerkleTreeConfig{Depth: 10},
	}, nil
}

// createCache keeps the configuration for other clients, and returns the one that the cache had. It is
// Config.Grid that governs the cache, so what would need the client's code is refused.
func createCache(k *call, q *createCacheRequest) (*hzproto.CacheConfig, error) {
	config := &q.Config
	switch {
	case len(config.LoaderFactory) > 0:
		return nil, foreignCode("cache's loader factory", config.LoaderFactory)
	case len(config.WriterFactory) > 0:
		return nil, foreignCode("cache's writer factory", config.WriterFactory)
	case len(config.Eviction.Comparator) > 0 || config.Eviction.ComparatorClass != "":
		return nil, refused("the cache has an eviction comparator, and Ramjet runs no client's code")
	case string(config.ExpiryPolicyFactory) != eternalPolicy:
		return nil, refuseExpiry(config.ExpiryPolicyFactory)
	}
	return k.server.catalog.caches.addIfAbsent(k.ctx, k.of.Name().Text, config)
}
