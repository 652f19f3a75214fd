package flow

import (
	"debug/elf"
	"slices"

	"pat/internal/object/cpu"
)

// Refers returns the address that an instruction takes or loads from, or the slot that it jumps through.
func (m *Image) Refers(inst *cpu.Inst) (Addr, bool) {
	const reach = 128
	if !m.CPU.HasPages {
		return inst.Relative()
	}
	p := m.segment(inst.Address)
	if p == nil {
		return 0, false
	}
	return m.CPU.Refers(m.Bytes(inst.Address-min(reach, inst.Address-Addr(p.Vaddr)), inst.Address), *inst)
}

// nextObject returns an address by which the data at another has surely ended.
func (m *Image) nextObject(address Addr) Addr {
	end, taken := address+Addr(len(m.From(address))), m.referenced()
	if next, _ := slices.BinarySearch(taken, address+1); next < len(taken) {
		end = min(end, taken[next])
	}
	for _, s := range m.File.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 && uint64(address)-s.Addr < s.Size {
			end = min(end, Addr(s.Addr+s.Size))
		}
	}
	return end
}

// scanReferences returns, sorted, the addresses that the file's code may take.
func (m *Image) scanReferences() (addresses []Addr) {
	table, _ := m.FDEs()
	for _, fde := range table {
		for _, target := range m.CPU.References(m.Bytes(fde.Start, fde.End), fde.Start, false) {
			addresses = append(addresses, target)
		}
	}
	return sorted(addresses)
}
