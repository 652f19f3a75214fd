package relocate

import (
	"bytes"
	"slices"

	"pat/internal/object/unwind"
)

// frameInstructions describes the code between two positions, once that has been laid out.
func (a *assembler) frameInstructions(cie *unwind.CIE, start, end position) ([]byte, error) {
	initial, err := (&unwind.FDE{CIE: cie, End: 1}).RowAt(0)
	w := rowWriter{codeAlign: int32(cie.CodeAlign), dataAlign: cie.DataAlign, row: initial, location: a.offset(start)}
	first, _ := slices.BinarySearchFunc(a.states, start, func(s stateChange, p position) int {
		return int(s.at.bytes - p.bytes + s.at.holes - p.holes)
	})
	for _, change := range a.states[first:] {
		location := a.offset(change.at)
		if location >= a.offset(end) {
			break
		}
		if change.Row != nil {
			w.write(location, a.encoder.Lowered(*change.Row, change.Depth))
		}
	}
	return w.Bytes, err
}

// A rowWriter turns rows into call-frame instructions, each saying how a row differs from the one before.
type rowWriter struct {
	Buffer
	codeAlign int32
	dataAlign int64
	row       unwind.Row
	location  int32
	next      int32
}

func (w *rowWriter) write(location int32, row unwind.Row) {
	w.next = location
	w.changeCFA(row.CFA)
	if row.SignedReturn != w.row.SignedReturn {
		w.op(unwind.OpNegateRAState)
	}
	if row.ArgsSize != w.row.ArgsSize {
		w.op(unwind.OpArgsSize, row.ArgsSize)
	}
	for _, rule := range w.row.Rules {
		if row.Rule(rule.Register).Kind == unwind.Unspecified {
			w.op(unwind.OpRestoreExtended, uint64(rule.Register))
		}
	}
	for _, rule := range row.Rules {
		old := w.row.Rule(rule.Register)
		if old.Kind != rule.Kind || old.Offset != rule.Offset || old.Other != rule.Other ||
			!bytes.Equal(old.Expression, rule.Expression) {
			w.setRule(rule)
		}
	}
	w.row = row
}

// op writes an instruction with unsigned operands, after advancing to the row's location.
func (w *rowWriter) op(opcode byte, operands ...uint64) {
	switch distance := (w.next - w.location) / w.codeAlign; {
	case distance == 0:
	case distance < 1<<6:
		w.Put(unwind.OpAdvanceLoc | byte(distance))
	case distance < 1<<8:
		w.Put(unwind.OpAdvanceLoc1, byte(distance))
	case distance < 1<<16:
		w.Put(unwind.OpAdvanceLoc2, byte(distance), byte(distance>>8))
	default:
		w.Put(unwind.OpAdvanceLoc4)
		w.Put32(distance)
	}
	w.location = w.next
	w.Put(opcode)
	for _, operand := range operands {
		w.uleb(operand)
	}
}

func (w *rowWriter) changeCFA(cfa unwind.CFA) {
	switch old := w.row.CFA; {
	case cfa.Expression != nil:
		if !bytes.Equal(cfa.Expression, old.Expression) {
			w.op(unwind.OpDefCFAExpression, uint64(len(cfa.Expression)))
			w.Put(cfa.Expression...)
		}
	case old.Expression == nil && cfa.Register == old.Register && cfa.Offset == old.Offset:
	case cfa.Offset < 0:
		w.op(unwind.OpDefCFASF, uint64(cfa.Register))
		w.sleb(cfa.Offset / w.dataAlign)
	case old.Expression == nil && cfa.Register == old.Register:
		w.op(unwind.OpDefCFAOffset, uint64(cfa.Offset))
	default:
		w.op(unwind.OpDefCFA, uint64(cfa.Register), uint64(cfa.Offset))
	}
}

func (w *rowWriter) setRule(rule unwind.Rule) {
	switch number, factored := uint64(rule.Register), rule.Offset/w.dataAlign; rule.Kind {
	case unwind.Undefined:
		w.op(unwind.OpUndefined, number)
	case unwind.SameValue:
		w.op(unwind.OpSameValue, number)
	case unwind.InRegister:
		w.op(unwind.OpRegister, number, uint64(rule.Other))
	case unwind.Offset:
		if factored >= 0 && number < 1<<6 {
			w.op(unwind.OpOffset|byte(number), uint64(factored))
			break
		}
		w.op(unwind.OpOffsetExtendedSF, number)
		w.sleb(factored)
	case unwind.ValOffset:
		w.op(unwind.OpValOffsetSF, number)
		w.sleb(factored)
	case unwind.Expression:
		w.op(unwind.OpExpression, number, uint64(len(rule.Expression)))
		w.Put(rule.Expression...)
	case unwind.ValExpression:
		w.op(unwind.OpValExpression, number, uint64(len(rule.Expression)))
		w.Put(rule.Expression...)
	}
}
