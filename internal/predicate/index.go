package predicate

import "github.com/ramjet/ramjet/internal/hzwire"

// Index finds the entries of one partition by one attribute. It knows each entry by a ref of the caller's choosing,
// and takes 24 bytes a value, without pointers. Add and Remove need an exclusive lock, and a [Plan] a shared one.
type Index struct {
	path       *hzwire.Path
	values     []hzwire.Value
	placer     placer
	ranked     postings
	unreadable postings // always candidates, so that the caller's recheck decides or fails
}

// NewIndex returns an empty index.
func NewIndex(attribute string, schemas *hzwire.Schemas) (*Index, error) {
	path, err := hzwire.NewPath(attribute, schemas)
	if err != nil {
		return nil, err
	}
	return &Index{path: path}, nil
}

// Add indexes an entry. The index keeps no reference to key or value.
func (x *Index) Add(key, value hzwire.Data, ref uint64) {
	if !x.update(key, value, ref, (*postings).add) {
		x.unreadable.add(posting{ref: ref})
	}
}

// Remove undoes the Add that had the same arguments.
func (x *Index) Remove(key, value hzwire.Data, ref uint64) {
	x.update(key, value, ref, (*postings).remove)
	x.unreadable.remove(posting{ref: ref}) // its schema may have arrived since
}

// update applies a change for each of the attribute's values, and reports whether it could read them.
func (x *Index) update(key, value hzwire.Data, ref uint64, change func(*postings, posting)) bool {
	values, err := x.path.Read(key, value, x.values[:0])
	if err == nil {
		for i := range values {
			kind, o := x.placer.place(&values[i])
			change(&x.ranked, posting{rankOf(domainOf[kind], &o), ref})
		}
		x.values = values
	}
	clear(x.values) // they are views, and would keep the entry's memory alive
	return err == nil
}

// eachDomain yields the domains in which the index has values.
func (x *Index) eachDomain(yield func(domain) bool) {
	for from := nullDomain; ; {
		first, ok := x.ranked.at(x.ranked.seek(posting{rank: wholeDomain(from).from}))
		if !ok || !yield(first.domain()) {
			return
		}
		from = first.domain() + 1
	}
}
