package stacks

import (
	"fmt"
	"io"
	"slices"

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
