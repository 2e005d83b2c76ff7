package jetstream

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Format implements [fmt.Formatter], and shows no secret.
func (e Embedded) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "embedded(dir %q, peers %q)", e.Dir, withoutCredentials(strings.Join(e.Peers, ",")))
}

// MarshalText is Format, for JSON and logs.
func (e Embedded) MarshalText() ([]byte, error) { return fmt.Append(nil, e), nil }

// Format implements [fmt.Formatter], and shows neither the secret nor the URL's credentials.
func (e External) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "external(%q)", withoutCredentials(e.URL))
}

// MarshalText is Format, for JSON and logs.
func (e External) MarshalText() ([]byte, error) { return fmt.Append(nil, e), nil }

// withoutCredentials drops all up to the last '@' of some addresses, since a password may hold a comma.
func withoutCredentials(addresses string) string {
	if at := strings.LastIndexByte(addresses, '@'); at >= 0 {
		return "..." + addresses[at:]
	}
	return addresses
}

// refuseCredentials comes before any error that would quote an address.
func (e Embedded) refuseCredentials() error {
	if slices.ContainsFunc(append([]string{e.Listen, e.Advertise}, e.Peers...), func(a string) bool { return strings.Contains(a, "@") }) {
		return errors.New("an address of the store has an '@'; give only host:port, and set Secret")
	}
	return nil
}
