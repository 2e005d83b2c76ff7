package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/trust"
)

// Prefix is what the paths of the API begin with.
const Prefix = "/api/v1"

// A Client calls a console. Its methods are safe for concurrent use, and its fields must not change after the first.
// Their errors wrap a [Kind], or the error of their context. A console that cannot be reached is [Unavailable].
type Client struct {
	// URL is where the console is mounted, such as "http://127.0.0.1:8080". Without a scheme it has https if TLS is set.
	URL string
	// The credentials are a token, or a name and a password. They are sent in clear only to loopback.
	Token, Name, Password string
	TLS                   *tls.Config

	once sync.Once
	http *http.Client
}

func (c *Client) client() *http.Client {
	c.once.Do(func() {
		c.http = &http.Client{
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
				TLSClientConfig: c.TLS, TLSHandshakeTimeout: 10 * time.Second, ExpectContinueTimeout: 5 * time.Second,
			},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	})
	return c.http
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.client().CloseIdleConnections() }

func (c *Client) request(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	base := strings.TrimSuffix(c.URL, "/")
	switch {
	case strings.Contains(base, "://"):
	case c.TLS != nil:
		base = "https://" + base
	default:
		base = "http://" + base
	}
	r, err := http.NewRequestWithContext(ctx, method, base+path, body)
	switch {
	case err != nil || r.URL.Host == "" || r.URL.Scheme != "http" && r.URL.Scheme != "https":
		return nil, BadRequest.Errorf("the console's address is not a host:port, or a URL with http or https")
	case r.URL.User != nil:
		return nil, BadRequest.Errorf("the console's address must not hold credentials")
	case c.Token == "" && c.Name == "" && c.Password == "":
	case r.URL.Scheme == "http" && !trust.IsLoopback(r.URL.Hostname()):
		return nil, BadRequest.Errorf("credentials are not sent in clear to %s; use https", r.URL.Host)
	case c.Token != "":
		r.Header.Set("Authorization", "Bearer "+c.Token)
	default:
		r.SetBasicAuth(c.Name, c.Password)
	}
	return r, nil
}

// send returns the body of an answer that is a success.
func (c *Client) send(r *http.Request) (io.ReadCloser, error) {
	answer, err := c.client().Do(r)
	if err != nil {
		return nil, broken(r.Context(), "reaching the console at "+r.URL.Host, err)
	}
	if answer.StatusCode/100 == 2 {
		return answer.Body, nil
	}
	defer func() { _ = answer.Body.Close() }()
	var failure Failure
	if json.NewDecoder(io.LimitReader(answer.Body, 1<<20)).Decode(&failure) == nil && failure.Error != nil {
		return nil, failure.Error
	}
	return nil, Unavailable.Errorf("%s answered %q, which is not the answer of a console", r.URL.Host, answer.Status)
}

func (c *Client) open(ctx context.Context, path string) (io.ReadCloser, error) {
	r, err := c.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	return c.send(r)
}

func broken(ctx context.Context, doing string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", doing, ctx.Err())
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	failure := &Error{Kind: Unavailable, Message: fmt.Sprintf("%s: %v", doing, err)}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		failure.Code = NoConnection
	}
	return failure
}

// call sends input, unless it is nil, and decodes the answer.
func (c *Client) call[T any](ctx context.Context, method, path string, input any) (output T, err error) {
	var body bytes.Buffer
	if input != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false) // a JSON key is its bytes
		if err := encoder.Encode(input); err != nil {
			return output, BadRequest.Errorf("%v", err)
		}
	}
	r, err := c.request(ctx, method, Prefix+path, &body)
	if err != nil {
		return output, err
	}
	r.Header.Set("Content-Type", "application/json")
	answer, err := c.send(r)
	if err != nil {
		return output, err
	}
	defer func() { _ = answer.Close() }()
	if err := json.NewDecoder(answer).Decode(&output); err != nil {
		return output, broken(ctx, "reading the console's answer", err)
	}
	return output, nil
}

// segment escapes a name for a path, in which "." and ".." would mean something else.
func segment(name string) string {
	if name == "." || name == ".." {
		return "/" + strings.Repeat("%2E", len(name))
	}
	return "/" + url.PathEscape(name)
}
