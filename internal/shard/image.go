package shard

import "maps"

// An image is a machine's state, as a checkpoint holds it.
type image struct {
	Ledger ledger
	Maps   []mapImage
	Lists  []listImage
}

type mapImage struct {
	Name       Name
	Attributes []string
	Journal    journal
	Entries    []byte // each partition's in the order of writing, which a replay depends on
}

type listImage struct {
	Name    Name
	Entries []byte
}

// freeze notes the state quickly. What it returns makes the image, and may run beside later commands.
func (m *machine) freeze() func() image {
	frozen := image{Ledger: m.ledger}
	frozen.Ledger.Serials, frozen.Ledger.Sinks = maps.Clone(m.Serials), map[string]map[int]Progress{}
	for sink, processors := range m.Sinks {
		frozen.Ledger.Sinks[sink] = maps.Clone(processors)
	}
	var views [][partitionsPerShard]view
	var sizes []int
	for name, state := range m.maps {
		frozen.Maps = append(frozen.Maps, mapImage{Name: name, Attributes: state.attributes, Journal: state.journal.frozen()})
		var partitions [partitionsPerShard]view
		size := 0
		for i := range partitions {
			p := &state.partitions[i]
			partitions[i], size = p.frozen(), size+p.size-p.deadBytes
		}
		views, sizes = append(views, partitions), append(sizes, size)
	}
	lists := map[Name]*listState{}
	for name, l := range m.lists {
		lists[name] = l.frozen()
	}
	return func() image {
		for i := range frozen.Maps {
			entries := make([]byte, 0, sizes[i])
			for _, v := range views[i] {
				for _, e := range v.all() {
					entries = appendEntry(entries, e)
				}
			}
			frozen.Maps[i].Entries = entries
		}
		for name, l := range lists {
			entries := make([]byte, 0, l.size)
			for _, r := range l.items {
				entries = appendEntry(entries, l.at(r))
			}
			frozen.Lists = append(frozen.Lists, listImage{name, entries})
		}
		return frozen
	}
}

// thaw gives an empty machine the state of an image.
func (m *machine) thaw(from image) {
	m.ledger = from.Ledger
	m.closed.Store(m.Restore.Reserved)
	for _, saved := range from.Maps {
		state := m.mapNamed(saved.Name)
		state.journal = saved.Journal
		state.load(saved.Entries)
		for _, attribute := range saved.Attributes {
			state.addIndex(attribute)
		}
	}
	for _, saved := range from.Lists {
		m.lists[saved.Name] = &listState{}
		m.lists[saved.Name].splice(0, 0, saved.Entries)
	}
}
