package stacks

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"pat/internal/text"
)

// tree is a prefix tree of stacks. Its root has no frame.
type tree struct {
	Frame
	members  set
	children []*tree
	byFrame  map[Frame]*tree
}

// add takes the stacks of members in rising order.
func (t *tree) add(member int, stack Stack) {
	t.members.add(member)
	for _, frame := range stack {
		if t.byFrame[frame] == nil {
			if t.byFrame == nil {
				t.byFrame = map[Frame]*tree{}
			}
			t.byFrame[frame] = &tree{Frame: frame}
			t.children = append(t.children, t.byFrame[frame])
		}
		t = t.byFrame[frame]
		t.members.add(member)
	}
}

func (t *tree) sorted() []*tree {
	slices.SortStableFunc(t.children, func(a, b *tree) int { return oddFirst(a.members, b.members) })
	return t.children
}

// write puts a callee below its caller, and indents only where stacks part, so that deep ones stay narrow.
func (t *tree) write(w io.Writer, margin string, names naming) {
	for len(t.children) == 1 && t.Function != "" && len(t.children[0].members) == len(t.members) {
		t = t.children[0]
		fmt.Fprintf(w, "%s%s\n", margin, text.Printable(t.Frame.String()))
	}
	for i, child := range t.sorted() {
		fmt.Fprintf(w, "%s+- %s  [%s]\n", margin, text.Printable(child.Frame.String()), names.of(child.members))
		if i < len(t.children)-1 {
			child.write(w, margin+"|  ", names)
		} else {
			child.write(w, margin+"   ", names)
		}
	}
}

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
