package hzserver

import (
	"cmp"
	"fmt"
	"io"
	"time"
	"uuid"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
)

// The release of Hazelcast whose clients are served.
const majorVersion, minorVersion = 5, 7

// authenticate reads the greeting and one small message, and returns nil if the client may send more.
func (c *conn) authenticate(reader *hzproto.Reader) error {
	limits := &c.server.limits
	c.expectWithin(limits.toGreet)
	_ = c.socket.SetWriteDeadline(time.Now().Add(limits.toGreet))
	var greeting [len(hzproto.Greeting)]byte
	if _, err := io.ReadFull(c.stream, greeting[:]); err != nil {
		return fmt.Errorf("waiting for its greeting: %w", err)
	}
	if string(greeting[:]) != hzproto.Greeting {
		return fmt.Errorf("it opens with %q, and not as a Hazelcast client does, or with TLS", greeting)
	}
	reader.Limit = limits.greeting
	m, err := reader.Next()
	if err != nil {
		return fmt.Errorf("waiting for its credentials: %w", err)
	}
	reader.Limit = hzproto.MaxMessage

	switch m.Type() {
	case hzproto.Authenticate.Type:
		return c.logIn(hzproto.Authenticate, m, func(q *hzproto.Credentials) applicant {
			return applicant{access.Credentials{Name: q.Username, Password: access.Secret(q.Password)}, q.ClusterName, q.Client, q.SerializationVersion}
		})
	case hzproto.AuthenticateByToken.Type:
		return c.logIn(hzproto.AuthenticateByToken, m, func(q *hzproto.TokenCredentials) applicant {
			return applicant{access.Credentials{Token: access.Secret(q.Token)}, q.ClusterName, q.Client, q.SerializationVersion}
		})
	}
	return c.turnAway(m, fmt.Errorf("%s came first, but a client must authenticate", nameOf(m.Type())))
}

// An applicant is what a client says of itself, in either way of authenticating.
type applicant struct {
	credentials   access.Credentials
	cluster       string
	client        hzproto.UUID
	serialization uint8
}

func (c *conn) logIn[Q any](op *hzproto.Op[Q, hzproto.Welcome], m hzproto.Message, applicantOf func(*Q) applicant) error {
	var request Q
	if err := op.ReadRequest(m, &request); err != nil {
		return c.turnAway(m, err)
	}
	status, refusal := c.judge(applicantOf(&request))
	welcome := c.server.welcome(status)
	if err := c.sendMessage(func(dst []byte) []byte { return op.AppendResponse(dst, m.Correlation(), &welcome) }); err != nil {
		return err
	}
	return refusal
}

func (c *conn) turnAway(m hzproto.Message, why error) error {
	c.fail(m.Correlation(), hzproto.Errorf(hzproto.CodeAuthentication, "%v", why))
	return why
}

func (c *conn) judge(a applicant) (_ hzproto.Status, err error) {
	if c.caller, err = c.server.host.Guard.Authenticate(a.credentials); err != nil {
		return hzproto.BadCredentials, err
	}
	// A client chooses its id. It must not be able to take the place of another principal's listeners.
	c.client = uuidOf(fmt.Sprint(c.caller.Name(), ":", cmp.Or(a.client, uuid.New())))
	switch ours := c.server.config.ClusterName; {
	case a.cluster != ours:
		return hzproto.BadCredentials, fmt.Errorf("it asks for the cluster %.100q, and this is %q", a.cluster, ours)
	case a.serialization != hzproto.SerializationVersion:
		return hzproto.WrongSerializationVersion, fmt.Errorf("it has serialization version %d", a.serialization)
	case !c.server.admit(c):
		return hzproto.NotAllowed, fmt.Errorf("the member has %d clients, which is the limit", c.server.limits.connections)
	}
	return hzproto.Authenticated, nil
}

// welcome tells a client that is refused nothing about the cluster.
func (s *Server) welcome(status hzproto.Status) hzproto.Welcome {
	w := hzproto.Welcome{Status: status, SerializationVersion: hzproto.SerializationVersion, PartitionCount: -1}
	if status == hzproto.Authenticated {
		w.Address, w.Member, w.Cluster = &s.roster.address, s.roster.picture().self, uuidOf(s.host.Token)
		w.ServerVersion, w.PartitionCount = fmt.Sprintf("%d.%d.0", majorVersion, minorVersion), hzwire.Partitions
	}
	return w
}
