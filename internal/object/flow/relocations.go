package flow

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"pat/internal/elffile"
	"pat/internal/object/cpu"
)

// Relocation is a word that the dynamic loader fills in.
type Relocation struct {
	Slot   Addr
	Kind   cpu.RelocationKind
	Symbol string // empty for an address within the file
	Target Addr   // where this file has it, or 0; for an IRELATIVE, the resolver
}

// relrSection holds packed relative relocations, which debug/elf lacks.
const relrSection elf.SectionType = 19

// RelocationAt returns the relocation of a slot, such as an entry of the GOT.
func (m *Image) RelocationAt(slot Addr) (Relocation, bool) {
	return m.relocationIn(slot, slot+1)
}

// LoaderWrites reports whether the dynamic loader fills in a word that starts in [start, end).
func (m *Image) LoaderWrites(start, end Addr) bool {
	_, found := m.relocationIn(start, end)
	return found
}

func (m *Image) relocationIn(start, end Addr) (Relocation, bool) {
	all := m.relocations()
	i, _ := slices.BinarySearchFunc(all, start, func(r Relocation, slot Addr) int { return cmp.Compare(r.Slot, slot) })
	if i == len(all) || all[i].Slot >= end {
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
		if r.Kind != cpu.JumpSlot && r.Target != 0 && m.IsCode(r.Target) {
			taken = append(taken, r.Target)
		}
	}
	return sorted(taken)
}

// Stub returns the relocation of the GOT slot that a PLT stub at this address jumps through.
func (m *Image) Stub(address Addr) (Relocation, bool) {
	slot, isStub := m.CPU.Stub(m.From(address), address)
	if !isStub {
		return Relocation{}, false
	}
	r, found := m.RelocationAt(slot)
	return r, found && (r.isGOT() || r.Kind == cpu.Resolved)
}

func (m *Image) readRelocations() []Relocation {
	var all []Relocation
	budget := len(m.Data) // the tables of a sound file do not overlap
	for _, s := range m.relocationTables() {
		data := m.Bytes(Addr(s.Addr), Addr(s.Addr+s.Size))
		if budget -= len(data); budget < 0 {
			break
		}
		if s.Type == elf.SHT_RELA {
			all = m.appendRELA(all, data)
		} else {
			all = m.appendRELR(all, data)
		}
	}
	slices.SortFunc(all, func(a, b Relocation) int { return cmp.Compare(a.Slot, b.Slot) })
	return all
}

// relocationTables goes by the sections, as a static file has no other record of them, and else by the dynamic entries.
func (m *Image) relocationTables() (tables []elf.SectionHeader) {
	for _, s := range m.File.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && (s.Type == elf.SHT_RELA || s.Type == relrSection) {
			tables = append(tables, s.SectionHeader)
		}
	}
	at := slices.IndexFunc(m.File.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC })
	if tables != nil || at < 0 {
		return tables
	}
	values := map[elf.DynTag]uint64{}
	for entries := m.From(Addr(m.File.Progs[at].Vaddr)); len(entries) >= 16; entries = entries[16:] {
		tag := elf.DynTag(binary.LittleEndian.Uint64(entries))
		if tag == elf.DT_NULL {
			break
		}
		values[tag] = binary.LittleEndian.Uint64(entries[8:])
	}
	return []elf.SectionHeader{
		{Type: elf.SHT_RELA, Addr: values[elf.DT_RELA], Size: values[elf.DT_RELASZ]},
		{Type: elf.SHT_RELA, Addr: values[elf.DT_JMPREL], Size: values[elf.DT_PLTRELSZ]},
		{Type: relrSection, Addr: values[elffile.TagRELR], Size: values[elffile.TagRELRSZ]},
	}
}

func (m *Image) appendRELA(all []Relocation, data []byte) []Relocation {
	const size = 24
	symbols := m.dynamic()
	all = slices.Grow(all, len(data)/size)
	for ; len(data) >= size; data = data[size:] {
		info, addend := binary.LittleEndian.Uint64(data[8:]), Addr(binary.LittleEndian.Uint64(data[16:]))
		r := Relocation{Slot: Addr(binary.LittleEndian.Uint64(data)), Kind: m.CPU.Relocations[elf.R_TYPE64(info)]}
		switch r.Kind {
		case cpu.Relative, cpu.Resolved:
			r.Target = addend
		case cpu.Absolute, cpu.GlobalData, cpu.JumpSlot:
			index := int(elf.R_SYM64(info)) - 1 // debug/elf leaves out the null symbol
			if index < 0 || index >= len(symbols) {
				break
			}
			r.Symbol = symbols[index].Name
			if symbols[index].Section != elf.SHN_UNDEF {
				r.Target = Addr(symbols[index].Value) + addend
			}
		case cpu.NoRelocation:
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
				all = append(all, Relocation{Slot: slot, Kind: cpu.Relative, Target: m.word(slot)})
			}
		}
		next += 8 * span
	}
	return all
}

func (r Relocation) isGOT() bool {
	return r.Kind == cpu.GlobalData || r.Kind == cpu.JumpSlot
}
