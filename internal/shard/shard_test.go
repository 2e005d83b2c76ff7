package shard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func dataOf[T any](value T) Data {
	codec, _ := hzwire.CodecFor[T]()
	data, _ := codec.Append(nil, &value)
	return data
}

// openMap starts a service that writes a checkpoint whenever the log has outgrown the state.
func openMap(t failer, memory *store.Memory) *Collection {
	s, err := memory.Open(context.Background())
	must(t, err)
	service := New(Host{Store: s, Logger: slog.New(slog.DiscardHandler)}, func(Name) Config { return Config{JournalCapacity: 1 << 20} })
	service.leastBacklog = 1
	return service.collection(Name{Maps, "m"})
}

// keysIn returns n keys that lie in shard 0, and in only two of its partitions.
func keysIn(n int) (keys []Data) {
	for i := 0; len(keys) < n; i++ {
		if key := dataOf(i); hzwire.PartitionOf(hzwire.Hash(key))%256 == 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

func scanAll(t failer, c *Collection, where predicate.Tree) map[string]string {
	scanner, err := c.NewScanner(where)
	must(t, err)
	entries := map[string]string{}
	for p := 0; p < hzwire.Partitions; p += Shards {
		_, err := scanner.Scan(context.Background(), p, func(key, value Data) error {
			entries[string(key)] = string(value)
			return nil
		})
		must(t, err)
	}
	return entries
}

func journalOf(t failer, c *Collection) (events []string, contents map[string]string) {
	feed := c.NewFeed("reader")
	defer feed.Close()
	must(t, feed.Open(context.Background(), []int{0}, FromOldest, nil, false))
	contents = map[string]string{}
	for reading := (Reading{}); !reading.Empty; {
		var err error
		reading, err = feed.Read(context.Background(), 0, true, func(e *Event) error {
			if events = append(events, fmt.Sprintf("%d %x %d", e.Kind, e.Key, len(e.New))); contents[string(e.Key)] != string(e.Old) {
				return errors.New("an event's old value is not the last one's new value")
			}
			if contents[string(e.Key)] = string(e.New); len(e.New) == 0 {
				delete(contents, string(e.Key))
			}
			return nil
		})
		must(t, err)
	}
	return events, contents
}

func TestAShardAgreesWithAModelAcrossCheckpointsAndReplays(t *testing.T) {
	keys := keysIn(60)
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			type modelled struct {
				value   string
				expires time.Time
			}
			ctx, memory, model := context.Background(), store.NewMemory(), map[string]modelled{}
			c := openMap(t, memory)
			defer func() { c.service.Close() }()
			value := func(t *rapid.T) Data {
				return dataOf(strings.Repeat(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "letter"), rapid.SampledFrom([]int{1, 200, 3000}).Draw(t, "size")))
			}
			t.Repeat(map[string]func(*rapid.T){
				"write": func(t *rapid.T) {
					for _, key := range rapid.SliceOfN(rapid.SampledFrom(keys), 1, 30).Draw(t, "keys") {
						change := Change{Key: key, TTL: time.Duration(rapid.IntRange(0, 2).Draw(t, "ttl")) * time.Second}
						if rapid.IntRange(0, 3).Draw(t, "sets") > 0 {
							change.Value = value(t)
						}
						if change.Conditional = rapid.Bool().Draw(t, "conditional"); rapid.Bool().Draw(t, "expects") {
							change.Expected = value(t)
						}
						applied, err := c.Apply(ctx, change)
						must(t, err)
						switch holds := !change.Conditional || model[string(key)].value == string(change.Expected); {
						case applied != holds:
							t.Fatalf("applied is %v", applied)
						case holds && change.Value == nil:
							delete(model, string(key))
						case holds:
							model[string(key)] = modelled{string(change.Value), time.Now().Add(cmp.Or(change.TTL, 1000*time.Hour))}
						}
					}
				},
				"wait": func(t *rapid.T) {
					time.Sleep(time.Duration(rapid.IntRange(1, 10).Draw(t, "tenths")) * 100 * time.Millisecond)
					maps.DeleteFunc(model, func(_ string, m modelled) bool { return !m.expires.After(time.Now()) })
				},
				"index": func(t *rapid.T) { must(t, c.AddIndex(ctx, "this")) },
				"clear": func(t *rapid.T) {
					if rapid.IntRange(0, 4).Draw(t, "really") == 3 {
						must(t, c.Clear(ctx))
						clear(model)
					}
				},
				"restart": func(t *rapid.T) {
					_, err := c.submit(ctx, 0, command{Action: actExpire})
					must(t, err)
					before, contents := journalOf(t, c)
					c.service.Close()
					c = openMap(t, memory)
					if after, _ := journalOf(t, c); !slices.Equal(before, after) || !maps.Equal(contents, scanAll(t, c, predicate.Tree{})) {
						t.Fatalf("the journal had %d events and now has %d, or does not lead to the entries", len(before), len(after))
					}
				},
				"": func(t *rapid.T) {
					all, short := scanAll(t, c, predicate.Tree{}), scanAll(t, c, predicate.In("this", "a", "b"))
					n, err := c.Len(ctx)
					if must(t, err); n != len(model) || len(all) != n {
						t.Fatalf("it counts %d entries and scans %d, want %d", n, len(all), len(model))
					}
					lookup := c.NewLookup()
					defer lookup.Release()
					for _, key := range slices.Concat(keys, keys) { // more than one block
						lookup.Add(key)
					}
					values, err := lookup.Get(ctx)
					must(t, err)
					for i, key := range keys {
						got, err := c.Get(ctx, key)
						want := model[string(key)].value
						if string(values[i]) != want || string(values[len(keys)+i]) != want {
							t.Fatalf("key %v differs in a lookup", key)
						}
						if _, found := short[string(key)]; err != nil || string(got) != want || all[string(key)] != want || found != (len(want) == 13 && want[12] != 'c') {
							t.Fatalf("key %v differs: %v", key, err)
						}
					}
				},
			})
		})
	})
}

// checkpointed returns a store whose shard 0 has had several checkpoints, with the entries that it holds.
func checkpointed(t *testing.T) (*store.Memory, store.Store, map[string]string) {
	memory := store.NewMemory()
	c := openMap(t, memory)
	defer c.service.Close()
	for _, key := range keysIn(40) {
		_, err := c.Apply(t.Context(), Change{Key: key, Value: key})
		must(t, err)
		time.Sleep(time.Second)
	}
	return memory, c.service.host.Store, scanAll(t, c, predicate.Tree{})
}

func TestOnlyTwoCheckpointsAndTheirLogAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, s, _ := checkpointed(t)
		blobs, err := s.Blobs(t.Context(), "")
		must(t, err)
		log, err := s.Claim(t.Context(), storeName(0))
		must(t, err)
		if err := log.Replay(t.Context(), 0, func(store.Sequence, []byte) error { return nil }); len(blobs) != 2 || !errors.Is(err, store.ErrGap) {
			t.Fatalf("the blobs are %v, and a replay from the beginning gave %v", blobs, err)
		}
	})
}

func TestDamageIsSurvivedOrReported(t *testing.T) {
	damage := func(ctx context.Context, s store.Store, blob string) error {
		return errors.Join(s.DeleteBlob(ctx, blob), s.PutBlob(ctx, blob, bytes.NewReader([]byte("rubbish"))))
	}
	for name, test := range map[string]struct {
		harm    func(ctx context.Context, s store.Store, p pointer, at store.Revision) error
		message string
	}{
		"a damaged checkpoint": {harm: func(ctx context.Context, s store.Store, p pointer, _ store.Revision) error {
			return damage(ctx, s, p.Current.Blob)
		}},
		"a lost checkpoint": {harm: func(ctx context.Context, s store.Store, p pointer, _ store.Revision) error {
			return s.DeleteBlob(ctx, p.Current.Blob)
		}},
		"both damaged": {func(ctx context.Context, s store.Store, p pointer, _ store.Revision) error {
			return errors.Join(damage(ctx, s, p.Current.Blob), damage(ctx, s, p.Previous.Blob))
		}, "checksum"},
		"a lost pointer": {func(ctx context.Context, s store.Store, _ pointer, at store.Revision) error {
			return s.Delete(ctx, storeName(0), at)
		}, "gap"},
		"a later format": {func(ctx context.Context, s store.Store, _ pointer, at store.Revision) error {
			_, err := s.Put(ctx, storeName(0), []byte(`{"Format":2}`), at)
			return err
		}, "format 2"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				memory, s, want := checkpointed(t)
				p, at, err := readPointer(t.Context(), s, 0)
				must(t, errors.Join(err, test.harm(t.Context(), s, p, at)))
				c := openMap(t, memory)
				defer c.service.Close()
				if test.message == "" {
					if got := scanAll(t, c, predicate.Tree{}); !maps.Equal(got, want) {
						t.Fatalf("got %d entries, want %d", len(got), len(want))
					}
				} else if _, err := c.Len(t.Context()); err == nil || !strings.Contains(err.Error(), test.message) {
					t.Fatalf("got the error %v, want one with %q", err, test.message)
				}
			})
		})
	}
}

func TestAWriteThatTheStoreRefusesIsNeverSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, key := store.NewMemory(), dataOf("key")
		c := openMap(t, memory)
		defer c.service.Close()
		appends := 0
		memory.Inject(func(call store.Call) store.Fault { // the first piece of the record is stored, and no more
			if call.Op == store.OpAppend {
				if appends++; appends > 1 {
					return store.Fail
				}
			}
			return store.NoFault
		})
		if _, err := c.Apply(t.Context(), Change{Key: key, Value: dataOf(make([]byte, store.MaxValueSize))}); !errors.Is(err, store.ErrUnknown) {
			t.Fatalf("got the error %v", err)
		}
		memory.Inject(nil)
		applied, err := c.Apply(t.Context(), Change{Key: key, Value: key, Conditional: true})
		must(t, err)
		c.service.Close()
		c = openMap(t, memory)
		defer c.service.Close()
		if got, err := c.Get(t.Context(), key); !applied || !bytes.Equal(got, key) {
			t.Fatalf("applied is %v, and the value has %d bytes: %v", applied, len(got), err)
		}
	})
}

func TestAnEarlierExecutionCannotOverwriteALaterOne(t *testing.T) {
	c := openMap(t, store.NewMemory())
	defer c.service.Close()
	write := func(epoch uint64) error {
		b := c.NewBatch(Serial{"job", epoch})
		b.Add(dataOf("key"), dataOf(int(epoch)))
		return b.Flush(t.Context())
	}
	must(t, errors.Join(write(1), write(2), write(2)))
	err := write(1)
	if got, _ := c.Get(t.Context(), dataOf("key")); !errors.Is(err, errSuperseded) || !bytes.Equal(got, dataOf(2)) {
		t.Fatalf("got %v and the error %v", got, err)
	}
}
