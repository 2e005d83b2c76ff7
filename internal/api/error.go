package api

import (
	"fmt"
	"net/http"
)

// A Kind is a class of [Error], for [errors.Is].
type Kind string

// The kinds.
const (
	BadRequest      Kind = "bad request"
	Unauthenticated Kind = "unauthenticated"
	Denied          Kind = "denied"
	NotFound        Kind = "not found"
	// Conflict is for a request that the present state of a job or the cluster rules out.
	Conflict Kind = "conflict"
	TooLarge Kind = "too large"
	// Unavailable is for a request that may succeed later. If it was for a change, that may have been made.
	Unavailable Kind = "unavailable"
	Internal    Kind = "internal"
)

func (k Kind) Error() string { return string(k) }

var statuses = map[Kind]int{
	BadRequest: http.StatusBadRequest, Unauthenticated: http.StatusUnauthorized, Denied: http.StatusForbidden,
	NotFound: http.StatusNotFound, Conflict: http.StatusConflict, TooLarge: http.StatusRequestEntityTooLarge,
	Unavailable: http.StatusServiceUnavailable, Internal: http.StatusInternalServerError,
}

// Status returns the kind's HTTP status.
func (k Kind) Status() int { return statuses[k] }

// Errorf returns an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// A Code tells an [Error] that has a known remedy from others of its kind, for [errors.Is].
type Code string

// The codes.
const (
	// NeedsKeyType is for a [Key] whose Type cannot be told from the map.
	NeedsKeyType Code = "needs key type"
	// NoConnection is the client's own, for an address that it could not connect to.
	NoConnection Code = "no connection"
)

func (c Code) Error() string { return string(c) }

// An Error is why a request has failed.
type Error struct {
	Kind    Kind   `json:"kind"`
	Code    Code   `json:"code,omitempty"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() []error {
	if e.Code == "" {
		return []error{e.Kind}
	}
	return []error{e.Kind, e.Code}
}

// A Failure is the body of an answer that is an error, and the last line of a stream that has failed.
type Failure struct {
	Error *Error `json:"error"`
}
