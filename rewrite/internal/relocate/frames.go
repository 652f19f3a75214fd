package relocate

import (
	"bytes"
	"encoding/binary"
	"slices"

	"pat/internal/object/unwind"
)

// Every pointer in the new tables is written so.
const pointerEncoding = unwind.PCRelative | unwind.SData4

// A frameRecord is an FDE of new code, whose addresses are offsets within its unit.
type frameRecord struct {
	cie          *unwind.CIE
	start, end   int32
	lsda         int32 // in the unit's tables, or noLSDA
	instructions []byte
}

const noLSDA = -1

// frameInstructions describes the code between two positions, once that has been laid out.
func (a *assembler) frameInstructions(cie *unwind.CIE, start, end position) ([]byte, error) {
	initial, err := (&unwind.FDE{CIE: cie, End: 1}).RowAt(0)
	w := rowWriter{dataAlign: cie.DataAlign, row: initial, location: a.offset(start)}
	first, _ := slices.BinarySearchFunc(a.states, start, func(s stateChange, p position) int {
		return int(s.at.bytes - p.bytes + s.at.holes - p.holes)
	})
	for _, change := range a.states[first:] {
		location := a.offset(change.at)
		if location >= a.offset(end) {
			break
		}
		if change.row != nil {
			w.write(location, lowered(*change.row, change.depth))
		}
	}
	return w.bytes, err
}

// A rowWriter turns rows into call-frame instructions, each saying how a row differs from the one before.
type rowWriter struct {
	buffer
	dataAlign int64
	row       unwind.Row
	location  int32
	next      int32
}

func (w *rowWriter) write(location int32, row unwind.Row) {
	w.next = location
	w.changeCFA(row.CFA)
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
	switch distance := w.next - w.location; {
	case distance == 0:
	case distance < 1<<6:
		w.put(unwind.OpAdvanceLoc | byte(distance))
	case distance < 1<<8:
		w.put(unwind.OpAdvanceLoc1, byte(distance))
	case distance < 1<<16:
		w.put(unwind.OpAdvanceLoc2, byte(distance), byte(distance>>8))
	default:
		w.put(unwind.OpAdvanceLoc4)
		w.put32(distance)
	}
	w.location = w.next
	w.put(opcode)
	for _, operand := range operands {
		w.uleb(operand)
	}
}

func (w *rowWriter) changeCFA(cfa unwind.CFA) {
	switch old := w.row.CFA; {
	case cfa.Expression != nil:
		if !bytes.Equal(cfa.Expression, old.Expression) {
			w.op(unwind.OpDefCFAExpression, uint64(len(cfa.Expression)))
			w.put(cfa.Expression...)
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
		w.put(rule.Expression...)
	case unwind.ValExpression:
		w.op(unwind.OpValExpression, number, uint64(len(rule.Expression)))
		w.put(rule.Expression...)
	}
}

// A frameSection is a new .eh_frame. The old records are written again, since their pointers are relative.
type frameSection struct {
	buffer
	cies  map[*unwind.CIE]int32
	index []indexEntry
}

// An indexEntry is a row of the search table in .eh_frame_hdr.
type indexEntry struct {
	code reference
	fde  int32
}

func (s *frameSection) record(body func()) (start int32) {
	start = int32(len(s.bytes))
	s.put32(0)
	body()
	s.align(4)
	binary.LittleEndian.PutUint32(s.bytes[start:], uint32(len(s.bytes))-uint32(start)-4)
	return start
}

func (s *frameSection) addCIE(cie *unwind.CIE) int32 {
	const version = 1
	return s.record(func() {
		letters, data := "z", 1
		if cie.PersonalityEncoding != unwind.Omit {
			letters, data = letters+"P", data+5
		}
		if cie.LSDAEncoding != unwind.Omit {
			letters, data = letters+"L", data+1
		}
		if letters += "R"; cie.SignalFrame {
			letters += "S"
		}
		s.put32(0)
		s.put(version)
		s.put([]byte(letters + "\x00")...)
		s.uleb(cie.CodeAlign)
		s.sleb(cie.DataAlign)
		s.put(byte(cie.ReturnColumn), byte(data))
		if cie.PersonalityEncoding != unwind.Omit {
			s.put(byte(pointerEncoding | cie.PersonalityEncoding&unwind.Indirect))
			s.pointer(oldAddress(cie.Personality))
		}
		if cie.LSDAEncoding != unwind.Omit {
			s.put(byte(pointerEncoding))
		}
		s.put(byte(pointerEncoding))
		s.put(cie.Instructions...)
	})
}

// pointer writes a reference in pointerEncoding, where the old address 0 means none.
func (b *buffer) pointer(r reference) {
	if r == oldAddress(0) {
		b.put32(0)
	} else {
		b.field(relative32, r)
	}
}

func (s *frameSection) addFDE(cie *unwind.CIE, code reference, size int32, lsda reference, instructions []byte) {
	cieStart, known := s.cies[cie]
	if !known {
		cieStart = s.addCIE(cie)
		s.cies[cie] = cieStart
	}
	start := s.record(func() {
		s.put32(int32(len(s.bytes)) - cieStart)
		s.pointer(code)
		s.put32(size)
		if cie.LSDAEncoding == unwind.Omit {
			s.put(0)
		} else {
			s.put(4)
			s.pointer(lsda)
		}
		s.put(instructions...)
	})
	s.index = append(s.index, indexEntry{code, start})
}
