package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// Merge passes on the items of inputs 0 to inputs-1. With keepApart, a source
// partition that arrives by two inputs leaves as two partitions, since each of
// the two ways keeps its order but they do not keep pace with each other.
func Merge[T any](inputs int, keepApart bool) Supplier {
	return supplying(func() core.Processor { return &merger[T]{inputs: inputs, keepApart: keepApart} })
}

type merger[T any] struct {
	inputs    int
	keepApart bool
	ports     *core.Ports
	aliases   map[way]*flow.Partition
}

type way struct {
	input     int
	partition *flow.Partition
}

func (m *merger[T]) Open(ports *core.Ports) error {
	m.ports, m.aliases = ports, map[way]*flow.Partition{}
	out := ports.Emitter(core.Output[T](0))
	for input := range m.inputs {
		ports.Receive(core.Input[T](input), func(b core.Batch[T]) error {
			if alias := m.aliases[way{input, b.Partition}]; alias != nil {
				b.Partition = alias
			}
			out.Emit(b.Items, b.Stamps)
			return nil
		})
	}
	return nil
}

func (m *merger[T]) OnSignal(input int, s core.Signal) error {
	if from := (way{input, s.Partition}); m.keepApart && s.Partition != nil {
		if s.Kind == flow.PartitionOpened {
			m.aliases[from] = s.Partition.Alias(input)
		}
		if s.Partition = m.aliases[from]; s.Kind == flow.PartitionClosed {
			delete(m.aliases, from)
		}
	}
	m.ports.Forward(s)
	return nil
}
