package flow

// A function is not always one range of code. Compilers split off cold parts, and assembly routines jump into one
// another. So a jump out of a part is either a tail call or a link, and parts that are linked are analysed as one.
//
// Without symbols, a cold part shows by a frame that is already set up at its first instruction. One with no frame
// shows by jumping back, or by its FDE, which the compiler writes directly after that of the hot part.

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"strings"

	"pat/internal/elffile"
	"pat/internal/object/cpu"
	"pat/internal/object/unwind"
)

// Function analyses the function that holds an address, with the parts that it jumps into.
func (m *Image) Function(address Addr) (*Graph, error) { return m.analyse(m.owner(address), nil) }

// Group is like Function, but also takes in whatever jumps into those parts. Its first use scans the whole file.
func (m *Image) Group(address Addr) (*Graph, error) {
	return m.analyse(m.owner(address), m.linkedFrom())
}

// owner returns the start of the part that holds an address or, for a cold part, of the one that it was split from.
func (m *Image) owner(address Addr) Addr {
	part, found := m.partAt(address)
	if !found {
		return address
	}
	if part.Patches != 0 {
		return m.owner(part.Patches)
	}
	if !m.isCold(part) && len(m.SymbolsAt(part.Start)) > 0 {
		return part.Start
	}
	if before := m.recordBefore(part.FDE); before != nil {
		hot := Part{Start: before.Start, End: before.End, FDE: before}
		if !m.isCold(hot) && m.owns(hot, part) {
			return hot.Start
		}
	}
	if m.isCold(part) {
		for _, start := range m.linkedFrom()[part.Start] {
			if hot, _ := m.partAt(start); !m.isCold(hot) {
				return hot.Start
			}
		}
	}
	return part.Start
}

// owns reports whether a part is the cold part of the one whose FDE precedes its own.
func (m *Image) owns(hot, part Part) bool {
	if !m.isCold(part) {
		if part.Start > hot.Start && !m.jumpsInside(part, hot) {
			return false
		}
		return slices.ContainsFunc(m.jumpsOut(hot), func(j cpu.Inst) bool {
			return j.Target() == part.Start && m.isSplit(hot, &j, part)
		})
	}
	if slices.ContainsFunc(m.jumpsOut(hot), func(j cpu.Inst) bool { return part.holds(j.Target()) }) {
		return true
	}
	g, err := m.analyse(hot.Start, nil) // a switch or a landing pad may be the only way there
	return err == nil && g.PartAt(part.Start) != nil
}

func (m *Image) partAt(address Addr) (Part, bool) {
	table, _ := m.FDEs()
	if i := table.Find(address); i != None {
		return Part{Start: table[i].Start, End: table[i].End, FDE: &table[i]}, true
	}
	if detour, found := m.detourAt(address); found {
		return detour, true
	}
	symbols := m.Symbols()
	i := sort.Search(len(symbols), func(i int) bool { return symbols[i].Address > address })
	if i > 0 {
		for _, s := range m.SymbolsAt(symbols[i-1].Address) {
			if uint64(address-s.Address) < s.Size {
				return Part{Start: s.Address, End: s.Address + Addr(s.Size)}, true
			}
		}
	}
	return Part{}, false
}

// isCold reports whether a part is plainly not a function, by its name or by its frame.
func (m *Image) isCold(part Part) bool {
	if part.Patches != 0 {
		return true
	}
	if symbols := m.SymbolsAt(part.Start); len(symbols) > 0 {
		name := symbols[0].Name
		if strings.HasSuffix(name, ".cold") || strings.HasSuffix(name, ".eh") || strings.Contains(name, ".__part.") {
			return true
		}
		if !strings.Contains(name, ".cold.") { // older gcc numbers its cold parts, but clang calls such functions
			return false
		}
	}
	if part.FDE == nil {
		return false
	}
	start := part.Start
	if first, err := m.CPU.Decode(m.From(start), start); err == nil && first.IsPadding() && first.End() < part.End {
		start = first.End() // gcc puts a nop ahead of the rules, where a landing pad would come first
	}
	row, err := part.FDE.RowAt(start)
	return err == nil && !m.CPU.AtEntry(row.CFA)
}

// InPLT reports whether an address lies in the procedure linkage table.
func (m *Image) InPLT(address Addr) bool {
	return slices.ContainsFunc(m.File.Sections, func(s *elf.Section) bool { return uint64(address)-s.Addr < s.Size && elffile.IsPLT(s) })
}

// link returns the part that a direct jump goes to, unless the jump is a tail call.
func (m *Image) link(from Part, jump *cpu.Inst) (Part, bool) {
	to, found := m.partAt(jump.Target())
	switch {
	case !found || m.InPLT(jump.Target()):
		return to, false
	case jump.Target() != to.Start:
		return to, true
	}
	to.Cold = m.isCold(to) || m.isSplit(from, jump, to)
	return to, to.Cold
}

// isSplit reports whether a jump goes to a cold part that has neither a name nor a frame.
func (m *Image) isSplit(from Part, jump *cpu.Inst, to Part) bool {
	if from.FDE == nil || len(m.SymbolsAt(to.Start)) > 0 || m.recordBefore(to.FDE) != from.FDE {
		return false
	}
	return jump.Flow == cpu.Branch && to.Start < from.Start || m.jumpsInside(to, from)
}

func (m *Image) jumpsInside(from, to Part) bool {
	return slices.ContainsFunc(m.jumpsOut(from), func(j cpu.Inst) bool { return to.holds(j.Target()) && j.Target() != to.Start })
}

func leaves(part Part, inst *cpu.Inst) bool {
	return (inst.Flow == cpu.Jump || inst.Flow == cpu.Branch) && !part.holds(inst.Target())
}

func (m *Image) jumpsOut(part Part) (jumps []cpu.Inst) {
	m.each(part, func(inst *cpu.Inst) bool {
		if leaves(part, inst) {
			jumps = append(jumps, *inst)
		}
		return true
	})
	return jumps
}

// scanLinks returns, by the start of each part, the starts of those that link to it.
func (m *Image) scanLinks() map[Addr][]Addr {
	sources := map[Addr][]Addr{}
	scan := func(part Part) {
		for _, jump := range m.jumpsOut(part) {
			if to, linked := m.link(part, &jump); linked {
				if known := sources[to.Start]; len(known) == 0 || known[len(known)-1] != part.Start {
					sources[to.Start] = append(known, part.Start)
				}
			}
		}
	}
	table, _ := m.FDEs()
	for i, fde := range table {
		scan(Part{Start: fde.Start, End: fde.End, FDE: &table[i]})
	}
	for _, s := range m.Symbols() {
		if part, found := m.partAt(s.Address); found && part.FDE == nil {
			scan(part)
		}
	}
	return sources
}

func (m *Image) sortRecords() []int {
	table, _ := m.FDEs()
	order := make([]int, len(table))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(table[a].Address, table[b].Address) })
	return order
}

// recordBefore returns the FDE that precedes another in .eh_frame, or nil.
func (m *Image) recordBefore(fde *unwind.FDE) *unwind.FDE {
	table, _ := m.FDEs()
	order := m.recordOrder()
	if i := sort.Search(len(order), func(i int) bool { return fde == nil || table[order[i]].Address >= fde.Address }); i > 0 {
		return &table[order[i-1]]
	}
	return nil
}

// gather decodes the parts that hold some addresses, and all that are linked to them.
func (g *Graph) gather(seeds []Addr, linkedFrom map[Addr][]Addr) error {
	m := g.image
	code, cold := map[Addr][]cpu.Inst{}, map[Addr]bool{}
	g.Parts, g.Insts = nil, nil
	for queue := slices.Clone(seeds); len(queue) > 0; queue = queue[1:] {
		part, found := m.partAt(queue[0])
		if code[part.Start] != nil {
			continue
		}
		bytes := m.Bytes(part.Start, part.End)
		if !found || bytes == nil || !m.IsCode(part.Start) {
			return fmt.Errorf("no unwind record or symbol gives the bounds of code at %v", queue[0])
		}
		insts := make([]cpu.Inst, 0, len(bytes)/4+4)
		err := m.decode(part, func(inst *cpu.Inst) bool {
			insts = append(insts, *inst)
			return true
		})
		if err == nil && part.FDE != nil {
			part.LSDA, err = m.LSDA(part.FDE)
		}
		if err != nil {
			return err
		}
		code[part.Start], g.Parts = insts, append(g.Parts, part)
		queue = append(queue, linkedFrom[part.Start]...)
		for i := range insts {
			if !leaves(part, &insts[i]) {
				continue
			}
			if to, linked := m.link(part, &insts[i]); linked {
				queue, cold[to.Start] = append(queue, to.Start), cold[to.Start] || to.Cold
			}
		}
		for _, site := range part.callSites() {
			if site.LandingPad != 0 && !part.holds(site.LandingPad) {
				queue = append(queue, site.LandingPad)
			}
		}
	}
	slices.SortFunc(g.Parts, func(a, b Part) int { return cmp.Compare(a.Start, b.Start) })
	pieces := make([][]cpu.Inst, len(g.Parts))
	for i, part := range g.Parts {
		if i > 0 && part.Start < g.Parts[i-1].End {
			return fmt.Errorf("two functions overlap at %v", part.Start)
		}
		g.Parts[i].Cold = part.Start != g.Entry && (cold[part.Start] || m.isCold(part))
		pieces[i] = code[part.Start]
	}
	if g.Insts = pieces[0]; len(pieces) > 1 {
		g.Insts = slices.Concat(pieces...)
	}
	return nil
}

func (p Part) callSites() []unwind.CallSite {
	if p.LSDA == nil {
		return nil
	}
	return p.LSDA.CallSites
}
