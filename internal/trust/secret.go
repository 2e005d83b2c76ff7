package trust

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"
)

// MinSecretLength is the fewest characters that withstand guessing. A cluster secret must have them.
const MinSecretLength = 16

// Members that differ in one of these refuse each other.
const (
	salt       = "ramjet cluster authority 1"
	iterations = 600_000
	// memberName is in every derived certificate in place of a host, as holding
	// the secret is all that makes a member.
	memberName = "member.ramjet.invalid"
)

// stretched remembers the last secret, as stretching is slow on purpose and a
// member needs the result for both its store and its transport.
var stretched struct {
	sync.Mutex
	secret string
	key    ed25519.PrivateKey
}

func authorityKey(secret string) (ed25519.PrivateKey, error) {
	stretched.Lock()
	defer stretched.Unlock()
	if stretched.secret != secret {
		seed, err := pbkdf2.Key(sha256.New, secret, []byte(salt), iterations, ed25519.SeedSize)
		if err != nil {
			return nil, err
		}
		stretched.secret, stretched.key = secret, ed25519.NewKeyFromSeed(seed)
	}
	return stretched.key, nil
}

// fromSecret derives the cluster's authority, and has it sign a fresh key.
func fromSecret(secret string) (*tls.Config, error) {
	if length := utf8.RuneCountInString(secret); length < MinSecretLength {
		return nil, fmt.Errorf("the cluster secret has %d characters, and needs at least %d", length, MinSecretLength)
	}
	signer, err := authorityKey(secret)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Ramjet cluster"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	authority, err := issue(template, signer, template, signer)
	if err != nil {
		return nil, err
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	member, err := issue(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "Ramjet member"},
		DNSNames:    []string{memberName},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, key, authority, signer)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{member.Raw}, PrivateKey: key, Leaf: member}},
		RootCAs:      roots,
		ServerName:   memberName,
	}, nil
}

// issue signs a certificate that never expires, so that no clock matters.
func issue(template *x509.Certificate, key ed25519.PrivateKey, parent *x509.Certificate, signer ed25519.PrivateKey) (*x509.Certificate, error) {
	template.NotBefore, template.NotAfter = time.Unix(0, 0), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}
