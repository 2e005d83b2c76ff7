// Package trust decides how members know each other. Loopback needs nothing.
// Any other address needs a secret or certificates, and with either, all
// traffic is under mutual TLS 1.3.
package trust

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// ErrExposed refuses an address beyond loopback that nothing would protect.
var ErrExposed = errors.New("an address other than loopback needs a cluster secret or TLS certificates")

// Mutual returns the configuration for both ends of a connection between
// members, or nil if there is neither a secret nor certificates.
func Mutual(secret string, certificates *tls.Config) (*tls.Config, error) {
	switch {
	case secret != "" && certificates != nil:
		return nil, errors.New("give a cluster secret or TLS certificates, not both")
	case secret != "":
		var err error
		if certificates, err = fromSecret(secret); err != nil {
			return nil, err
		}
	case certificates == nil:
		return nil, nil
	}
	if err := checkCertificates(certificates); err != nil {
		return nil, fmt.Errorf("the TLS configuration %w", err)
	}
	mutual := certificates.Clone()
	mutual.MinVersion = tls.VersionTLS13
	mutual.ClientAuth = tls.RequireAndVerifyClientCert
	mutual.RootCAs = cmp.Or(certificates.RootCAs, certificates.ClientCAs)
	mutual.ClientCAs = cmp.Or(certificates.ClientCAs, certificates.RootCAs)
	mutual.SessionTicketsDisabled = true
	return mutual, nil
}

func checkCertificates(c *tls.Config) error {
	switch {
	case c.InsecureSkipVerify:
		return errors.New("sets InsecureSkipVerify, and members always verify each other")
	case c.GetConfigForClient != nil:
		return errors.New("sets GetConfigForClient, which could skip verification")
	case c.RootCAs == nil && c.ClientCAs == nil: // the system's authorities would admit strangers
		return errors.New("names no authority: set RootCAs to the one that signs the members' certificates")
	case len(c.Certificates) == 0 && (c.GetCertificate == nil || c.GetClientCertificate == nil):
		return errors.New("has no certificate: set Certificates, or both GetCertificate and GetClientCertificate")
	case c.MaxVersion != 0 && c.MaxVersion < tls.VersionTLS13:
		return errors.New("rules out TLS 1.3")
	}
	return nil
}

// CheckAddress returns [ErrExposed] unless a host:port is on loopback, or
// mutual, from [Mutual], protects it. It looks up no name.
func CheckAddress(address string, mutual *tls.Config) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if mutual == nil && !IsLoopback(host) {
		return fmt.Errorf("address %q: %w", address, ErrExposed)
	}
	return nil
}

// IsLoopback reports whether only this machine can reach a host.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// IsWildcard reports whether listening on a host means on every interface, so
// that it tells others nothing about where to connect.
func IsWildcard(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsUnspecified() || host == ""
}

// Client returns mutual as it must be to dial a host:port. The peer's
// certificate has to name that host, unless mutual has a ServerName.
func Client(mutual *tls.Config, address string) *tls.Config {
	if mutual.ServerName != "" {
		return mutual
	}
	client := mutual.Clone()
	client.ServerName, _, _ = net.SplitHostPort(address) // without one, the handshake fails
	return client
}
