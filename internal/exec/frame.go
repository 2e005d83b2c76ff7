package exec

import (
	"bufio"
	"io"
	"time"
	"unsafe"

	"github.com/ramjet/ramjet/internal/flow"
)

// The members of an execution have the same executable, so what they send each other is their memory, as it is.

// A frame begins each thing that is sent on a connection.
type frame struct {
	kind  frameKind
	has   contents
	flow  int32
	count int32
	value int64
}

type frameKind uint8

const (
	helloFrame   frameKind = iota + 1 // value is the layout's fingerprint
	openedFrame                       // all the member's processors have been restored
	messageFrame                      // its contents follow, and then count items in value bytes
	creditFrame                       // count is the credit, and value the size of batch that the consumer wants
	gatherFrame                       // value bytes follow that the member has given to Gather, for the vertex numbered flow
	heartbeatFrame
)

// contents say what follows a message's frame, in this order.
type contents uint8

const (
	hasControl contents = 1 << iota
	hasNews
	hasStamps
	hasTimes
	hasPositions
)

func (c contents) when(present bool) contents {
	if present {
		return c
	}
	return 0
}

type (
	wireControl struct {
		watermark, horizon wireSignal
		turnEnds, barrier  int
		cut                CutOptions
		last               bool
	}
	wireSignal struct {
		kind flow.SignalKind
		time int64
	}
	// wireNews is followed by a partition. It has the age of the source's Clock, as each member's clock has its own origin.
	wireNews struct {
		wireSignal
		age time.Duration
	}
	// wireStamps is followed by a partition.
	wireStamps struct {
		behind    bool
		watermark int64
	}
	// wirePartition is followed by the name and the way. The serial of no partition is 0.
	wirePartition struct {
		serial    uint64
		name, way int
	}
)

// memoryOf returns the bytes of values that hold no pointers.
func memoryOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

// A frameWriter leaves errors to its buffer, which keeps them.
type frameWriter struct {
	to *bufio.Writer
	x  *Execution
}

func (w *frameWriter) bytes(data []byte) { _, _ = w.to.Write(data) }

func (w *frameWriter) put[T any](value T) {
	w.bytes(append(w.to.AvailableBuffer(), memoryOf([]T{value})...))
}

func (w *frameWriter) frame(f frame) { w.put(f) }

func (w *frameWriter) message(number int, m *message) {
	control := wireControl{
		watermark: wireSignal{m.watermark.Kind, m.watermark.Time}, horizon: wireSignal{m.horizon.Kind, m.horizon.Time},
		turnEnds: m.turnEnds, last: m.last,
	}
	if m.barrier != nil {
		control.barrier, control.cut = m.barrier.number, m.barrier.CutOptions
	}
	items, stamps := m.items.(*parcel), flow.Stamps{}
	if items.count > 0 {
		stamps = m.stamps.Stamps
	}
	has := hasControl.when(control != wireControl{}) | hasNews.when(m.news.Kind != 0) | hasStamps.when(items.count > 0) |
		hasTimes.when(stamps.Times != nil) | hasPositions.when(stamps.Positions != nil)
	w.frame(frame{kind: messageFrame, has: has, flow: int32(number), count: int32(items.count), value: int64(len(items.data))})
	if has&hasControl != 0 {
		w.put(control)
	}
	if has&hasNews != 0 {
		w.put(wireNews{wireSignal{m.news.Kind, m.news.Time}, w.x.clock() - m.news.Clock})
		w.partition(m.news.Partition)
	}
	if has&hasStamps != 0 {
		w.put(wireStamps{stamps.Behind, stamps.Watermark})
		w.partition(stamps.Partition)
	}
	w.bytes(memoryOf(stamps.Times))
	w.bytes(memoryOf(stamps.Positions))
	w.bytes(items.data)
}

func (w *frameWriter) partition(p *flow.Partition) {
	if p == nil {
		w.put(wirePartition{})
		return
	}
	w.put(wirePartition{p.Serial(), len(p.Name), len(p.Way)})
	_, _ = w.to.WriteString(p.Name)
	_, _ = w.to.WriteString(p.Way)
}

// A frameReader reads zeros once it has failed.
type frameReader struct {
	from *bufio.Reader
	x    *Execution
	err  error

	partitions       partitionTable
	names            []byte
	times, positions []int64
}

// bytes reads n bytes into reuse's memory, if that is large enough.
func (r *frameReader) bytes(reuse []byte, n int) []byte {
	data := flow.Resize(reuse, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.from, data)
	}
	return data
}

func (r *frameReader) get[T any]() T {
	var value [1]T
	if r.err == nil {
		var data []byte
		if data, r.err = r.from.Peek(int(unsafe.Sizeof(value))); r.err == nil {
			_, r.err = r.from.Discard(copy(memoryOf(value[:]), data))
		}
	}
	return value[0]
}

func (r *frameReader) frame() frame { return r.get[frame]() }

// message fills an empty message with what follows its frame.
func (r *frameReader) message(f frame, m *message) {
	if f.has&hasControl != 0 {
		c := r.get[wireControl]()
		m.watermark, m.horizon, m.turnEnds, m.last = c.watermark.signal(), c.horizon.signal(), c.turnEnds, c.last
		if c.barrier != 0 {
			m.barrier = r.x.barrierNumbered(c.barrier, c.cut)
		}
	}
	if f.has&hasNews != 0 {
		news := r.get[wireNews]()
		m.news = flow.Signal{Kind: news.kind, Time: news.time, Clock: r.x.clock() - news.age, Partition: r.partition()}
	}
	if f.has&hasStamps == 0 {
		return
	}
	lateness := r.get[wireStamps]()
	stamps := flow.Stamps{Behind: lateness.behind, Watermark: lateness.watermark, Partition: r.partition()}
	if f.has&hasTimes != 0 {
		stamps.Times = r.numbers(&r.times, int(f.count))
	}
	if f.has&hasPositions != 0 {
		stamps.Positions = r.numbers(&r.positions, int(f.count))
	}
	m.stamps.Restart(stamps)
	m.stamps.Append(stamps, flow.Selection{Hi: int(f.count)})
	items := m.items.(*parcel)
	items.data, items.count = r.bytes(items.data, int(f.value)), int(f.count)
}

func (s wireSignal) signal() flow.Signal { return flow.Signal{Kind: s.kind, Time: s.time} }

func (r *frameReader) numbers(scratch *[]int64, n int) []int64 {
	*scratch = flow.Resize(*scratch, n)
	r.bytes(memoryOf(*scratch), 8*n)
	return *scratch
}

func (r *frameReader) partition() *flow.Partition {
	p := r.get[wirePartition]()
	if p.serial == 0 {
		return nil
	}
	r.names = r.bytes(r.names, p.name+p.way)
	return r.partitions.find(p.serial, r.names[:p.name], r.names[p.name:])
}
