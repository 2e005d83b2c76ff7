package hzproto

// CacheConfig is a cache's configuration. Its Data are serialized Java objects.
type CacheConfig struct {
	Name                      string
	ManagerPrefix, URI        string `hz:"nullable"`
	Backups, AsyncBackups     int32
	InMemoryFormat            string
	Eviction                  EvictionConfig
	WANReplication            *WANReplicationRef
	KeyClass, ValueClass      string
	LoaderFactory             Data `hz:"nullable"`
	WriterFactory             Data `hz:"nullable"`
	ExpiryPolicyFactory       Data
	ReadThrough, WriteThrough bool
	StoreByValue              bool
	Management, Statistics    bool
	HotRestart                *PersistenceConfig
	Journal                   *JournalConfig
	SplitBrainProtection      string `hz:"nullable"`
	Listeners                 []Data `hz:"nullable"`
	MergePolicy               MergePolicyConfig
	NoEntryInvalidationEvents bool
	PartitionLostListeners    []ListenerConfig  `hz:"nullable"`
	MerkleTree                *MerkleTreeConfig `hz:"added"`
	Persistence               PersistenceConfig `hz:"added"`
	UserCodeNamespace         string            `hz:"added,nullable"`
}

// EvictionConfig is part of a [CacheConfig].
type EvictionConfig struct {
	Size                  int32
	MaxSizePolicy, Policy string
	ComparatorClass       string `hz:"nullable"`
	Comparator            Data   `hz:"nullable"`
}

// WANReplicationRef is part of a [CacheConfig].
type WANReplicationRef struct {
	Name, MergePolicyClass string
	Filters                []string `hz:"nullable"`
	Republishing           bool
}

// PersistenceConfig is part of a [CacheConfig].
type PersistenceConfig struct{ Enabled, Fsync bool }

// JournalConfig is part of a [CacheConfig].
type JournalConfig struct {
	Enabled              bool
	Capacity, TTLSeconds int32
}

// MergePolicyConfig is part of a [CacheConfig].
type MergePolicyConfig struct {
	Policy    string
	BatchSize int32
}

// ListenerConfig is part of a [CacheConfig].
type ListenerConfig struct {
	Type                int32
	Implementation      Data   `hz:"nullable"`
	Class               string `hz:"nullable"`
	IncludeValue, Local bool
}

// MerkleTreeConfig is part of a [CacheConfig].
type MerkleTreeConfig struct {
	Enabled    bool
	Depth      int32
	EnabledSet bool `hz:"added"`
}
