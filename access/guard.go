package access

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/ramjet/ramjet/internal/trust"
)

// A Principal is a user or a program that may call a member. It needs a token, a password or both.
type Principal struct {
	// Name has no colon, which HTTP's basic authentication cannot carry.
	Name string
	// Token is given alone, so it should be long and random. Password is given with the name.
	Token, Password Secret
	// Permissions are the grants; see the package's documentation.
	Permissions []string
}

// Credentials are what a caller gives: a token, or a name and a password. With a token, the others are ignored.
type Credentials struct {
	// Name is the principal's, for a Password.
	Name string
	// Password and Token are as in [Principal].
	Password, Token Secret
}

var (
	// ErrUnauthenticated refuses credentials, and does not tell which part of them is wrong.
	ErrUnauthenticated = errors.New("the credentials are missing or wrong")
	// ErrExposed refuses an address that strangers could use or overhear.
	ErrExposed = errors.New("an address other than loopback needs both principals and TLS")
)

// A Guard knows a member's principals. With none it is open: everyone is a caller with every permission.
// It is safe for concurrent use.
type Guard struct {
	accounts []*account
	guesses  *guesses
}

// An account keeps digests, since those are of one length and can be compared in constant time.
// The digest of a secret that is not set is zero, which no credentials have.
type account struct {
	name, password, token digest
	caller                *Caller
}

type digest [sha256.Size]byte

func digestOf[S ~string](text S) digest { return sha256.Sum256([]byte(text)) }

// is returns 1 or 0.
func (d *digest) is(other *digest) int { return subtle.ConstantTimeCompare(d[:], other[:]) }

// NewGuard returns the guard for some principals, or their first mistake.
func NewGuard(principals []Principal) (*Guard, error) {
	g := &Guard{guesses: newGuesses()}
	for i, p := range principals {
		if p.Name == "" || strings.Contains(p.Name, ":") { // not shown, as it may be name:password
			return nil, fmt.Errorf("principal number %d has no name, or one with a colon", i+1)
		}
		if err := g.add(p); err != nil {
			return nil, fmt.Errorf("the principal %q: %w", p.Name, err)
		}
	}
	return g, nil
}

func (g *Guard) add(p Principal) error {
	if p.Token == "" && p.Password == "" {
		return errors.New("it has neither a token nor a password")
	}
	a := &account{name: digestOf(p.Name), caller: &Caller{name: p.Name}}
	if p.Password != "" {
		a.password = digestOf(p.Password)
	}
	if p.Token != "" {
		a.token = digestOf(p.Token)
	}
	switch {
	case p.Password != "" && strings.TrimSpace(string(p.Password)) == "":
		return errors.New("its password is blank")
	case strings.TrimSpace(string(p.Token)) != string(p.Token):
		return errors.New("its token has space or a line break around it, which HTTP cannot carry")
	}
	for _, other := range g.accounts {
		if other.name == a.name {
			return errors.New("there are two of that name")
		}
		if p.Token != "" && other.token == a.token {
			return fmt.Errorf("it has the same token as %q", other.caller.name)
		}
	}
	for _, text := range p.Permissions {
		granted, err := parseGrant(text)
		if err != nil {
			return err
		}
		a.caller.grants = append(a.caller.grants, granted)
	}
	g.accounts = append(g.accounts, a)
	return nil
}

// Open reports whether there are no principals.
func (g *Guard) Open() bool { return len(g.accounts) == 0 }

var anyone = &Caller{grants: []grant{{}}}

// Authenticate returns the caller that has the credentials, or an error that wraps [ErrUnauthenticated].
// Its time does not depend on which names exist, or on how much of a secret is right.
//
// Secrets of under 16 characters may be wrong 20 times, and then once in 10 seconds. Beyond that, right ones are refused too.
func (g *Guard) Authenticate(c Credentials) (*Caller, error) {
	if g.Open() {
		return anyone, nil
	}
	return g.guesses.try(cmp.Or(c.Token, c.Password), func() (*Caller, error) { return g.find(c) })
}

func (g *Guard) find(c Credentials) (*Caller, error) {
	name, password, token := digestOf(c.Name), digestOf(c.Password), digestOf(c.Token)
	found := -1
	for i, a := range g.accounts {
		right := a.token.is(&token)
		if c.Token == "" {
			right = a.name.is(&name) & a.password.is(&password)
		}
		found = subtle.ConstantTimeSelect(right, i, found)
	}
	if found < 0 {
		return nil, ErrUnauthenticated
	}
	return g.accounts[found].caller, nil
}

// CheckListen returns an error that wraps [ErrExposed] unless a host:port is on loopback,
// or there are both principals and TLS. It looks up no name.
func (g *Guard) CheckListen(address string, hasTLS bool) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if (g.Open() || !hasTLS) && !trust.IsLoopback(host) {
		return fmt.Errorf("address %q: %w", address, ErrExposed)
	}
	return nil
}
