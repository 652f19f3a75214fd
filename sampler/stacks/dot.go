package stacks

import (
	"fmt"
	"slices"
	"strings"

	"pat/internal/text"
)

// Dot returns the tree for Graphviz. Without lines, the calls from one function to another are one edge.
func (j *Job) Dot(withLines bool) []byte {
	var root tree
	members, _ := j.members()
	for _, m := range members {
		for _, stack := range slices.Concat(m.Main, m.Others) {
			stack = slices.Clone(stack)
			for i := 0; !withLines && i < len(stack); i++ {
				stack[i].File, stack[i].Line, stack[i].Module = "", 0, ""
			}
			root.add(m.number, stack)
		}
	}
	colours := map[string]int{}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")
	graph := []byte("digraph stacks {\n\tnode [shape=box, style=filled, colorscheme=set312];\n" +
		"\t0 [label=\"/\", fillcolor=white];\n")
	for queue, parent := []*tree{&root}, 0; parent < len(queue); parent++ {
		for _, child := range queue[parent].sorted() {
			ranks := child.members.String()
			if colours[ranks] == 0 {
				colours[ranks] = len(colours)%12 + 1
			}
			label := quote.Replace(text.Printable(child.Frame.String()))
			graph = fmt.Appendf(graph, "\t%d [label=\"%s\", fillcolor=%d];\n", len(queue), label, colours[ranks])
			graph = fmt.Appendf(graph, "\t%d -> %d [label=\"%d:[%s]\"];\n", parent, len(queue), len(child.members), ranks)
			queue = append(queue, child)
		}
	}
	return append(graph, "}\n"...)
}
