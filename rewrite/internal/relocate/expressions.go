package relocate

import (
	"encoding/binary"
	"slices"

	"pat/internal/object/unwind"
)

const opBaseReg0 = 0x70

// SplitExpression takes apart one that starts with a register plus an offset, as those of realigned stacks do.
func SplitExpression(expression []byte) (base unwind.Register, offset int64, rest []byte, ok bool) {
	if len(expression) < 2 || expression[0] < opBaseReg0 || int(expression[0]) >= opBaseReg0+32 {
		return 0, 0, nil, false
	}
	bits, size := binary.Uvarint(expression[1:])
	if size <= 0 || size > 5 {
		return 0, 0, nil, false
	}
	unused := 64 - 7*size
	return unwind.Register(expression[0] - opBaseReg0), int64(bits) << unused >> unused, expression[1+size:], true
}

func loweredExpression(expression []byte, stack unwind.Register, depth int32) []byte {
	base, offset, rest, ok := SplitExpression(expression)
	if !ok || base != stack {
		return expression
	}
	return append(RegisterPlus(base, offset+int64(depth)), rest...)
}

// RegisterPlus returns such an expression.
func RegisterPlus(base unwind.Register, offset int64) []byte {
	b := Buffer{Bytes: []byte{opBaseReg0 + byte(base)}}
	b.sleb(offset)
	return b.Bytes
}

// LowerStack corrects all that a row bases on the stack pointer.
func LowerStack(row unwind.Row, stack unwind.Register, depth int32) unwind.Row {
	if depth == 0 {
		return row
	}
	if row.CFA.Register == stack {
		row.CFA.Offset += int64(depth)
	}
	row.CFA.Expression = loweredExpression(row.CFA.Expression, stack, depth)
	if slices.ContainsFunc(row.Rules, func(r unwind.Rule) bool { return r.Expression != nil }) {
		row.Rules = slices.Clone(row.Rules)
		for i := range row.Rules {
			row.Rules[i].Expression = loweredExpression(row.Rules[i].Expression, stack, depth)
		}
	}
	return row
}
