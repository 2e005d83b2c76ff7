//go:build interop && linux

package connectors

import (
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
)

//go:embed testdata/pom.xml
var kafkaPOM []byte

var kafkaLibraries = sync.OnceValues(func() (string, error) {
	hash := sha256.Sum256(kafkaPOM)
	return cached(fmt.Sprintf("kafka-%x", hash[:8]), func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), kafkaPOM, 0o644); err != nil {
			return err
		}
		return run(command(dir, "mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=libs"))
	})
})

const (
	brokerUser     = "alice"
	brokerPassword = "open-sesame"

	brokerProperties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:%[2]d
listeners=PLAINTEXT://127.0.0.1:%[1]d,CONTROLLER://127.0.0.1:%[2]d,SASL_SSL://127.0.0.1:%[3]d
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
log.dirs=data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=200
log.cleaner.dedupe.buffer.size=2097152
log.cleaner.backoff.ms=200
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
ssl.keystore.type=PEM
ssl.keystore.location=identity.pem
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_%[4]s="%[5]s";
`
)

// A broker is a Kafka cluster of one.
type broker struct {
	server
	address, secureAddress string
	roots                  *x509.CertPool
}

func startBroker() (_ *broker, err error) {
	libraries, err := kafkaLibraries()
	if err != nil {
		return nil, err
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	b := &broker{address: fmt.Sprint("127.0.0.1:", ports[0]), secureAddress: fmt.Sprint("127.0.0.1:", ports[2])}
	if b.dir, err = os.MkdirTemp("", "ramjet-kafka-"); err != nil {
		return nil, err
	}
	java := func(args ...string) *exec.Cmd {
		flags := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", filepath.Join(libraries, "libs", "*")}
		return command(b.dir, "java", append(flags, args...)...)
	}
	b.command, b.ready, b.halt = func() *exec.Cmd { return java("kafka.Kafka", "server.properties") }, b.answers, syscall.SIGKILL

	properties := fmt.Appendf(nil, brokerProperties, ports[0], ports[1], ports[2], brokerUser, brokerPassword)
	err = errors.Join(os.WriteFile(filepath.Join(b.dir, "server.properties"), properties, 0o600), b.certify())
	if err == nil {
		err = run(java("kafka.tools.StorageTool", "format", "-t", "ramjet-test-cluster-00", "-c", "server.properties"))
	}
	if err == nil {
		err = b.start()
	}
	if err != nil {
		b.remove()
	}
	return b, err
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
