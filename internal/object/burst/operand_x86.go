package burst

import "pat/internal/object/x86"

// usesMemory is false for lea and the long nops, which only look as if they did.
func usesMemory(i *x86.Inst) bool {
	isLegacy := i.Encoding == x86.Legacy
	return i.HasMem && !(isLegacy && i.Map == 0 && i.Opcode == 0x8d) && !(isLegacy && i.Map == 1 && i.Opcode >= 0x19 && i.Opcode <= 0x1f)
}

// HasVectorIndex reports whether an instruction is a gather or a scatter.
func HasVectorIndex(i *x86.Inst) bool {
	group := i.Opcode &^ 3
	return i.HasMem && i.Map == 2 && (i.Encoding == x86.VEX && group == 0x90 ||
		i.Encoding == x86.EVEX && (group == 0x90 || group == 0xa0 || i.Opcode&^1 == 0xc6))
}

// IsLogged reports whether a twin logs an instruction's operand. Other addresses follow from the code.
// Raw files depend on this, so it never changes.
func IsLogged(i *x86.Inst) bool {
	return usesMemory(i) && (i.Mem.Base < x86.RIP || i.Mem.Index != x86.NoReg || HasVectorIndex(i))
}

// dataOf completes the address of an instruction's operand, in a file that was loaded at a bias.
func dataOf(i *x86.Inst, logged, bias uint64) uint64 {
	switch {
	case !usesMemory(i):
		return 0
	case i.RIPAt != 0:
		return uint64(i.RIPTarget()) + bias
	}
	return logged + uint64(i.Displacement())
}
