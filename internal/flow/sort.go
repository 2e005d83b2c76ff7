package flow

import "errors"

// ErrCycle is the mistake of a stage or vertex that is on a cycle.
var ErrCycle = errors.New("its output leads back to it")

// Sort orders nodes so that each follows its producers, and otherwise as given.
// It also returns a node from each cycle that it finds.
func Sort[N comparable](nodes []N, producers func(node N, visit func(N))) (sorted, onCycles []N) {
	finished := map[N]bool{}
	var visit func(N)
	visit = func(node N) {
		done, seen := finished[node]
		switch {
		case !seen:
			finished[node] = false
			producers(node, visit)
			finished[node] = true
			sorted = append(sorted, node)
		case !done:
			onCycles = append(onCycles, node)
		}
	}
	for _, node := range nodes {
		visit(node)
	}
	return sorted, onCycles
}
