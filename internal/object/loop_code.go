package object

import (
	"iter"

	"pat/internal/object/flow"
)

// Instructions yields the addresses of the loop's own, leaving out those of inner loops.
func (l *Loop) Instructions() iter.Seq[Addr] {
	return func(yield func(Addr) bool) {
		for _, block := range l.graph.Loops[l.index].Blocks {
			code := l.graph.Code(block)
			for i := 0; i < len(code) && l.graph.Blocks[block].Loop == l.index; i++ {
				if !yield(code[i].Address) {
					return
				}
			}
		}
	}
}

// TestsAhead reports whether an instruction decides, ahead of the body, whether to make a trip.
func (l *Loop) TestsAhead(address Addr) bool {
	test := l.graph.Loops[l.index].Test
	return test != flow.None && l.graph.BlockAt(address) == test
}
