package kafka

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Record is a Kafka record with a decoded key and value.
type Record[K, V any] struct {
	// Key is zero if NoKey is set.
	Key K
	// Value is zero if Tombstone is set.
	Value V
	// Headers are in order, and their names may repeat.
	Headers []Header
	// Time is the record's timestamp. A sink writes the zero time as the present.
	Time time.Time
	// NoKey says that the key is null, and Tombstone that the value is. Neither passes through a codec.
	NoKey, Tombstone bool

	// Topic is where a source found the record. A sink ignores it, and the two below.
	Topic string
	// Partition is the record's partition of that topic.
	Partition int32
	// Offset is its position there.
	Offset int64
}

// A Header is a name and a value that travel with a record.
type Header = kgo.RecordHeader

// A decoder sets an item from a record, or reports that the record gives none.
type decoder[T any] func(from *kgo.Record, to *T) (ok bool, err error)

// An encoder sets a record from an item.
type encoder[T any] func(from *T, to *kgo.Record) error

func recordDecoder[K, V any](key Codec[K], value Codec[V]) decoder[Record[K, V]] {
	return func(from *kgo.Record, to *Record[K, V]) (_ bool, err error) {
		*to = Record[K, V]{
			Time: from.Timestamp.UTC(), NoKey: from.Key == nil, Tombstone: from.Value == nil,
			Topic: from.Topic, Partition: from.Partition, Offset: from.Offset,
		}
		for _, h := range from.Headers { // copied, or an item would keep a whole fetch in memory
			to.Headers = append(to.Headers, Header{Key: h.Key, Value: bytes.Clone(h.Value)})
		}
		if !to.NoKey {
			if to.Key, err = key.Decode(from.Key); err != nil {
				return false, fmt.Errorf("decoding the key %.64q: %w", from.Key, err)
			}
		}
		if !to.Tombstone {
			to.Value, err = value.decodeValue(from.Value)
		}
		return err == nil, err
	}
}

func valueDecoder[V any](value Codec[V]) decoder[V] {
	return func(from *kgo.Record, to *V) (_ bool, err error) {
		if from.Value == nil {
			return false, nil
		}
		*to, err = value.decodeValue(from.Value)
		return err == nil, err
	}
}

func recordEncoder[K, V any](key Codec[K], value Codec[V]) encoder[Record[K, V]] {
	return func(from *Record[K, V], to *kgo.Record) (err error) {
		to.Headers, to.Timestamp = from.Headers, from.Time
		if !from.NoKey {
			to.Key, err = key.encodeAs("key", from.Key)
		}
		if err == nil && !from.Tombstone {
			to.Value, err = value.encodeAs("value", from.Value)
		}
		return err
	}
}

func valueEncoder[V any](value Codec[V]) encoder[V] {
	return func(from *V, to *kgo.Record) (err error) {
		to.Value, err = value.encodeAs("value", *from)
		return err
	}
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func checkTopics(topics ...string) (err error) {
	if len(topics) == 0 {
		return errors.New("no topic is given")
	}
	for _, topic := range topics {
		if !topicName.MatchString(topic) {
			err = errors.Join(err, fmt.Errorf("%.300q is not a topic's name, which has 1 to 249 letters, digits, '.', '_' and '-'", topic))
		}
	}
	return err
}
