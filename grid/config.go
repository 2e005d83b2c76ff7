package grid

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Config configures maps and caches, by name or by a pattern in which one * stands for any text.
// A name wins over a pattern, and a longer pattern over a shorter one.
type Config struct {
	// Maps and Caches are by name or pattern. One that none matches has the zero MapConfig.
	Maps, Caches map[string]MapConfig
}

// A MapConfig is for one map or cache. Its zero value keeps every entry, and has no journal.
type MapConfig struct {
	// JournalCapacity is how many of the latest events are kept for the whole map, however the keys are spread.
	// With 0 there is no journal, unless a reader switches it on; it then keeps 10,000.
	JournalCapacity int
	// JournalMemory is how many bytes of older events each member keeps for readers that still need them. The default is 1 GiB.
	JournalMemory int
	// TTL is how long an entry lasts after it was last written.
	TTL time.Duration
	// MaxEntries is the size past which the entries that were least recently used are evicted.
	// In a cluster, each member keeps to its share of it.
	MaxEntries int
}

// Validate returns the configuration's mistakes.
func (c Config) Validate() error {
	var mistakes []error
	for _, configs := range []map[string]MapConfig{c.Maps, c.Caches} {
		for name, m := range configs {
			if m.JournalCapacity < 0 || m.JournalMemory < 0 || m.TTL < 0 || m.MaxEntries < 0 {
				mistakes = append(mistakes, fmt.Errorf("the configuration of %q has a negative number: %+v", name, m))
			}
			if strings.Count(name, "*") > 1 {
				mistakes = append(mistakes, fmt.Errorf("the pattern %q has more than one *", name))
			}
		}
	}
	return errors.Join(mistakes...)
}

// Map returns the configuration of a map.
func (c Config) Map(name string) MapConfig { return match(c.Maps, name) }

// Cache returns the configuration of a cache.
func (c Config) Cache(name string) MapConfig { return match(c.Caches, name) }

func match(configs map[string]MapConfig, name string) MapConfig {
	if exact, ok := configs[name]; ok {
		return exact
	}
	best := ""
	for pattern := range configs {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		rest, starts := strings.CutPrefix(name, prefix)
		better := len(pattern) > len(best) || len(pattern) == len(best) && pattern > best
		if wild && starts && strings.HasSuffix(rest, suffix) && better {
			best = pattern
		}
	}
	return configs[best]
}
