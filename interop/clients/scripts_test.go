//go:build interop

package clients

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestPython(t *testing.T) {
	t.Parallel()
	client := install(t, "python-client-5.7.0", "python3", "-m", "pip", "install", "--quiet", "--target=.", "hazelcast-python-client==5.7.0")
	runScript(t, "python3", "client.py", "PYTHONPATH="+client)
}

func TestNode(t *testing.T) {
	t.Parallel()
	client := install(t, "node-client-5.7.0", "npm", "install", "--prefix=.", "--ignore-scripts", "--no-audit", "--no-fund", "hazelcast-client@5.7.0")
	runScript(t, "node", "client.js", "NODE_PATH="+filepath.Join(client, "node_modules"))
}

// runScript runs one that checks its own answers, over TLS.
func runScript(t *testing.T, interpreter, script, setting string) {
	secure, certificate := selfSigned(t)
	c := startCluster(t, secure)
	cmd := exec.CommandContext(patience(t), interpreter, filepath.Join("testdata", script), c.address(), certificate)
	cmd.Env = append(os.Environ(), setting)
	run(t, cmd)
	c.checkJournals(t)
}

func selfSigned(t *testing.T) (secure *tls.Config, file string) {
	key := ok(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "member"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour),
		NotBefore: time.Now().Add(-time.Hour), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	der := ok(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	file = filepath.Join(t.TempDir(), "member.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, file
}
