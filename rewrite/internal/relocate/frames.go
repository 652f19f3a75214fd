package relocate

import (
	"encoding/binary"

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
