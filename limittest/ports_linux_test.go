package limittest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/console"
)

// endless reads as one letter for ever.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func postEndlessly(t *testing.T) error {
	handler := console.New(start(t, ramjet.Config{}), console.Options{})
	defer handler.Close()
	body := io.MultiReader(strings.NewReader(`{"definition": "`), io.LimitReader(endless{}, hugeMiB<<20))
	request, answer := httptest.NewRequestWithContext(within(t), http.MethodPost, "http://localhost/api/v1/jobs", body), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	request.RemoteAddr = "127.0.0.1:1"
	handler.ServeHTTP(answer, request)
	return errors.New(answer.Body.String())
}

func sendEndlessFrame(t *testing.T) error {
	member := start(t, ramjet.Config{Hazelcast: ramjet.HazelcastConfig{Listen: "127.0.0.1:0"}})
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", member.HazelcastAddress())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	const size, whole = hugeMiB << 20, 0xc000
	header := binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32([]byte("CP2"), size), whole)
	if _, err := io.Copy(conn, io.MultiReader(strings.NewReader(string(header)), io.LimitReader(endless{}, size))); err != nil {
		return fmt.Errorf("the member has hung up: %w", err)
	}
	return nil
}
