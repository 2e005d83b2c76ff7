package console

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/api"
)

// A call is one request. It reads the request's body and writes the answer's, and gives up on a peer that stalls.
type call struct {
	*Handler
	route route
	w     http.ResponseWriter
	r     *http.Request

	caller *access.Caller
	ctx    context.Context
	// answered is set once the status has been sent.
	answered bool
}

// stallTimeout is how long a peer may take to send anything of a body, or to take in a piece of one.
const (
	stallTimeout = 30 * time.Second
	pieceSize    = 64 << 10
)

// unlessStalled runs a transfer under a deadline. Those are set in vain behind middleware that hides the connection.
func unlessStalled(setDeadline func(time.Time) error, transfer func() error) error {
	_ = setDeadline(time.Now().Add(stallTimeout))
	err := transfer()
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		_ = setDeadline(time.Time{})
	}
	return err
}

func (c *call) Read(p []byte) (n int, err error) {
	err = unlessStalled(http.NewResponseController(c.w).SetReadDeadline, func() error {
		n, err = c.r.Body.Read(p)
		return err
	})
	return n, err
}

func (c *call) Write(p []byte) (written int, err error) {
	c.answered = true
	for written < len(p) && err == nil {
		err = unlessStalled(http.NewResponseController(c.w).SetWriteDeadline, func() error {
			n, err := c.w.Write(p[written:min(written+pieceSize, len(p))])
			written += n
			return err
		})
	}
	return written, err
}

func (c *call) flush() error {
	c.answered = true
	control := http.NewResponseController(c.w)
	return unlessStalled(control.SetWriteDeadline, control.Flush)
}

// body returns the request's body, which fails past a limit. One that declares such a length is refused unread.
func (c *call) body(limit int64) (io.Reader, error) {
	if c.r.ContentLength > limit {
		return nil, &http.MaxBytesError{Limit: limit}
	}
	return http.MaxBytesReader(c.w, io.NopCloser(c), limit), nil
}

// answering returns a route's function that sends what another returns, as JSON.
func answering[T any](answer func(*call) (T, error)) func(*call) error {
	return func(c *call) error {
		value, err := answer(c)
		if err != nil {
			return err
		}
		return c.send(http.StatusOK, value)
	}
}

func (c *call) send[T any](status int, value T) error {
	line, err := marshalLine(value)
	if err != nil {
		return api.Internal.Errorf("encoding the answer: %v", err)
	}
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_, _ = c.Write(line) // or the caller has gone
	return nil
}
