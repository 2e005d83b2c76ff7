package transport

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The handshake, in turns. It reads nothing ahead, so the connection can be handed on.
//
//	dialler   greeting
//	listener  greeting
//	dialler   proof
//	listener  verdict, proof
//	dialler   purpose
//	listener  verdict
const (
	magic   = "RAMJET"
	version = 1
)

type greeting struct {
	Magic   [len(magic)]byte
	Version uint16
	Nonce   [16]byte
}

type verdict struct{ Admitted bool }

// A purpose is what the dialler wants a connection for.
type purpose struct {
	dedicated bool
	service   string
	header    []byte
}

// purposePrefix precedes a purpose's service and header.
type purposePrefix struct {
	Dedicated               bool
	ServiceSize, HeaderSize uint32
}

var (
	errStranger  = errors.New("the peer is not a Ramjet member, or only one end uses TLS")
	errToken     = errors.New("the peer belongs to another cluster")
	errNoService = errors.New("the member does not offer the service")
)

func newGreeting() greeting {
	g := greeting{Magic: [len(magic)]byte([]byte(magic)), Version: version}
	_, _ = rand.Read(g.Nonce[:]) // never fails
	return g
}

func (g greeting) check() error {
	switch {
	case string(g.Magic[:]) != magic:
		return errStranger
	case g.Version != version:
		return fmt.Errorf("the peer speaks protocol version %d, and this member version %d", g.Version, version)
	}
	return nil
}

// proof is good for one role in one handshake, so it can be neither replayed nor reflected.
func proof(token []byte, role string, dialler, listener greeting) []byte {
	mac := hmac.New(sha256.New, token)
	mac.Write(slices.Concat([]byte(role), dialler.Nonce[:], listener.Nonce[:]))
	return mac.Sum(nil)
}

// An exchange reads and writes fixed-size values, and does nothing after its first error.
type exchange struct {
	conn io.ReadWriter
	err  error
}

func (x *exchange) send(values ...any) {
	var turn []byte
	for _, value := range values {
		if x.err == nil {
			turn, x.err = binary.Append(turn, binary.BigEndian, value)
		}
	}
	if x.err == nil {
		_, x.err = x.conn.Write(turn)
	}
}

func (x *exchange) receive(into any) {
	if x.err == nil {
		x.err = binary.Read(x.conn, binary.BigEndian, into)
	}
}

func (x *exchange) receiveBytes(size uint32) []byte {
	if x.err != nil {
		return nil
	}
	data := make([]byte, size)
	x.receive(data)
	return data
}

func (x *exchange) require(holds bool, otherwise error) {
	if x.err == nil && !holds {
		x.err = otherwise
	}
}

func (x *exchange) receiveVerdict(refusal error) {
	var v verdict
	x.receive(&v)
	x.require(v.Admitted, refusal)
}

func (x *exchange) sendVerdict(admitted bool, refusal error) {
	x.send(verdict{admitted})
	x.require(admitted, refusal)
}

// introduce is the dialler's side of the handshake.
func introduce(conn io.ReadWriter, token []byte, p purpose) error {
	x, ours, theirs := exchange{conn: conn}, newGreeting(), greeting{}
	x.send(ours)
	if x.receive(&theirs); x.err != nil {
		return fmt.Errorf("no greeting, as from a member with other credentials: %w", x.err)
	}
	x.err = theirs.check()
	x.send(proof(token, "dialler", ours, theirs))
	x.receiveVerdict(errToken)
	x.require(hmac.Equal(x.receiveBytes(sha256.Size), proof(token, "listener", ours, theirs)), errToken)
	x.send(purposePrefix{p.dedicated, uint32(len(p.service)), uint32(len(p.header))}, []byte(p.service), p.header)
	x.receiveVerdict(fmt.Errorf("%w %q", errNoService, p.service))
	return x.err
}

// admit is the listener's side of the handshake.
func admit(conn io.ReadWriter, token []byte, offers func(purpose) bool) error {
	x, ours, theirs := exchange{conn: conn}, newGreeting(), greeting{}
	x.receive(&theirs)
	if x.send(ours); x.err != nil { // also to another version, which can then name ours
		return x.err
	}
	x.err = theirs.check()
	x.sendVerdict(hmac.Equal(x.receiveBytes(sha256.Size), proof(token, "dialler", theirs, ours)), errToken)
	x.send(proof(token, "listener", theirs, ours))
	var prefix purposePrefix
	x.receive(&prefix)
	x.require(max(prefix.ServiceSize, prefix.HeaderSize) <= MaxHeaderSize, fmt.Errorf("the header is %w", ErrTooLarge))
	p := purpose{prefix.Dedicated, string(x.receiveBytes(prefix.ServiceSize)), x.receiveBytes(prefix.HeaderSize)}
	x.sendVerdict(x.err == nil && offers(p), errNoService)
	return x.err
}
