package hzproto

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ramjet/ramjet/internal/hzwire"
)

func unhex(t testing.TB, text string) []byte {
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func receive(t testing.TB, stream []byte) Message {
	t.Helper()
	r := NewReader(iotest.OneByteReader(bytes.NewReader(stream)))
	m, err := r.Next()
	if err != nil {
		t.Fatal(err)
	}
	m = slices.Clone(m)
	if _, err := r.Next(); !errors.Is(err, io.EOF) {
		t.Fatalf("after the message: %v", err)
	}
	return m
}

func listOf(items ...string) (l DataList) {
	for _, item := range items {
		l.Add(Data(item))
	}
	return l
}

func roundTrip[Q, R any](t *testing.T, op *Op[Q, R], request Q, response R) {
	t.Helper()
	var q Q
	var r R
	m := receive(t, op.AppendRequest(nil, 7, 270, &request))
	if err := op.ReadRequest(m, &q); err != nil || !reflect.DeepEqual(q, request) || m.Correlation() != 7 || m.Partition() != 270 {
		t.Errorf("%s: the request %+v became %+v, %v", op.Name, request, q, err)
	}
	if err := op.ReadResponse(receive(t, op.AppendResponse(nil, 7, &response)), &r); err != nil || !reflect.DeepEqual(r, response) {
		t.Errorf("%s: the response %+v became %+v, %v", op.Name, response, r, err)
	}
}

func TestMessagesComeBackAsWritten(t *testing.T) {
	roundTrip(t, Authenticate, Credentials{ClusterName: "dev", Password: "p", Client: UUID{1, 15: 2}, Labels: []string{"a", ""}},
		Welcome{Address: &Address{"h", 5701}, PartitionCount: 271, Cluster: UUID{3}, FailoverSupported: true})
	roundTrip(t, FetchSchema, -5, nil)
	roundTrip(t, NewOp[KeyRequest, Data](0x0102, "Map.Get", Retryable), KeyRequest{"m", Data("k"), 1}, nil)
	roundTrip(t, MapFetchWithQuery, FetchWithQueryRequest{FetchRequest{"m", StartOfScan(), 10}, Data("p"), Data("q")},
		FetchedResults{listOf("a", "", "b"), Pointers{{-1, 256}}})
	roundTrip(t, MapJournalRead, JournalRequest{Name: "m", Start: 1 << 40, Most: 9}, JournalEvents{1, listOf("e"), []int64{4}, 5})
	roundTrip(t, CacheGetConfig, CacheNames{"/hz/c", "c"}, &CacheConfig{Name: "c", ExpiryPolicyFactory: Data("f"), Journal: &JournalConfig{true, 1, 2}})
}

func TestPartitionTableHasItsKeysLast(t *testing.T) {
	view := PartitionsView{9, []Pair[UUID, []int32]{{UUID{7: 1, 15: 2}, []int32{0, 3}}}}
	want := unhex(t, `1a000000 00c2 03030000 0500000000000000 ffffffff 09000000
		06000000 0010  0e000000 0000 00000000 03000000  06000000 0008
		17000000 0020 00 0100000000000000 0200000000000000`)
	if got := PartitionsChanged.Append(nil, 5, AnyPartition, &view); !bytes.Equal(got, want) {
		t.Errorf("wrote %x", got)
	}
	var got PartitionsView
	if err := PartitionsChanged.Read(receive(t, want), &got); err != nil || !reflect.DeepEqual(got, view) || !Message(want).IsEvent() {
		t.Errorf("read %+v, %v", got, err)
	}
}

func TestPeersOfOtherVersionsAreUnderstood(t *testing.T) {
	type newer struct {
		Inner struct {
			A, B  int32
			Lists [][]string `hz:"added"`
		}
		Name  string
		Extra int64  `hz:"added"`
		Note  string `hz:"added"`
	}
	type older struct {
		Inner struct{ A int32 }
		Name  string
	}
	newOp, oldOp := NewOp[newer, None](1, "new", Once), NewOp[older, None](1, "old", Once)
	sent := newer{Name: "n", Extra: 1, Note: "x"}
	sent.Inner.A, sent.Inner.Lists = 3, [][]string{{"a"}}
	var old older
	if err := oldOp.ReadRequest(newOp.AppendRequest(nil, 0, 0, &sent), &old); err != nil || old.Inner.A != 3 || old.Name != "n" {
		t.Errorf("from a newer peer: %+v, %v", old, err)
	}
	if err := newOp.ReadRequest(oldOp.AppendRequest(nil, 0, 0, &old), &sent); !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), "Inner: B") {
		t.Errorf("without a parameter that was always there: %v", err)
	}
	var deleted Deleted
	if err := MapDelete.ReadResponse(NewOp[None, None](0x0109, "old", Once).AppendResponse(nil, 0, &None{}), &deleted); err != nil {
		t.Errorf("from an older peer: %v", err)
	}
}

func TestErrorsKeepTheirCauses(t *testing.T) {
	sent := &Error{CodeSerialization, "com.hazelcast.SerializationException", "no class Foo", &Error{CodeClassNotFound, "java.lang.ClassNotFoundException", "Foo", nil}}
	err := Ping.ReadResponse(receive(t, AppendError(nil, 1, sent)), &None{})
	if !reflect.DeepEqual(err, sent) || CodeOf(err) != CodeSerialization || err.Error() != "SerializationException: no class Foo: ClassNotFoundException" {
		t.Errorf("got %v", err)
	}
}

func TestSchemasKeepTheirIDs(t *testing.T) {
	type In struct {
		X int32 `hz:"x"`
	}
	codec, _ := hzwire.CodecFor[In]()
	if parsed, err := SchemaOf(codec.Schemas()[0]).Parse(); err != nil || parsed.ID() != 0x35672788621d1cc3 {
		t.Errorf("got %v, %v", parsed, err)
	}
}

const hazelcastsEvent = `00000000 fffffffe 01 fffffffc 00000084 00000001 00000011 00000000fffffff50000000568656c6c6f 0000000c 00000000fffffff900000001 ffffffff 00`

func TestJournalEventIsAsHazelcastWritesIt(t *testing.T) {
	want := unhex(t, hazelcastsEvent)
	var e JournalEvent
	if err := e.Parse(want); err != nil || e.Type != MapAdded || !bytes.HasSuffix(e.Key, []byte("hello")) || e.Old != nil || !bytes.Equal(e.Append(nil), want) {
		t.Errorf("got %+v, %v", e, err)
	}
	for n := range len(want) - 1 {
		if e.Parse(want[:n]) == nil {
			t.Errorf("%d bytes of it were accepted", n)
		}
	}
}
