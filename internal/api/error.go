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

// An Error is why a request has failed.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Kind }

// A Failure is the body of an answer that is an error, and the last line of a stream that has failed.
type Failure struct {
	Error *Error `json:"error"`
}
