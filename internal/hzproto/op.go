package hzproto

import (
	"fmt"
	"reflect"
)

// None stands for no parameters.
type None struct{}

// Retry says whether a client may repeat a request that may have been carried out.
type Retry bool

// The protocol's definitions call a request retryable or not.
const (
	Retryable Retry = true
	Once      Retry = false
)

// An Op is a request and its response. Each is a struct of parameters, or else the only parameter.
// What is read may alias the message: Data and a [DataList] do.
type Op[Request, Response any] struct {
	Type  int32 // of the request
	Name  string
	Retry Retry

	request  body[Request]
	response body[Response]
}

// NewOp describes the method whose service and number are the two bytes of id.
func NewOp[Request, Response any](id uint16, name string, retry Retry) *Op[Request, Response] {
	t := int32(id) << 8
	return &Op[Request, Response]{t, name, retry, newBody[Request](t, name+" request", requestHead), newBody[Response](t+1, name+" response", responseHead)}
}

// AppendRequest appends a whole message to dst.
func (op *Op[Request, _]) AppendRequest(dst []byte, correlation int64, partition int, request *Request) []byte {
	return op.request.append(dst, 0, correlation, partition, request)
}

// ReadRequest overwrites *into.
func (op *Op[Request, _]) ReadRequest(m Message, into *Request) error {
	return op.request.read(m, into)
}

// AppendResponse appends a whole message to dst. It tells the client to wait for no backups.
func (op *Op[_, Response]) AppendResponse(dst []byte, correlation int64, response *Response) []byte {
	return op.response.append(dst, 0, correlation, 0, response)
}

// ReadResponse overwrites *into. If the message is an error, it returns that as an [*Error].
func (op *Op[_, Response]) ReadResponse(m Message, into *Response) error {
	if err := m.Err(); err != nil {
		return err
	}
	return op.response.read(m, into)
}

// An Event is a message that a server sends to a listener, with the correlation of the request that added it.
type Event[E any] struct {
	Type int32
	body body[E]
}

// Event describes the op's event number n, counted from 0.
func (op *Op[_, _]) Event[E any](n int32) *Event[E] {
	t := op.Type + 2 + n
	return &Event[E]{t, newBody[E](t, op.Name+" event", requestHead)}
}

// Append appends a whole message to dst.
func (e *Event[E]) Append(dst []byte, correlation int64, partition int, event *E) []byte {
	return e.body.append(dst, flagEvent, correlation, partition, event)
}

// Read overwrites *into.
func (e *Event[E]) Read(m Message, into *E) error { return e.body.read(m, into) }

// A body is the format of one type of message.
type body[T any] struct {
	messageType int32
	name        string
	head        int // bytes before the fixed-size parameters
	parameters  parameters
}

func newBody[T any](messageType int32, name string, head int) body[T] {
	return body[T]{messageType, name, head, parametersOf(reflect.TypeFor[T]())}
}

func (b *body[T]) append(dst []byte, flags uint16, correlation int64, partition int, from *T) []byte {
	w := &writer{buf: dst}
	w.open(flagUnfragmented | flags)
	w.buf = le.AppendUint64(le.AppendUint32(w.buf, uint32(b.messageType)), uint64(correlation))
	w.buf = le.AppendUint32(w.buf, uint32(partition))[:len(dst)+b.head]
	b.parameters.write(w, reflect.ValueOf(from).Elem())
	le.PutUint16(w.buf[w.last+flagsAt:], frames(w.buf[w.last:]).flags()|flagFinal)
	return w.buf
}

func (b *body[T]) read(m Message, into *T) (err error) {
	*into = *new(T)
	rest := frames(m)
	switch first := rest.next(); {
	case m.Type() != b.messageType:
		err = malformed("its type is %#06x", m.Type())
	case frameHeader+len(first) < b.head:
		err = errCutShort
	default:
		err = b.parameters.read(first[b.head-frameHeader:], &rest, reflect.ValueOf(into).Elem())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", b.name, err)
	}
	return nil
}
