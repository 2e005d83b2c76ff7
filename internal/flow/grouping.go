package flow

// A Grouping sorts indexes by group, and keeps their order within each.
type Grouping struct {
	// Group g is Order[Starts[g]:Starts[g+1]].
	Order, Starts []int32
}

// Sort puts index i in group groupOf[i], of the given number of groups.
func (g *Grouping) Sort[G int32 | uint16](groupOf []G, groups int) {
	order, starts := Resize(g.Order, len(groupOf)), Extend(g.Starts[:0], groups+2)
	for _, group := range groupOf {
		starts[int(group)+2]++
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for i, group := range groupOf {
		next := &starts[int(group)+1]
		order[*next] = int32(i)
		*next++
	}
	g.Order, g.Starts = order, starts
}

// Group selects the indexes of a group.
func (g *Grouping) Group(group int) Selection { return At(g.Order[g.Starts[group]:g.Starts[group+1]]) }
