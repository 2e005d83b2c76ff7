package store

import (
	"fmt"

	"github.com/ramjet/ramjet/access"
)

// Format implements [fmt.Formatter], and shows no secret.
func (n Network) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "network(host %q, secret %q, TLS %t)", n.Host, access.Secret(n.Secret), n.TLS != nil)
}

// MarshalText is Format, for JSON and logs.
func (n Network) MarshalText() ([]byte, error) { return fmt.Append(nil, n), nil }
