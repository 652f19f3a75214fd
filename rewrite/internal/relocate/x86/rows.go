package x86

import (
	"pat/internal/object/unwind"
	"pat/internal/object/x86"
	"pat/rewrite/internal/relocate"
)

const (
	opDeref      = 0x06
	opPlusUConst = 0x23
)

var registerByDWARF = [...]x86.Reg{
	x86.RAX, x86.RDX, x86.RCX, x86.RBX, x86.RSI, x86.RDI, x86.RBP, x86.RSP,
	x86.R8, x86.R9, x86.R10, x86.R11, x86.R12, x86.R13, x86.R14, x86.R15,
}

func (encoder) Lowered(row unwind.Row, depth int32) unwind.Row {
	return relocate.LowerStack(row, unwind.RSP, depth)
}

// A frameFormula finds a function's return address on the stack: it is at base + offset or, when
// that place holds a pointer, at the pointer + beyond. This address names a running call.
type frameFormula struct {
	base           x86.Reg
	offset, beyond int32
	isPointer      bool
}

func formulaOf(row *unwind.Row) (frameFormula, bool) {
	if row == nil {
		return frameFormula{}, false
	}
	if cfa := row.CFA; cfa.Expression == nil && int(cfa.Register) < len(registerByDWARF) {
		return frameFormula{base: registerByDWARF[cfa.Register], offset: int32(cfa.Offset) - 8}, true
	}
	base, offset, rest, ok := relocate.SplitExpression(row.CFA.Expression)
	if int(base) >= len(registerByDWARF) {
		return frameFormula{}, false
	}
	formula := frameFormula{base: registerByDWARF[base], offset: int32(offset), beyond: -8, isPointer: true}
	if len(rest) == 3 && rest[1] == opPlusUConst {
		formula.beyond, rest = int32(rest[2])-8, rest[:1]
	}
	return formula, ok && len(rest) == 1 && rest[0] == opDeref
}

// loadFrame puts that address in rax, while the scratch registers are saved. If the row does not say
// where it is, the stack pointer stands in: hits then still count, and the runtime closes them later.
func (w *writer) loadFrame() {
	formula, ok := formulaOf(w.Row)
	if !ok {
		formula = frameFormula{base: x86.RSP}
	}
	w.programValue(formula.base, formula.offset)
	if formula.isPointer {
		w.load(x86.RAX, at(x86.RAX, 0))
		w.loadAddress(x86.RAX, at(x86.RAX, formula.beyond))
	}
}
