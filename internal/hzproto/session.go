package hzproto

import (
	"encoding/binary"
	"net"
	"strconv"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// The messages that keep a client connected.
var (
	Authenticate               = NewOp[Credentials, Welcome](0x0001, "Client.Authentication", Retryable)
	AuthenticateByToken        = NewOp[TokenCredentials, Welcome](0x0002, "Client.AuthenticationCustom", Retryable)
	AddClusterViewListener     = NewOp[None, None](0x0003, "Client.AddClusterViewListener", Once)
	CreateProxy                = NewOp[Proxy, None](0x0004, "Client.CreateProxy", Once)
	Ping                       = NewOp[None, None](0x000b, "Client.Ping", Retryable)
	TriggerPartitionAssignment = NewOp[None, None](0x0010, "Client.TriggerPartitionAssignment", Retryable)
	SendSchema                 = NewOp[struct{ Schema Schema }, []UUID](0x0013, "Client.SendSchema", Retryable) // answers with the members that have it
	FetchSchema                = NewOp[int64, *Schema](0x0014, "Client.FetchSchema", Retryable)
	SendAllSchemas             = NewOp[[]Schema, None](0x0015, "Client.SendAllSchemas", Retryable)

	MembersChanged    = AddClusterViewListener.Event[MembersView](0)
	PartitionsChanged = AddClusterViewListener.Event[PartitionsView](1)
)

// SerializationVersion is the only one that there is.
const SerializationVersion = 1

// Credentials are a client's first request.
type Credentials struct {
	ClusterName          string
	Username, Password   string `hz:"nullable"`
	Client               UUID
	ClientType           string
	SerializationVersion uint8
	ClientVersion        string
	ClientName           string
	Labels               []string
}

// TokenCredentials take the place of [Credentials] for a client that has a token, or custom credentials.
type TokenCredentials struct {
	ClusterName, Token   string
	Client               UUID
	SerializationVersion uint8
}

// A Status is the outcome of authentication.
type Status uint8

// A wrong cluster name counts as bad credentials.
const (
	Authenticated Status = iota
	BadCredentials
	WrongSerializationVersion
	NotAllowed
)

// Welcome answers [Credentials]. It has the parameters of protocol 2.0, which are enough for every client.
type Welcome struct {
	Status               Status
	Address              *Address
	Member               UUID
	SerializationVersion uint8
	ServerVersion        string
	PartitionCount       int32
	Cluster              UUID
	FailoverSupported    bool
}

// An Address is where a member listens.
type Address struct {
	Host string
	Port int32
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

// A MembersView lists a cluster's members. It replaces one with a lower version.
type MembersView struct {
	Version int32
	Members []Member
}

// A Member is one of a cluster's servers.
type Member struct {
	Address    Address
	UUID       UUID
	Attributes []Pair[string, string]
	Lite       bool
	Version    struct{ Major, Minor, Patch uint8 }
	Endpoints  []Pair[Endpoint, Address] `hz:"added"`
}

// An Endpoint is one of the purposes for which a member listens.
type Endpoint struct {
	Type       int32
	Identifier string `hz:"nullable"`
}

// A PartitionsView lists the partitions that each member owns. It replaces one with a lower version.
type PartitionsView struct {
	Version int32
	Owned   []Pair[UUID, []int32]
}

// A Proxy names a distributed object.
type Proxy struct{ Name, Service string }

// The services of a [Proxy].
const (
	MapService   = "hz:impl:mapService"
	CacheService = "hz:impl:cacheService"
	ListService  = "hz:impl:listService"
)

// A Schema is a Compact schema as messages carry it.
type Schema struct {
	TypeName string
	Fields   []SchemaField
}

// A SchemaField has one of Compact's numbered kinds.
type SchemaField struct {
	Name string
	Kind int32
}

// SchemaOf is the inverse of [Schema.Parse].
func SchemaOf(schema *hzwire.Schema) (s Schema) {
	b, _ := schema.MarshalBinary()
	next := func() (name string, number int32) {
		end := 4 + binary.BigEndian.Uint32(b)
		name, number, b = string(b[4:end]), int32(binary.BigEndian.Uint32(b[end:])), b[end+4:]
		return name, number
	}
	for s.TypeName, _ = next(); len(b) > 0; {
		name, kind := next()
		s.Fields = append(s.Fields, SchemaField{name, kind})
	}
	return s
}

// Parse checks the schema and lays out its fields.
func (s Schema) Parse() (*hzwire.Schema, error) {
	var b []byte
	add := func(name string, number int32) {
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(name))), name...)
		b = binary.BigEndian.AppendUint32(b, uint32(number))
	}
	add(s.TypeName, int32(len(s.Fields)))
	for _, f := range s.Fields {
		add(f.Name, f.Kind)
	}
	return hzwire.ParseSchema(b)
}
