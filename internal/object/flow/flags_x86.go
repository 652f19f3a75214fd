package flow

import (
	"slices"

	"pat/internal/object/x86"
)

// FlagsLive returns the flags whose values may still be needed just before an instruction.
// A call ends their life, as the ABI says. A return does not, since assembly routines may answer in them.
func (g *Graph) FlagsLive(inst int) x86.Flags { return g.liveFlags()[inst] }

func (g *Graph) findLiveFlags() []x86.Flags {
	live := make([]x86.Flags, len(g.Insts))
	work := make([]int, len(g.Blocks))
	for block := range work {
		work[block] = block
	}
	for len(work) > 0 {
		block := &g.Blocks[work[len(work)-1]]
		work = work[:len(work)-1]
		flags, was := x86.AllFlags, live[block.First]
		if block.Ending == Continues || block.Ending == Stops || block.Ending == Switches {
			flags = 0
			for _, edge := range block.Succs {
				flags |= live[g.Blocks[edge.To].First]
			}
		}
		for i := range slices.Backward(live[block.First:block.Limit]) {
			effects := g.Insts[block.First+i].Effects()
			flags = flags&^effects.FlagsKilled | effects.FlagsRead
			live[block.First+i] = flags
		}
		if flags != was {
			for _, edge := range block.Preds {
				work = append(work, edge.From)
			}
		}
	}
	return live
}
