package flow

// A Guarantee says how often a job's results take effect when it is restarted.
type Guarantee int

// The guarantees are described in package core.
const (
	ExactlyOnce Guarantee = iota
	AtLeastOnce
	NoGuarantee
)

func (g Guarantee) String() string {
	switch g {
	case ExactlyOnce:
		return "exactly-once"
	case AtLeastOnce:
		return "at-least-once"
	}
	return "no guarantee"
}

// A Part is a piece of a processor's saved state. It may be encoded later, and on another goroutine.
type Part struct {
	// Lasting parts do not change and are saved again as they are, so they are stored only once.
	Lasting bool
	encode  func() ([]byte, error)
}

// NewPart returns the part that encode gives. encode must not read what the processor may still change.
func NewPart(encode func() ([]byte, error)) *Part { return &Part{encode: encode} }

// Bytes encodes the part.
func (p *Part) Bytes() ([]byte, error) { return p.encode() }

// Release lets go of a lasting part's contents once it has been stored for good.
func (p *Part) Release() { p.encode = nil }

// A Share is what one processor saved.
type Share struct {
	Index int
	Parts [][]byte
}

// SavedVertex is what a snapshot holds of a vertex.
type SavedVertex struct {
	// Parallelism is the number of processors that it had. Those that saved nothing have no share.
	Parallelism int
	Shares      []Share
	// Finished says that all its processors had completed.
	Finished bool
	EventTime
}

// EventTime says how far a vertex had got. Either may be NoWatermark.
type EventTime struct {
	// Watermark is the least of its processors'.
	Watermark int64
	// Horizon is the greatest event time of its input.
	Horizon int64
}
