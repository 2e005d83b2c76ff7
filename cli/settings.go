package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ramjet/ramjet/access"
)

// A Path in the configuration file is relative to that file's directory.
type Path string

// A Duration in the configuration file is text, such as "90s" or "1h30m".
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil {
		return fmt.Errorf(`%q is not a duration such as "90s" or "1h30m"`, text)
	}
	return nil
}

// A Secret in the configuration file is a string, { env = "NAME" } or { file = "path" }.
type Secret struct {
	// Text is the secret itself.
	Text access.Secret `toml:"-"`
	// Env names the environment variable that has it.
	Env string `toml:"env"`
	// File has it, with any line breaks at its end dropped.
	File Path `toml:"file"`
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Secret) UnmarshalText(text []byte) error { return s.Text.UnmarshalText(text) }

// Read returns the secret, or "" if none is given. A variable or a file that is missing or empty is an error.
func (s Secret) Read() (string, error) {
	switch {
	case s.Env != "" && s.File != "":
		return "", errors.New("a secret has both env and file")
	case s.Env != "" && os.Getenv(s.Env) == "":
		return "", fmt.Errorf("the environment variable %s is not set", s.Env)
	case s.Env != "":
		return os.Getenv(s.Env), nil
	case s.File == "":
		return string(s.Text), nil
	}
	text, err := readText(s.File)
	if text = strings.TrimRight(text, "\r\n"); err == nil && text == "" {
		err = fmt.Errorf("%s is empty", s.File)
	}
	return text, err
}

// fromEnvironment returns the secret in a variable, or none if that is not set.
func fromEnvironment(name string) Secret { return Secret{Text: access.Secret(os.Getenv(name))} }

// TLS in the configuration file names PEM files. An empty table has a client trust the system's authorities.
type TLS struct {
	// Cert and Key are this end's certificate and private key. Either needs the other.
	Cert Path `toml:"cert"`
	Key  Path `toml:"key"`
	// CA has the authorities of the other end's certificates.
	CA Path `toml:"ca"`
	// ServerName is what a server's certificate must name, if not the host that is dialled.
	ServerName string `toml:"server-name"`
}

// Load reads the files. It returns nil for a nil TLS.
func (t *TLS) Load() (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	cfg := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if (t.Cert == "") != (t.Key == "") {
		return nil, errors.New("tls needs both cert and key")
	}
	if t.Cert != "" {
		cert, certErr := readText(t.Cert)
		key, keyErr := readText(t.Key)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
		if err != nil {
			return nil, fmt.Errorf("%s and %s: %w", t.Cert, t.Key, err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	if t.CA != "" {
		authorities, err := readText(t.CA)
		if err != nil {
			return nil, err
		}
		if cfg.RootCAs = x509.NewCertPool(); !cfg.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
			return nil, fmt.Errorf("%s has no certificate in PEM", t.CA)
		}
	}
	return cfg, nil
}

// loadServer is Load for a port. With a CA, its clients need certificates.
func (t *TLS) loadServer() (*tls.Config, error) {
	if t != nil && t.Cert == "" {
		return nil, errors.New("tls needs cert and key")
	}
	cfg, err := t.Load()
	if cfg != nil && cfg.RootCAs != nil {
		cfg.ClientCAs, cfg.ClientAuth = cfg.RootCAs, tls.RequireAndVerifyClientCert
	}
	return cfg, err
}

const maxTextBytes = 4 << 20

// readText honours and drops a byte-order mark.
func readText(path Path) (string, error) {
	file, err := os.Open(string(path))
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxTextBytes+1))
	if len(text) > maxTextBytes {
		return "", fmt.Errorf("%s has more than %s", path, size(maxTextBytes))
	}
	return string(text), err
}
