package flow

// Compilers dispatch a switch in one of two ways, with any number of unrelated instructions in between:
//
//	lea    base, [rip+table]                  jmp [table+index*8]
//	movsxd entry, [base+index*4]
//	add    entry, base
//	jmp    entry
//
// On AArch64 an entry is as short as will do, and mostly counts instructions from a label of the function:
//
//	ldrb entry, [table, index]
//	adr  base, label
//	add  target, base, entry, sxtb #2
//	br   target
//
// We follow the jump's register backwards to the load, and the load's registers to constants, which may have been
// set outside a loop. The length of the table comes from the check on the index. Where the compiler left that out,
// it ends at the next table, or at the first entry that is not an instruction of this function.

import (
	"encoding/binary"
	"slices"

	"pat/internal/object/cpu"
)

// Switch is a jump through a constant table. A copy of the code can use a copy of the table by adding the distance
// between the two tables to the displacement of Load. Nothing else need change.
type Switch struct {
	Load, Jump int // the instruction that reads an entry, and the jump; they may be the same
	Table      Addr
	Sum        int  // the instruction that adds Base, or None
	EntrySize  int  // 1, 2, 4 or 8
	Base       Addr // a target is Base plus Scale times its entry
	Scale      int
	Signed     bool   // the entries are
	Relocated  bool   // the entries are filled in by the dynamic loader
	Bounded    bool   // a check on the index proves the length
	Targets    []Addr // one for each entry; those outside the graph cannot occur
}

const mostCases = 1 << 20

func (b *builder) findSwitches() []Switch {
	var found []Switch
	var tables []Addr
	b.answers = map[question]answer{}
	for block := range b.Blocks {
		if b.last(block).Flow != cpu.IndirectJump {
			continue
		}
		if s, ok := b.matchSwitch(b.Blocks[block].Limit - 1); ok && b.image.IsConstant(s.Table) && b.PartAt(s.Table) == nil {
			found, tables = append(found, s), append(tables, s.Table)
		}
	}
	tables = sorted(tables)
	for i := range found {
		s := &found[i]
		room := mostCases
		if next, _ := slices.BinarySearch(tables, s.Table+1); next < len(tables) {
			room = int(min(tables[next]-s.Table, mostCases)) / s.EntrySize
		}
		b.readTable(s, room)
	}
	return slices.DeleteFunc(found, func(s Switch) bool {
		return !slices.ContainsFunc(s.Targets, func(a Addr) bool { return b.PartAt(a) != nil && !has(b.Entries, a) })
	})
}

func (b *builder) matchSwitch(jump int) (s Switch, ok bool) {
	s = Switch{Load: jump, Jump: jump, Sum: None, EntrySize: 8, Scale: 1}
	if through := b.Insts[jump].Operation().From; through.Kind == cpu.InRegister {
		at, o := b.origin(jump, through.Reg)
		s.Load = at
		if sum, isSum := summands(o); isSum {
			swapped := cpu.Mem{Base: sum.Index, Index: sum.Base, Scale: 1}
			if isPlain := sum.Scale == 1 && sum.IndexBytes == 0; !(isPlain && b.matchSum(&s, at, swapped)) && !b.matchSum(&s, at, sum) {
				return s, false
			}
		} else if o.Op == cpu.Add && o.From.Kind == cpu.InMemory && o.Width == 8 {
			s.Sum = at
			if s.Base, ok = b.constant(at, o.To.Reg); !ok {
				return s, false
			}
		} else if o.Op != cpu.Move || o.From.Kind != cpu.InMemory || o.Width != 8 {
			return s, false
		}
	}
	s.Table, _, _, ok = b.splitAddress(&s)
	return s, ok
}

// summands returns the two registers that an operation adds.
func summands(o cpu.Operation) (sum cpu.Mem, ok bool) {
	if m := o.From.Mem; o.Op == cpu.LoadAddress {
		return m, o.Width == 8 && m.Base < cpu.PC && m.Index < cpu.PC && m.Disp == 0
	}
	return cpu.Mem{Base: o.To.Reg, Index: o.From.Reg, Scale: 1}, o.Op == cpu.Add && o.Width == 8 && o.From.Kind == cpu.InRegister
}

// matchSum tries the index of an addition as the entry.
func (b *builder) matchSum(s *Switch, at int, sum cpu.Mem) (ok bool) {
	load, o := b.origin(at, sum.Index)
	if o.Op == cpu.SignExtend && o.From.Kind == cpu.InRegister && o.From.Width == 4 { // gcc -O0 extends in a second step
		if load, o = b.origin(load, o.From.Reg); o.Op == cpu.Move && o.Width == 4 {
			o.Op = cpu.SignExtend
		}
	}
	s.Signed = o.Op == cpu.SignExtend || sum.IndexIsSigned && sum.IndexBytes == o.From.Width
	switch size := o.From.Width; {
	case o.From.Kind != cpu.InMemory || o.Op != cpu.Move && o.Op != cpu.SignExtend && o.Op != cpu.ZeroExtend:
		return false
	case sum.IndexBytes != 0 && sum.IndexBytes < size:
		return false
	case Addr(sum.Scale) != b.image.CPU.JumpSize && (sum.Scale != 1 || size != 8 && (size != 4 || !s.Signed)):
		return false
	}
	s.Load, s.Sum, s.EntrySize, s.Scale = load, at, int(o.From.Width), int(sum.Scale)
	s.Base, ok = b.constant(at, sum.Base)
	return ok
}

// splitAddress parts the address that a switch loads from into a table, and an index as of some instruction.
func (b *builder) splitAddress(s *Switch) (table Addr, index cpu.Reg, at int, ok bool) {
	m := b.Insts[s.Load].Details().Mem
	table = Addr(m.Disp)
	if m.Unusual || m.Base == cpu.PC {
		return 0, 0, 0, false
	}
	if int(m.Scale) == s.EntrySize && m.Index != cpu.NoReg {
		base, ok := b.constant(s.Load, m.Base)
		return table + base, m.Index, s.Load, ok
	}
	if m.Scale != 1 {
		return 0, 0, 0, false
	}
	for _, pair := range [][2]cpu.Reg{{m.Base, m.Index}, {m.Index, m.Base}} { // the index was scaled beforehand
		at, o := b.origin(s.Load, pair[0])
		offset := Addr(0)
		if o.Op == cpu.Add && o.From.Kind == cpu.Constant {
			offset = Addr(o.From.Value)
			at, o = b.origin(at, o.To.Reg)
		}
		switch scaled := o.From.Mem; {
		case o.Op == cpu.LoadAddress && scaled.Base == cpu.NoReg && scaled.Disp == 0 && int(scaled.Scale) == s.EntrySize:
			index = scaled.Index
		case o.Op == cpu.ShiftLeft && 1<<(o.From.Value&63) == s.EntrySize:
			index = o.To.Reg
		default:
			continue
		}
		base, ok := b.constant(s.Load, pair[1])
		return table + offset + base, index, at, ok
	}
	return 0, 0, 0, false
}

// readTable fills in a switch's targets. Room is the number of entries before the next table.
func (b *builder) readTable(s *Switch, room int) {
	_, index, at, _ := b.splitAddress(s)
	bound, exact := b.bound(at, index)
	s.Bounded = exact
	if exact {
		room = bound
	} else if bound > 0 {
		room = min(room, bound)
	}
	if !exact && s.Scale > 1 { // nearly any entry leads to an instruction, so only other data can end the table
		room = min(room, int(b.image.nextObject(s.Table)-s.Table)/s.EntrySize)
	}
	for n := range room {
		target, ok := b.entry(s, s.Table+Addr(n*s.EntrySize))
		inside := b.PartAt(target) != nil
		if !ok || inside && b.InstAt(target) == None || !inside && !b.mayBeCase(target, exact) {
			s.Bounded = false
			break
		}
		s.Targets = append(s.Targets, target)
	}
	s.Bounded = s.Bounded || bound > 0 && len(s.Targets) == bound
}

// mayBeCase reports whether a table can hold an address outside the graph. Cases that cannot occur point
// at the end of a part, or where a cold part would be. Others lie in a cold part that nothing else leads to.
func (b *builder) mayBeCase(target Addr, bounded bool) bool {
	if bounded {
		return b.image.IsCode(target - 1)
	}
	part, found := b.image.partAt(target)
	previous, _ := b.image.partAt(target - 1)
	return previous.End == target && target != 0 || found && (target == part.Start || b.isOwnColdPart(part))
}

func (b *builder) isOwnColdPart(part Part) bool {
	before := b.image.recordBefore(part.FDE)
	if before == nil || b.PartAt(before.Start) == nil {
		return false
	}
	nameless := len(b.image.SymbolsAt(part.Start)) == 0
	return b.image.isCold(part) || nameless && (part.Start < before.Start || b.image.jumpsInside(part, *b.PartAt(before.Start)))
}

// dropBases takes the labels that tables count from for no labels at all.
func (b *builder) dropBases() {
	b.Labels = slices.DeleteFunc(b.Labels, func(label Addr) bool {
		return !has(b.image.AddressTaken(), label) && slices.ContainsFunc(b.Switches, func(s Switch) bool { return s.Base == label })
	})
}

// coldCases returns the cases that lie in cold parts which are not yet in the graph.
func (b *builder) coldCases() (cases []Addr) {
	for _, s := range b.Switches {
		for _, target := range sorted(slices.Clone(s.Targets)) {
			if b.PartAt(target) != nil {
				continue
			}
			if part, found := b.image.partAt(target); found && b.isOwnColdPart(part) {
				cases = append(cases, target)
			}
		}
	}
	return cases
}

func (b *builder) entry(s *Switch, slot Addr) (target Addr, ok bool) {
	data := b.image.Bytes(slot, slot+Addr(s.EntrySize))
	switch {
	case data == nil:
		return 0, false
	case s.EntrySize < 8:
		var word [8]byte
		unused := 8 * (8 - copy(word[:], data))
		value := binary.LittleEndian.Uint64(word[:])
		if s.Signed {
			value = uint64(int64(value) << unused >> unused)
		}
		return s.Base + Addr(value)*Addr(s.Scale), true
	case s.Base != 0:
		return s.Base + Addr(binary.LittleEndian.Uint64(data)), true
	}
	if _, found := b.image.RelocationAt(slot); found {
		s.Relocated = true
	}
	return b.image.Pointer(slot), true
}
