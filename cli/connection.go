package cli

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/hazelcast"
)

// A ConnectionKind lets the configuration file declare data connections of one kind. A program links only the kinds that it lists.
type ConnectionKind struct {
	name     string
	settings reflect.Type
	connect  func(reflect.Value) (core.DataConnection, error)
}

// Connection returns the kind whose connections are the tables [connections.KIND.NAME]. Each is decoded into a struct S,
// by its `toml` tags, and given to connect. S may have fields of the types [Secret], [TLS], [Path] and [Duration].
func Connection[S any](kind string, connect func(S) (core.DataConnection, error)) ConnectionKind {
	return ConnectionKind{kind, reflect.TypeFor[S](), func(v reflect.Value) (core.DataConnection, error) { return connect(v.Interface().(S)) }}
}

// declared are the file's data connections. tables is a struct with a map for each kind.
type declared struct {
	kinds  []ConnectionKind
	tables reflect.Value
}

func tablesFor(kinds []ConnectionKind) reflect.Type {
	fields := make([]reflect.StructField, len(kinds))
	for i, kind := range kinds {
		fields[i] = reflect.StructField{
			Name: fmt.Sprint("Kind", i), Type: reflect.MapOf(reflect.TypeFor[string](), kind.settings),
			Tag: reflect.StructTag(fmt.Sprintf("toml:%q", kind.name)),
		}
	}
	return reflect.StructOf(fields)
}

func (d declared) connect() (map[string]core.DataConnection, error) {
	all := map[string]core.DataConnection{}
	for i, kind := range d.kinds {
		for key, settings := range d.tables.Field(i).Seq2() {
			name := key.String()
			if all[name] != nil {
				return nil, fmt.Errorf("two data connections are named %q", name)
			}
			var err error
			if all[name], err = kind.connect(settings); err != nil {
				return nil, fmt.Errorf("connections.%s.%s: %w", kind.name, name, err)
			}
		}
	}
	return all, nil
}

func (d declared) kindNames() (names []string) {
	for _, kind := range d.kinds {
		names = append(names, kind.name)
	}
	return slices.Sorted(slices.Values(names))
}

type hazelcastSettings struct {
	Addresses      []string `toml:"addresses"`
	ClusterName    string   `toml:"cluster-name"`
	Username       string   `toml:"username"`
	Password       Secret   `toml:"password"`
	TLS            *TLS     `toml:"tls"`
	OnlyAddresses  bool     `toml:"only-addresses"`
	ConnectTimeout Duration `toml:"connect-timeout"`
	Timeout        Duration `toml:"timeout"`
}

var hazelcastKind = Connection("hazelcast", func(s hazelcastSettings) (core.DataConnection, error) {
	if len(s.Addresses) == 0 {
		return nil, errors.New("it has no addresses")
	}
	password, passwordErr := s.Password.Read()
	secured, tlsErr := s.TLS.Load()
	return hazelcast.ClientConfig{
		Addresses: s.Addresses, ClusterName: s.ClusterName, Username: s.Username, Password: password, TLS: secured,
		OnlyAddresses: s.OnlyAddresses, ConnectTimeout: s.ConnectTimeout.Duration, Timeout: s.Timeout.Duration,
	}, errors.Join(passwordErr, tlsErr)
})
