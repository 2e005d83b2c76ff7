//go:build interop

package serialization

import (
	"bytes"
	"testing"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// checkJSON checks that the sample's JSON gives Hazelcast's bytes again.
func checkJSON(t *testing.T, s sample) {
	text, err := hzwire.ToJSON(s.Data, s.schemas, 1<<24)
	must(t, err)
	moulds := hzwire.Moulds{Schemas: s.schemas}
	must(t, moulds.Learn(s.Data))
	for _, m := range moulds.All() {
		if s.Kind == "entry" || s.Kind == "serializable" || m.IsJSON() { // two cannot be written, and a document loses its spaces
			continue
		}
		if got, _, err := m.FromJSON(text, false); !bytes.Equal(got, s.Data) {
			t.Fatalf("%.1500s as %v: %v\n got %.800x\nwant %.800x", text, m, err, got, s.Data)
		}
	}
}
