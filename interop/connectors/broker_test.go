//go:build interop && linux

package connectors

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/internal/cache"
	"github.com/ramjet/ramjet/internal/freeport"
)

var transactionVersion = flag.Int("transactions", 2, "the brokers' transaction.version; a cluster that was upgraded from Kafka 3 has 0")

//go:embed testdata/pom.xml
var kafkaPOM []byte

var kafkaLibraries = sync.OnceValues(func() (string, error) {
	hash := sha256.Sum256(kafkaPOM)
	return cache.Interop.Dir(fmt.Sprintf("kafka-%x", hash[:8]), func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), kafkaPOM, 0o644); err != nil {
			return err
		}
		return run(command(dir, "mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=libs"))
	})
})

const (
	brokerUser     = "alice"
	brokerPassword = "open-sesame"

	// The arguments are the three ports, the user and the password.
	commonProperties = `controller.quorum.voters=0@127.0.0.1:%[2]d
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
log.dirs=data
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
`
	controllerProperties = commonProperties + `process.roles=controller
node.id=0
listeners=CONTROLLER://127.0.0.1:%[2]d
`
	brokerProperties = commonProperties + `process.roles=broker
node.id=1
listeners=PLAINTEXT://127.0.0.1:%[1]d,SASL_SSL://127.0.0.1:%[3]d
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=200
log.cleaner.dedupe.buffer.size=2097152
log.cleaner.backoff.ms=200
ssl.keystore.type=PEM
ssl.keystore.location=identity.pem
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[4]s="%[5]s";
`
)

// A broker is a Kafka cluster of one broker and one controller.
type broker struct {
	server
	controller             server
	address, secureAddress string
	roots                  *x509.CertPool
}

func startBroker() (*broker, error) {
	ports := []int{freeport.Next(), freeport.Next(), freeport.Next()}
	b := &broker{address: fmt.Sprint("127.0.0.1:", ports[0]), secureAddress: fmt.Sprint("127.0.0.1:", ports[2])}
	b.ready, b.controller.ready = b.answers, func(context.Context) error { return nil } // the broker waits for it
	settings := []any{ports[0], ports[1], ports[2], brokerUser, brokerPassword}
	for _, step := range []func() error{
		func() error { return b.controller.formatNode(fmt.Sprintf(controllerProperties, settings...)) },
		b.controller.start,
		func() error { return b.formatNode(fmt.Sprintf(brokerProperties, settings...)) },
		b.certify,
		b.start,
	} {
		if err := step(); err != nil {
			b.remove()
			return nil, err
		}
	}
	return b, nil
}

// formatNode makes s a Kafka node that has yet to start.
func (s *server) formatNode(properties string) error {
	libraries, err := kafkaLibraries()
	if err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "ramjet-kafka-"); err != nil {
		return err
	}
	java := func(args ...string) *exec.Cmd {
		flags := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(libraries, "libs", "*")}
		return command(s.dir, "java", append(flags, args...)...)
	}
	s.command, s.halt = func() *exec.Cmd { return java("kafka.Kafka", "server.properties") }, syscall.SIGKILL
	if err := os.WriteFile(filepath.Join(s.dir, "server.properties"), []byte(properties), 0o600); err != nil {
		return err
	}
	return run(java("kafka.tools.StorageTool", "format", "--feature", fmt.Sprint("transaction.version=", *transactionVersion),
		"-t", "ramjet-test-cluster-00", "-c", "server.properties"))
}

// crash kills the broker, and waits until the controller has noticed. A Kafka 4.4 broker that is back
// before that can drop the markers of a commit that it had accepted, which then hangs for ever.
func (b *broker) crash() {
	fencings := func() int {
		log, _ := os.ReadFile(filepath.Join(b.controller.dir, "log"))
		return bytes.Count(log, []byte("because its session has timed out"))
	}
	before := fencings()
	b.server.crash()
	for began := time.Now(); fencings() == before && time.Since(began) < patience; {
		time.Sleep(100 * time.Millisecond)
	}
}

func (b *broker) remove() {
	b.server.remove()
	b.controller.remove()
}

func (b *broker) certify() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "broker"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	public := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	b.roots = x509.NewCertPool()
	b.roots.AppendCertsFromPEM(public)
	identity := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), public...)
	return errors.Join(certificateErr, keyErr, os.WriteFile(filepath.Join(b.dir, "identity.pem"), identity, 0o600))
}

func (b *broker) answers(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.address))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Ping(ctx)
}

func (b *broker) connection() kafka.Connection { return kafka.Connection{Brokers: []string{b.address}} }

func (b *broker) client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.address), kgo.MetadataMinAge(50*time.Millisecond), kgo.DisableClientMetrics())...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}
