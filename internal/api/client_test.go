package api

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestCredentialsAreNotSentInClearBeyondLoopback(t *testing.T) {
	for url, want := range map[string]string{
		"http://192.0.2.1":            "not sent in clear",
		"console.example:8080":        "not sent in clear",
		"https://ann:s3cret@host":     "must not hold credentials",
		"ftp://localhost":             "is not a host:port",
		"http://ann:s3cret@local%ost": "is not a host:port",
	} {
		_, err := (&Client{URL: url, Token: "s3cret"}).request(t.Context(), http.MethodGet, "/", nil)
		if !errors.Is(err, BadRequest) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %s", url, err, want)
		}
	}
}

func TestAnswersThatAreNotAConsoles(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, Prefix) {
		case "/whoami":
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		case "/backup":
			_, _ = w.Write(make([]byte, 1<<16))
			panic(http.ErrAbortHandler)
		default:
			_, _ = io.WriteString(w, "<html>")
		}
	}))
	defer server.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	c := &Client{URL: server.Listener.Addr().String(), TLS: &tls.Config{RootCAs: roots}}
	defer c.Close()

	_, redirected := c.WhoAmI(t.Context())
	_, garbled := c.Jobs(t.Context())
	for want, err := range map[string]error{"302 Found": redirected, "reading the console's answer": garbled, "cut short": c.Backup(t.Context(), io.Discard)} {
		if !errors.Is(err, Unavailable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyAFailureToDialIsNoConnection(t *testing.T) {
	for op, want := range map[string]bool{"dial": true, "read": false} {
		err := broken(t.Context(), "calling", &url.Error{Op: "Get", Err: &net.OpError{Op: op, Net: "tcp", Err: io.EOF}})
		if !errors.Is(err, Unavailable) || errors.Is(err, NoConnection) != want {
			t.Errorf("%s: got %#v", op, err)
		}
	}
}
