package exec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ramjet/ramjet/internal/flow"
)

// Text describes each chain, its vertices and the edges that leave them.
func (l *Layout) Text() string {
	var text strings.Builder
	for i, chain := range l.chains() {
		fmt.Fprintf(&text, "chain %d, parallelism %d\n", i+1, chain[0].parallelism)
		for _, v := range chain {
			fmt.Fprintf(&text, "  %q%s\n", v.Name, v.caveat(" (", ")"))
			for _, e := range v.out {
				fmt.Fprintf(&text, "    -> %q (%s)\n", e.to.Name, e.describe())
			}
		}
	}
	return text.String()
}

// DOT is Text in Graphviz's language, with a box around each chain.
func (l *Layout) DOT() string {
	var dot strings.Builder
	ids := map[*vertex]int{}
	dot.WriteString("digraph ramjet {\n  node [shape=box, style=rounded];\n")
	for i, chain := range l.chains() {
		fmt.Fprintf(&dot, "  subgraph cluster_%d {\n    label=\"parallelism %d\";\n", i+1, chain[0].parallelism)
		for _, v := range chain {
			ids[v] = len(ids) + 1
			fmt.Fprintf(&dot, "    v%d [label=%s];\n", ids[v], strconv.Quote(v.Name+v.caveat("\n", "")))
		}
		dot.WriteString("  }\n")
	}
	for _, e := range l.edges {
		fmt.Fprintf(&dot, "  v%d -> v%d [label=%q];\n", ids[e.from], ids[e.to], e.describe())
	}
	dot.WriteString("}\n")
	return dot.String()
}

func (l *Layout) chains() [][]*vertex {
	var chains [][]*vertex
	chainOf := map[*vertex]int{}
	for _, v := range l.vertices {
		if v.head == v {
			chainOf[v], chains = len(chains), append(chains, nil)
		}
		chains[chainOf[v.head]] = append(chains[chainOf[v.head]], v)
	}
	return chains
}

// caveat has the vertex's note, and names a guarantee that is less than exactly-once.
func (v *vertex) caveat(before, after string) (text string) {
	if v.Note != "" {
		text = before + v.Note + after
	}
	if v.Guarantee != flow.ExactlyOnce {
		text += before + v.Guarantee.String() + after
	}
	return text
}

func (e *edge) describe() string {
	words := []string{e.Routing.String()}
	switch {
	case e.fused:
		words[0] = "fused"
	case e.turns == dealsTurns:
		words[0] = "dealt"
	case e.turns == readsTurns:
		words = append(words, "in order")
	}
	if e.Output == flow.DeadLetterOutput {
		words = append(words, "dead letters")
	} else if e.Output != 0 {
		words = append(words, fmt.Sprint("from output ", e.Output))
	}
	if e.Input != 0 {
		words = append(words, fmt.Sprint("to input ", e.Input))
	}
	if e.Priority != 0 {
		words = append(words, fmt.Sprint("priority ", e.Priority))
	}
	if e.buffered {
		words = append(words, "buffered")
	}
	return strings.Join(words, ", ")
}
