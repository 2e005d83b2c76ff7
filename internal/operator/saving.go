package operator

import (
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A header is what each stateful operator saves beside its keyed state.
type header struct {
	// Definition is all that gives the state its meaning, apart from its types.
	Definition string
	// Watermark is the time up to which the processor has emitted.
	Watermark int64
}

func saveHeader(to *core.StateWriter, definition string, watermark int64) *state.Writer {
	to.Put("definition", header{definition, watermark})
	return (*state.Writer)(to)
}

// A restoring reads what an operator saved.
type restoring struct {
	*state.Reader
	// watermarks has that of each processor that saved. They differ only if an input had been idle.
	watermarks map[int]int64
	greatest   int64
}

// restoreHeader refuses state that was saved under another definition.
func restoreHeader(from *core.StateReader, definition string) (restoring, error) {
	r := restoring{(*state.Reader)(from), map[int]int64{}, flow.NoWatermark}
	headers, err := r.All[header]("definition")
	if err == nil && len(headers) == 0 {
		err = state.Mismatch("it is now %s, and the saved state is of another kind of stage", definition)
	}
	for _, h := range headers {
		if h.Value.Definition != definition {
			return r, state.Mismatch("it has changed from %s to %s", h.Value.Definition, definition)
		}
		r.watermarks[h.Share], r.greatest = h.Value.Watermark, max(r.greatest, h.Value.Watermark)
	}
	return r, err
}

// keysPerCall keeps the scratch memory of a restore within the cache.
const keysPerCall = 1 << 12

// restoreKeys adds saved keys, which are new to the keyspace, in the next slots.
func (s *keyspace[K]) restoreKeys(keys []K) {
	for chunk := range slices.Chunk(keys, keysPerCall) {
		s.Insert(&s.table, chunk)
	}
}
