package object

import (
	"cmp"
	"slices"
)

// Instruction is one line of a disassembly.
type Instruction struct {
	Address Addr
	Text    string
}

// Disassemble lists a loop's instructions by address, leaving out padding and those of inner loops.
func (f *File) Disassemble(l *Loop) (listed []Instruction) {
	for _, block := range l.graph.Loops[l.index].Blocks {
		if l.graph.Blocks[block].Loop != l.index {
			continue
		}
		for _, inst := range l.graph.Code(block) {
			if inst.IsPadding() {
				continue
			}
			text := inst.Text(f.Image.Bytes(inst.Address, inst.End()))
			if inst.IsCall() {
				if callee := f.Image.CalleeName(&inst); callee != "" {
					text += " <" + DisplayName(callee) + ">"
				}
			}
			listed = append(listed, Instruction{inst.Address, text})
		}
	}
	slices.SortFunc(listed, func(a, b Instruction) int { return cmp.Compare(a.Address, b.Address) })
	return listed
}
