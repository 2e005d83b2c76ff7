// Package hzproto is Hazelcast's open binary client protocol, for both ends of a connection.
//
// A message is described once, as an [Op] over two Go types, and that description both writes and reads
// it. A struct's fields are the parameters, in the order of the protocol's definitions:
//
//	bool, uint8, int32, int64, UUID   the fixed-size types; the zero UUID is null
//	string, Data                      String, and Data or byteArray
//	DataList                          List_Data, ListCN_Data and EntryList_Data_Data, left in place
//	[]T                               List_T, Set_T and longArray
//	[]Pair[K, V]                      EntryList_K_V and Map_K_V
//	a struct, or a pointer to one     a custom type, or a nullable one; an embedded struct adds its fields
//
// The tag `hz:"nullable"` has a string, Data or slice be null when it is zero. The tag `hz:"added"` marks a
// parameter that an older peer does not send. Parameters that a newer peer appends are passed over.
package hzproto

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Greeting is what a client sends before its first message. It gets no answer.
const Greeting = "CP2"

const (
	// MaxMessage is the most bytes in a message, and so in a frame. It also bounds all of a connection's unfinished fragments together.
	MaxMessage = 256 << 20
	// MaxDepth is how deeply lists and custom types may be nested.
	MaxDepth = 32
)

var (
	// ErrMalformed is wrapped by the error for bytes that break the protocol.
	ErrMalformed = errors.New("malformed message")
	// ErrTooLarge is wrapped by the error for a frame or message that is past a limit.
	ErrTooLarge = errors.New("message too large")
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
}

// A frame is a length that counts this header, flags, and a payload.
const (
	frameHeader = 6
	flagsAt     = 4
)

const (
	flagFirstFragment uint16 = 0x8000 >> iota
	flagLastFragment
	flagFinal
	flagBegin
	flagEnd
	flagNull
	flagEvent

	flagUnfragmented = flagFirstFragment | flagLastFragment
)

var le = binary.LittleEndian

func headerOf(frames []byte) (size int, flags uint16) {
	return int(int32(le.Uint32(frames))), le.Uint16(frames[flagsAt:])
}

func appendHeader(dst []byte, payloadSize int, flags uint16) []byte {
	return le.AppendUint16(le.AppendUint32(dst, uint32(frameHeader+payloadSize)), flags)
}

func appendFrame[S string | []byte](dst []byte, payload S) []byte {
	return append(appendHeader(dst, len(payload), 0), payload...)
}

// A Message is the frames of one request, response or event. Its methods rely on the checks that a [Reader] has made.
type Message []byte

// The first frame starts with these, and then has the fixed-size parameters.
const (
	typeAt        = frameHeader
	correlationAt = typeAt + 4
	partitionAt   = correlationAt + 8 // a response has one byte here, for its backups
	requestHead   = partitionAt + 4
	responseHead  = partitionAt + 1
)

// AnyPartition is the partition of a request or event that has none.
const AnyPartition = -1

// Type returns the service, the method, and 0 for a request, 1 for a response or 2+n for event n, in one byte each. An error has type 0.
func (m Message) Type() int32 { return int32(le.Uint32(m[typeAt:])) }

// Correlation returns the number by which responses and events refer to their request.
func (m Message) Correlation() int64 { return int64(le.Uint64(m[correlationAt:])) }

// SetCorrelation changes that number.
func (m Message) SetCorrelation(id int64) { le.PutUint64(m[correlationAt:], uint64(id)) }

// Partition returns the partition of a request or an event.
func (m Message) Partition() int {
	if size, _ := headerOf(m); size < requestHead {
		return AnyPartition
	}
	return int(int32(le.Uint32(m[partitionAt:])))
}

// IsEvent tells an event from a response.
func (m Message) IsEvent() bool { return le.Uint16(m[flagsAt:])&flagEvent != 0 }

// frames is what is left to read of a message.
type frames []byte

var errCutShort = malformed("it ends too soon")

// flags returns those of the next frame. The end of the message reads as that of a custom type.
func (f frames) flags() uint16 {
	if len(f) == 0 {
		return flagEnd
	}
	return le.Uint16(f[flagsAt:])
}

func (f frames) atEnd() bool { return f.flags()&flagEnd != 0 }

// next returns the payload of the next frame, which must exist.
func (f *frames) next() []byte {
	size, _ := headerOf(*f)
	payload := (*f)[frameHeader:size:size]
	*f = (*f)[size:]
	return payload
}

// plain returns the payload of the next frame, which must not be a marker.
func (f *frames) plain() ([]byte, error) {
	if f.flags()&(flagBegin|flagEnd|flagNull) != 0 {
		return nil, malformed("a value is missing")
	}
	return f.next(), nil
}

// begin enters a list or a custom type.
func (f *frames) begin() error {
	if f.flags()&flagBegin == 0 {
		return malformed("a list or custom type is missing")
	}
	f.next()
	return nil
}

// end leaves a list or a custom type, and passes over what is left of it.
func (f *frames) end() error {
	for depth := 1; depth > 0; f.next() {
		switch flags := f.flags(); {
		case len(*f) == 0:
			return errCutShort
		case flags&flagBegin != 0:
			depth++
		case flags&flagEnd != 0:
			depth--
		}
	}
	return nil
}
