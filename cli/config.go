package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/grid"
)

type memberFlags struct {
	DataDir         string   `env:"RAMJET_DATA_DIR" placeholder:"DIR" help:"Keep jobs and maps here, so that they outlast the process."`
	Console         string   `env:"RAMJET_CONSOLE" placeholder:"HOST:PORT" help:"Serve the console here, or \"off\". For member and demo the default is ${console}."`
	HazelcastListen string   `env:"RAMJET_HAZELCAST_LISTEN" placeholder:"HOST:PORT" help:"Serve Hazelcast's clients here."`
	MemberName      string   `env:"RAMJET_MEMBER_NAME" placeholder:"NAME" help:"The member's name."`
	Peers           []string `env:"RAMJET_PEERS" placeholder:"HOST:PORT" help:"Join the cluster that has these storage peers."`
	PeerListen      string   `env:"RAMJET_PEER_LISTEN" placeholder:"HOST:PORT" help:"Be the storage peer at this address."`
	MemoryBudget    int32    `name:"memory-budget-mib" env:"RAMJET_MEMORY_BUDGET_MIB" placeholder:"MIB" help:"The most that the jobs' state may take. The default is 40% of the memory."`
	LogLevel        string   `env:"RAMJET_LOG_LEVEL" placeholder:"LEVEL" help:"One of debug, info, warn and error."`
}

// A setup is all that a member is started with.
type setup struct {
	ramjet.Config
	console    string // "" for none
	consoleTLS *tls.Config
}

// configure lays the file over the program's configuration, and the flags over that. console is the address by default.
func (s *session) configure(flags memberFlags, console string) (setup, error) {
	f, err := s.readFile()
	if err != nil {
		return setup{}, err
	}
	c := setup{Config: s.Config, console: cmp.Or(flags.Console, f.Console.Listen, console)}
	if c.console == "off" {
		c.console = ""
	}
	c.Name = cmp.Or(flags.MemberName, f.MemberName, c.Name)
	c.MemoryBudget = cmp.Or(int64(cmp.Or(flags.MemoryBudget, f.MemoryBudget))<<20, c.MemoryBudget)
	c.Listen, c.Advertise = cmp.Or(f.Cluster.Listen, c.Listen), cmp.Or(f.Cluster.Advertise, c.Advertise)
	c.Grid = grid.Config{Maps: overlay(c.Grid.Maps, mapConfigs(f.Maps)), Caches: overlay(c.Grid.Caches, mapConfigs(f.Caches))}

	var mistakes mistakes
	c.Logger = mistakes.take(s.logger(cmp.Or(flags.LogLevel, f.LogLevel)))("log-level")
	c.consoleTLS = mistakes.take(f.Console.TLS.loadServer())("console")
	c.Hazelcast = ramjet.HazelcastConfig{
		Listen:      cmp.Or(flags.HazelcastListen, f.Hazelcast.Listen, c.Hazelcast.Listen),
		Advertise:   cmp.Or(f.Hazelcast.Advertise, c.Hazelcast.Advertise),
		ClusterName: cmp.Or(f.Hazelcast.ClusterName, c.Hazelcast.ClusterName),
		TLS:         cmp.Or(mistakes.take(f.Hazelcast.TLS.loadServer())("hazelcast"), c.Hazelcast.TLS),
	}
	c.DataConnections = overlay(c.DataConnections, mistakes.take(f.connections.connect())("the configuration file"))
	c.Principals = withPrincipals(c.Principals, f.Principals, &mistakes)
	c.Store = mistakes.take(storeOf(c.Config, flags, f))("cluster")
	mistakes.add("maps", c.Grid.Validate())
	if guard := mistakes.take(access.NewGuard(c.Principals))("principals"); len(mistakes) == 0 {
		if c.console != "" {
			mistakes.add("the console", guard.CheckListen(c.console, c.consoleTLS != nil))
		}
		if c.Hazelcast.Listen != "" {
			mistakes.add("the Hazelcast port", guard.CheckListen(c.Hazelcast.Listen, c.Hazelcast.TLS != nil))
		}
	}
	return c, mistakes.err()
}

// mistakes gathers what is wrong with a configuration, so that all of it is reported at once.
type mistakes []error

func (m *mistakes) add(where string, err error) {
	if err != nil {
		*m = append(*m, fmt.Errorf("%s: %w", where, err))
	}
}

// take returns a function that notes err as a mistake in some place, and returns the value.
func (m *mistakes) take[T any](value T, err error) func(where string) T {
	return func(where string) T {
		m.add(where, err)
		return value
	}
}

func (m mistakes) err() error {
	if len(m) == 0 {
		return nil
	}
	return misuse("%v", errors.Join(m...))
}

func mapConfigs(tables map[string]mapTable) map[string]grid.MapConfig {
	configs := map[string]grid.MapConfig{}
	for name, t := range tables {
		configs[name] = grid.MapConfig{JournalCapacity: t.JournalCapacity, JournalMemory: t.JournalMemory, TTL: t.TTL.Duration, MaxEntries: t.MaxEntries}
	}
	return configs
}

// withPrincipals adds the file's principals, which replace those of the same names.
func withPrincipals(own []access.Principal, tables map[string]principalTable, mistakes *mistakes) []access.Principal {
	all := slices.DeleteFunc(slices.Clone(own), func(p access.Principal) bool { _, replaced := tables[p.Name]; return replaced })
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		t, before := tables[name], len(*mistakes)
		token := mistakes.take(t.Token.Read())("principals." + name + ".token")
		password := mistakes.take(t.Password.Read())("principals." + name + ".password")
		if len(*mistakes) == before {
			all = append(all, access.Principal{Name: name, Token: access.Secret(token), Password: access.Secret(password), Permissions: t.Permissions})
		}
	}
	return all
}

// overlay returns base with the entries of over, and changes neither.
func overlay[V any](base, over map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
