package limittest

import (
	"bytes"
	"encoding/binary"
	"net"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/hzproto"
)

// The flags of a frame.
const (
	firstFragment, lastFragment, finalFrame, beginsNesting = 0x8000, 0x4000, 0x2000, 0x1000
	unfragmented                                           = firstFragment | lastFragment
)

const frameHeaderSize = 6

func frameHeader(size int, flags uint16) []byte {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(nil, uint32(size)), flags)
}

func frame(flags uint16, payload []byte) []byte {
	return append(frameHeader(frameHeaderSize+len(payload), flags), payload...)
}

// fragment is a piece of a message that does not end.
func fragment(id int, flags uint16, size int) []byte {
	return append(frame(flags, binary.LittleEndian.AppendUint64(nil, uint64(id))), frame(finalFrame, make([]byte, size))...)
}

// hazelcastPort starts a member. The function gives the first warning in its log, which is where it says why it hangs up.
func hazelcastPort(t *testing.T) (address string, why func() error) {
	logger, why := firstWarning(t)
	return start(t, ramjet.Config{Logger: logger, Hazelcast: ramjet.HazelcastConfig{Listen: "127.0.0.1:0"}}).HazelcastAddress(), why
}

func logIn(conn net.Conn) (hzproto.Status, error) {
	credentials := hzproto.Credentials{ClusterName: "dev", SerializationVersion: hzproto.SerializationVersion}
	if _, err := conn.Write(hzproto.Authenticate.AppendRequest([]byte(hzproto.Greeting), 1, hzproto.AnyPartition, &credentials)); err != nil {
		return 0, err
	}
	var welcome hzproto.Welcome
	answer, err := hzproto.NewReader(conn).Next()
	if err == nil {
		err = hzproto.Authenticate.ReadResponse(answer, &welcome)
	}
	return welcome.Status, err
}

func sendHugeGreeting(t *testing.T) error {
	address, why := hazelcastPort(t)
	flood(t, dial(t, address), append([]byte(hzproto.Greeting), frameHeader(hugeMiB<<20, unfragmented)...), make([]byte, 1<<20))
	return why()
}

// sendAsClient authenticates, and then sends start and the pattern until the member hangs up.
func sendAsClient(t *testing.T, start, pattern []byte) error {
	address, why := hazelcastPort(t)
	conn := dial(t, address)
	_, err := logIn(conn)
	must(t, err)
	flood(t, conn, start, pattern)
	return why()
}

func sendHugeFrame(t *testing.T) error {
	return sendAsClient(t, frameHeader(hugeMiB<<20, unfragmented), make([]byte, 1<<20))
}

func sendEndlessFrames(t *testing.T) error {
	return sendAsClient(t, nil, frame(unfragmented, make([]byte, 1<<20-frameHeaderSize)))
}

func sendEndlessFragments(t *testing.T) error {
	return sendAsClient(t, fragment(1, firstFragment, 100), fragment(1, 0, 1<<20))
}

func sendUnfinishedMessages(t *testing.T) error {
	var fragments []byte
	for id := range 100 {
		fragments = append(fragments, fragment(id, firstFragment, 100)...)
	}
	return sendAsClient(t, fragments, make([]byte, 1<<20))
}

func sendEndlessNesting(t *testing.T) error {
	return sendAsClient(t, nil, bytes.Repeat(frame(beginsNesting, nil), 1<<16))
}

func receiveHugeFrame(t *testing.T) error {
	address := endlessServer(t, string(frameHeader(hugeMiB<<20, unfragmented)))
	client, err := hzclient.Connect(within(t), hazelcast.ClientConfig{Addresses: []string{address}, ConnectTimeout: patience})
	if err == nil {
		must(t, client.Close())
	}
	return err
}

func connectManyClients(t *testing.T) error {
	const most = 4096
	needFiles(t, 2*most)
	address, why := hazelcastPort(t)
	for n := range most + 1 {
		status, err := logIn(dial(t, address))
		if must(t, err); (status == hzproto.Authenticated) != (n < most) {
			t.Fatalf("client %d has got status %d", n+1, status)
		}
	}
	return why()
}

func connectManyStrangers(t *testing.T) error {
	address, _ := hazelcastPort(t)
	return crowd(t, address, 256, hzproto.Greeting, func(conn net.Conn) error {
		_, err := logIn(conn)
		return err
	})
}
