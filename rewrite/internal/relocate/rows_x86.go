package relocate

import (
	"encoding/binary"
	"slices"

	"pat/internal/object/unwind"
	"pat/internal/object/x86"
)

const (
	opDeref      = 0x06
	opPlusUConst = 0x23
	opBaseReg0   = 0x70
)

var registerByDWARF = [...]x86.Reg{
	x86.RAX, x86.RDX, x86.RCX, x86.RBX, x86.RSI, x86.RDI, x86.RBP, x86.RSP,
	x86.R8, x86.R9, x86.R10, x86.R11, x86.R12, x86.R13, x86.R14, x86.R15,
}

// splitExpression takes apart one that starts with a register plus an offset, as those of realigned stacks do.
func splitExpression(expression []byte) (base unwind.Register, offset int64, rest []byte, ok bool) {
	if len(expression) < 2 || expression[0] < opBaseReg0 || int(expression[0]) >= opBaseReg0+len(registerByDWARF) {
		return 0, 0, nil, false
	}
	bits, size := binary.Uvarint(expression[1:])
	if size <= 0 || size > 5 {
		return 0, 0, nil, false
	}
	unused := 64 - 7*size
	return unwind.Register(expression[0] - opBaseReg0), int64(bits) << unused >> unused, expression[1+size:], true
}

func loweredExpression(expression []byte, depth int32) []byte {
	base, offset, rest, ok := splitExpression(expression)
	if !ok || base != unwind.RSP {
		return expression
	}
	b := buffer{bytes: []byte{expression[0]}}
	b.sleb(offset + int64(depth))
	return append(b.bytes, rest...)
}

// lowered returns a row as it holds inside a probe that has moved the stack pointer down.
func lowered(row unwind.Row, depth int32) unwind.Row {
	if depth == 0 {
		return row
	}
	if row.CFA.Register == unwind.RSP {
		row.CFA.Offset += int64(depth)
	}
	row.CFA.Expression = loweredExpression(row.CFA.Expression, depth)
	if slices.ContainsFunc(row.Rules, func(r unwind.Rule) bool { return r.Expression != nil }) {
		row.Rules = slices.Clone(row.Rules)
		for i := range row.Rules {
			row.Rules[i].Expression = loweredExpression(row.Rules[i].Expression, depth)
		}
	}
	return row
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
	base, offset, rest, ok := splitExpression(row.CFA.Expression)
	formula := frameFormula{base: registerByDWARF[base], offset: int32(offset), beyond: -8, isPointer: true}
	if len(rest) == 3 && rest[1] == opPlusUConst {
		formula.beyond, rest = int32(rest[2])-8, rest[:1]
	}
	return formula, ok && len(rest) == 1 && rest[0] == opDeref
}

// loadFrame puts that address in rax, while the scratch registers are saved. If the row does not say
// where it is, the stack pointer stands in: hits then still count, and the runtime closes them later.
func (a *assembler) loadFrame() {
	formula, ok := formulaOf(a.row)
	if !ok {
		formula = frameFormula{base: x86.RSP}
	}
	a.programValue(formula.base, formula.offset)
	if formula.isPointer {
		a.load(x86.RAX, at(x86.RAX, 0))
		a.loadAddress(x86.RAX, at(x86.RAX, formula.beyond))
	}
}
