package transport

import (
	"errors"
	"fmt"
)

const (
	// MaxMessageSize is the most bytes in a request or a response.
	MaxMessageSize = 1 << 30
	// MaxHeaderSize is the most bytes in a dedicated connection's header.
	MaxHeaderSize = 1 << 20
)

var (
	// ErrUnreachable reports a call that was certainly not delivered, as when
	// the peer is down, refuses this member, or has no such service yet.
	ErrUnreachable = errors.New("the member is unreachable")
	// ErrBroken reports a call that lost its connection, and may have been delivered.
	ErrBroken = errors.New("the connection to the member broke")
	// ErrTooLarge refuses a request or header that is past its limit.
	ErrTooLarge = errors.New("too large")

	errClosed = errors.New("this member's endpoint is closed")
)

// A RemoteError is what a handler returned in place of a response.
type RemoteError struct{ Text string }

func (e *RemoteError) Error() string { return e.Text }

func tooLarge(what string, size, limit int) error {
	return fmt.Errorf("the %s is %w: it has %d bytes, and the limit is %d", what, ErrTooLarge, size, limit)
}

// failure marks a cause as ErrUnreachable or ErrBroken. It keeps only the
// cause's text, so that a timeout of ours never looks like the caller's.
func failure(kind error, address string, cause error) error {
	return fmt.Errorf("%w: %s: %s", kind, address, cause.Error())
}
