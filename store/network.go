package store

import "crypto/tls"

// A Network says how the members that share a store reach and trust each other.
type Network struct {
	// Host is where a member listens unless it is told otherwise. Empty is loopback.
	Host string
	// Secret is the same on all members, which derive their certificates from it.
	Secret string
	// TLS holds this member's certificate and the authority of the others', in place of a Secret.
	TLS *tls.Config
}
