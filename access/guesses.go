package access

import (
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/time/rate"

	"github.com/ramjet/ramjet/internal/trust"
)

// A guard lets this many short secrets be wrong at once, and then one in each interval.
const (
	mostGuesses   = 20
	guessInterval = 10 * time.Second
)

var errGuessing = fmt.Errorf("%w, or cannot be checked now: after many wrong ones, a secret of under %d characters is refused for %v",
	ErrUnauthenticated, trust.MinSecretLength, guessInterval)

// guesses bounds how fast short secrets can be tried. The bound is for all callers together, since an address
// is easily changed. Long secrets are exempt, so that nobody can lock their holders out.
type guesses struct {
	mu    sync.Mutex // keeps guesses that come together from sharing one allowance
	wrong *rate.Limiter
}

func newGuesses() *guesses {
	return &guesses{wrong: rate.NewLimiter(rate.Every(guessInterval), mostGuesses)}
}

// try returns what check makes of a secret, unless that is short and too many have been wrong.
func (g *guesses) try(secret Secret, check func() (*Caller, error)) (*Caller, error) {
	if secret == "" || utf8.RuneCountInString(string(secret)) >= trust.MinSecretLength {
		return check()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.wrong.Tokens() < 1 {
		return nil, errGuessing
	}
	caller, err := check()
	if err != nil {
		g.wrong.Allow()
	}
	return caller, err
}
