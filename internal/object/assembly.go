package object

import (
	"cmp"
	"slices"

	"pat/internal/elffile"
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
			text := inst.Text()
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

// FollowsSystemCall says whether the instruction before an address enters the kernel.
func (f *File) FollowsSystemCall(address Addr) (follows bool) {
	_ = elffile.Contain(func() error { // a file that is overwritten meanwhile has no code
		call := f.Image.CPU.SystemCall
		follows = string(f.Image.Bytes(address-Addr(len(call)), address)) == call
		return nil
	})
	return follows
}
