package flow

// Where a compiler puts constants among instructions, it marks them with a symbol, $d, and the next code with $x.
// Those are stripped with the rest, but a pool still shows by the loads that come before it.

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"pat/internal/object/cpu"
)

var errUnfinished = errors.New("the file does not hold all of its code")

// each visits the instructions of a part until visit returns false. It reports whether it came to the end.
func (m *Image) each(part Part, visit func(*cpu.Inst) bool) bool { return m.decode(part, visit) == nil }

func (m *Image) decode(part Part, visit func(*cpu.Inst) bool) error {
	code := m.From(part.Start)
	if uint64(part.End-part.Start) > uint64(len(code)) {
		return errUnfinished
	}
	var inst cpu.Inst
	pool := m.markedData(part)
	for address := part.Start; address < part.End; address = inst.End() {
		err := m.CPU.DecodeTo(&inst, code[address-part.Start:], address)
		if pool != nil && pool[address] {
			inst.Len, inst.Flow, inst.Traits, inst.Operand = poolWord, cpu.Trap, cpu.Data, 0
		} else if err != nil {
			return err
		}
		if inst.End() > part.End {
			return fmt.Errorf("the instruction at %v is cut short", address)
		}
		if pool != nil && inst.Traits == cpu.PCRelative && part.holds(inst.Operand) {
			pool.add(inst.Operand, inst.Operand+Addr(inst.Details().Bytes))
		}
		if !visit(&inst) {
			return errUnfinished
		}
	}
	return nil
}

// pool holds the addresses of words that are data.
type pool map[Addr]bool

const poolWord = 4

func (p pool) add(start, end Addr) {
	for address := start; address < end; address += poolWord {
		p[address] = true
	}
}

// mark is a mapping symbol.
type mark struct {
	address Addr
	isData  bool
}

// markedData is nil for a CPU that has no pools.
func (m *Image) markedData(part Part) pool {
	if !m.CPU.HasPools {
		return nil
	}
	data, marks := pool{}, m.marks()
	marks = marks[sort.Search(len(marks), func(i int) bool { return marks[i].address > part.Start }):]
	for i := 0; i < len(marks) && marks[i].address < part.End; i++ {
		end := part.End
		if i+1 < len(marks) {
			end = min(end, marks[i+1].address)
		}
		if marks[i].isData {
			data.add(marks[i].address, end)
		}
	}
	return data
}

func (m *Image) readMarks() (marks []mark) {
	symbols, _ := m.File.Symbols() // a stripped file has none
	for _, s := range symbols {
		inCode := int(s.Section) < len(m.File.Sections) && m.File.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
		if kind, _, _ := strings.Cut(s.Name, "."); inCode && (kind == "$x" || kind == "$d") {
			marks = append(marks, mark{Addr(s.Value), kind == "$d"})
		}
	}
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.address, b.address) })
	return marks
}

// detourAt knows the stub to which a linker has moved one instruction of a function. A jump took its place, and another
// leads back.
func (m *Image) detourAt(address Addr) (Part, bool) {
	if !m.CPU.HasDetours {
		return Part{}, false
	}
	size := m.CPU.JumpSize
	jumpsTo := func(at Addr) Addr {
		if inst, err := m.CPU.Decode(m.From(at), at); err == nil && inst.Flow == cpu.Jump {
			return inst.Target()
		}
		return 0
	}
	table, _ := m.FDEs()
	for _, start := range [...]Addr{address, address - size} {
		from := jumpsTo(start+size) - size
		isThereAndBack := start != 0 && jumpsTo(from) == start && jumpsTo(start) == 0
		if isThereAndBack && table.Find(start) == None && (table.Find(from) != None || m.isLinkers(start)) {
			return Part{Start: start, End: start + 2*size, Patches: from}, true
		}
	}
	return Part{}, false
}

// Patched returns where the instruction of a linker's detour belongs, if an address lies in one.
func (m *Image) Patched(address Addr) (Addr, bool) {
	detour, found := m.detourAt(address)
	return detour.Patches, found
}

// isLinkers reports whether a symbol at an address says that it is a detour.
func (m *Image) isLinkers(address Addr) bool {
	return slices.ContainsFunc(m.SymbolsAt(address), func(s Symbol) bool { return NamesDetour(s.Name) })
}

// NamesDetour tells the symbols that GNU ld and lld give to detours.
func NamesDetour(symbol string) bool {
	return strings.HasPrefix(symbol, "e843419@") || strings.HasPrefix(symbol, "__erratum_835769_veneer_") ||
		strings.HasPrefix(symbol, "__CortexA53843419_")
}
