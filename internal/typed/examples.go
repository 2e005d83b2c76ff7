package typed

import (
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// Examples returns an entry of zero values for each pair of Go types with which this member has a map open.
func Examples(c *shard.Collection) (examples []predicate.Sample) {
	for _, attached := range c.Attachments.Range {
		if m, ok := attached.(interface{ shape() *Shape }); ok && m.shape().keyType != nil {
			examples = append(examples, predicate.Sample{Key: m.shape().keyType.Example(), Value: m.shape().valueType.Example()})
		}
	}
	return examples
}

func (s *Shape) shape() *Shape { return s }
