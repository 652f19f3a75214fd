package flow

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// Relocation is a word that the dynamic loader fills with an address.
type Relocation struct {
	Slot   Addr
	Type   elf.R_X86_64
	Symbol string // empty for an address within the file
	Target Addr   // where this file has it, or 0; for an IRELATIVE, the resolver
}

const relrSection = elf.SectionType(19) // SHT_RELR

// Relocations returns the dynamic relocations that yield addresses, packed ones included, by slot.
func (m *Image) Relocations() []Relocation { return m.relocations() }

// RelocationAt returns the relocation of a slot, such as an entry of the GOT.
func (m *Image) RelocationAt(slot Addr) (Relocation, bool) {
	all := m.relocations()
	i, found := slices.BinarySearchFunc(all, slot, func(r Relocation, slot Addr) int { return cmp.Compare(r.Slot, slot) })
	if !found {
		return Relocation{}, false
	}
	return all[i], true
}

// Pointer returns the address within this file that a word holds once the file is loaded, or 0.
func (m *Image) Pointer(slot Addr) Addr {
	if r, found := m.RelocationAt(slot); found {
		return r.Target
	}
	if m.File.Type == elf.ET_EXEC {
		return m.word(slot)
	}
	return 0
}

func (m *Image) word(slot Addr) Addr {
	if data := m.Bytes(slot, slot+8); data != nil {
		return Addr(binary.LittleEndian.Uint64(data))
	}
	return 0
}

// AddressTaken returns, sorted, the addresses in code that dynamic relocations put into data.
func (m *Image) AddressTaken() []Addr { return m.taken() }

func (m *Image) findAddressTaken() []Addr {
	var taken []Addr
	for _, r := range m.relocations() {
		if r.Type != elf.R_X86_64_JMP_SLOT && r.Target != 0 && m.IsCode(r.Target) {
			taken = append(taken, r.Target)
		}
	}
	slices.Sort(taken)
	return slices.Compact(taken)
}

// Stub returns the relocation of the GOT slot that a PLT stub at this address jumps through.
func (m *Image) Stub(address Addr) (Relocation, bool) {
	var (
		endbr64     = []byte{0xf3, 0x0f, 0x1e, 0xfa}
		moveToR11   = []byte{0x41, 0xbb} // mold passes the stub's index there
		bndPrefix   = []byte{0xf2}
		jumpThrough = []byte{0xff, 0x25}
	)
	whole := m.From(address)
	code := bytes.TrimPrefix(whole, endbr64)
	if bytes.HasPrefix(code, moveToR11) && len(code) >= 6 {
		code = code[6:]
	}
	code, found := bytes.CutPrefix(bytes.TrimPrefix(code, bndPrefix), jumpThrough)
	if !found || len(code) < 4 {
		return Relocation{}, false
	}
	next := address + Addr(len(whole)-len(code)+4)
	r, found := m.RelocationAt(next + Addr(int32(binary.LittleEndian.Uint32(code))))
	return r, found && r.Type != elf.R_X86_64_RELATIVE && r.Type != elf.R_X86_64_64
}

func (m *Image) readRelocations() []Relocation {
	var all []Relocation
	for _, s := range m.File.Sections {
		if s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		switch data := m.Bytes(Addr(s.Addr), Addr(s.Addr+s.Size)); s.Type {
		case elf.SHT_RELA:
			all = m.appendRELA(all, data)
		case relrSection:
			all = m.appendRELR(all, data)
		}
	}
	slices.SortFunc(all, func(a, b Relocation) int { return cmp.Compare(a.Slot, b.Slot) })
	return all
}

func (m *Image) appendRELA(all []Relocation, data []byte) []Relocation {
	const size = 24
	symbols := m.dynamic()
	all = slices.Grow(all, len(data)/size)
	for ; len(data) >= size; data = data[size:] {
		info, addend := binary.LittleEndian.Uint64(data[8:]), Addr(binary.LittleEndian.Uint64(data[16:]))
		r := Relocation{Slot: Addr(binary.LittleEndian.Uint64(data)), Type: elf.R_X86_64(elf.R_TYPE64(info))}
		switch r.Type {
		case elf.R_X86_64_RELATIVE, elf.R_X86_64_IRELATIVE:
			r.Target = addend
		case elf.R_X86_64_64, elf.R_X86_64_GLOB_DAT, elf.R_X86_64_JMP_SLOT:
			index := int(elf.R_SYM64(info)) - 1 // debug/elf leaves out the null symbol
			if index < 0 || index >= len(symbols) {
				continue
			}
			r.Symbol = symbols[index].Name
			if symbols[index].Section != elf.SHN_UNDEF {
				r.Target = Addr(symbols[index].Value) + addend
			}
		default:
			continue
		}
		all = append(all, r)
	}
	return all
}

// appendRELR unpacks relative relocations: an even word is a slot, an odd one a bitmap of the 63 slots that follow.
func (m *Image) appendRELR(all []Relocation, data []byte) []Relocation {
	var next Addr
	for ; len(data) >= 8 && len(all) < len(m.Data)/8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data)
		bitmap, span := word>>1, Addr(63)
		if word&1 == 0 {
			next, bitmap, span = Addr(word), 1, 1
		}
		for slot := next; bitmap != 0; slot, bitmap = slot+8, bitmap>>1 {
			if bitmap&1 != 0 {
				all = append(all, Relocation{Slot: slot, Type: elf.R_X86_64_RELATIVE, Target: m.word(slot)})
			}
		}
		next += 8 * span
	}
	return all
}

func (r Relocation) isGOT() bool {
	return r.Type == elf.R_X86_64_GLOB_DAT || r.Type == elf.R_X86_64_JMP_SLOT
}
