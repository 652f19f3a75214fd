package relocate

import (
	"encoding/binary"
	"strings"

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
	Buffer
	cies  map[*unwind.CIE]int32
	index []indexEntry
}

// An indexEntry is a row of the search table in .eh_frame_hdr.
type indexEntry struct {
	code Reference
	fde  int32
}

func (s *frameSection) record(body func()) (start int32) {
	start = int32(len(s.Bytes))
	s.Put32(0)
	body()
	s.Align(4)
	binary.LittleEndian.PutUint32(s.Bytes[start:], uint32(len(s.Bytes))-uint32(start)-4)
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
		for _, letter := range "BG" { // AArch64's second key for return addresses, and its tags on the stack
			if strings.ContainsRune(cie.Augmentation, letter) {
				letters += string(letter)
			}
		}
		s.Put32(0)
		s.Put(version)
		s.Put([]byte(letters + "\x00")...)
		s.uleb(cie.CodeAlign)
		s.sleb(cie.DataAlign)
		s.Put(byte(cie.ReturnColumn), byte(data))
		if cie.PersonalityEncoding != unwind.Omit {
			s.Put(byte(pointerEncoding | cie.PersonalityEncoding&unwind.Indirect))
			s.pointer(OldAddress(cie.Personality))
		}
		if cie.LSDAEncoding != unwind.Omit {
			s.Put(byte(pointerEncoding))
		}
		s.Put(byte(pointerEncoding))
		s.Put(cie.Instructions...)
	})
}

// pointer writes a reference in pointerEncoding, where the old address 0 means none.
func (b *Buffer) pointer(r Reference) {
	if r == OldAddress(0) {
		b.Put32(0)
	} else {
		b.Field(Relative32, r)
	}
}

func (s *frameSection) addFDE(cie *unwind.CIE, code Reference, size int32, lsda Reference, instructions []byte) {
	cieStart, known := s.cies[cie]
	if !known {
		cieStart = s.addCIE(cie)
		s.cies[cie] = cieStart
	}
	start := s.record(func() {
		s.Put32(int32(len(s.Bytes)) - cieStart)
		s.pointer(code)
		s.Put32(size)
		if cie.LSDAEncoding == unwind.Omit {
			s.Put(0)
		} else {
			s.Put(4)
			s.pointer(lsda)
		}
		s.Put(instructions...)
	})
	s.index = append(s.index, indexEntry{code, start})
}
