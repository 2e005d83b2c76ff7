package hzserver

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"time"
	"uuid"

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

	var credentials hzproto.Credentials
	if m.Type() != hzproto.Authenticate.Type {
		err = fmt.Errorf("%s came first, but a client must authenticate with a cluster name, and a username and password if any", nameOf(m.Type()))
	} else {
		err = hzproto.Authenticate.ReadRequest(m, &credentials)
	}
	if err != nil {
		c.fail(m.Correlation(), hzproto.Errorf(hzproto.CodeAuthentication, "%v", err))
		return err
	}
	if c.client = credentials.Client; c.client == (hzproto.UUID{}) {
		c.client = uuid.New()
	}
	status, refusal := c.judge(&credentials)
	welcome := c.server.welcome(status)
	if err := c.sendMessage(func(dst []byte) []byte { return hzproto.Authenticate.AppendResponse(dst, m.Correlation(), &welcome) }); err != nil {
		return err
	}
	return refusal
}

func (c *conn) judge(given *hzproto.Credentials) (hzproto.Status, error) {
	config := &c.server.config
	switch {
	case sameSecret(given.Username, config.Username)&sameSecret(given.Password, config.Password) == 0:
		return hzproto.BadCredentials, errors.New("its username or password is wrong")
	case given.ClusterName != config.ClusterName:
		return hzproto.BadCredentials, fmt.Errorf("it asks for the cluster %.100q, and this is %q", given.ClusterName, config.ClusterName)
	case given.SerializationVersion != hzproto.SerializationVersion:
		return hzproto.WrongSerializationVersion, fmt.Errorf("it has serialization version %d", given.SerializationVersion)
	case !c.server.admit(c):
		return hzproto.NotAllowed, fmt.Errorf("the member has %d clients, which is the limit", c.server.limits.connections)
	}
	return hzproto.Authenticated, nil
}

// sameSecret returns 1 or 0, in a time that tells nothing about either.
func sameSecret(a, b string) int {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:])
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
