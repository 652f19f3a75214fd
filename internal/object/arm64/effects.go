package arm64

// One reading of an instruction gives both its effects, which err on the safe side, and what a core waits for.

import (
	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
)

// The numbers of registers in a dataflow.Regs. There is no room for all, so the flags take the place of the stack pointer,
// which nothing waits for, and stand for SVE's predicates too.
const (
	flags       dataflow.Regs = 1 << SP
	firstVector               = 32
)

// granule is the bytes of a NEON vector. Those of SVE are a multiple of that.
const granule = 16

// shape is what an instruction does.
type shape struct {
	dataflow.Op
	i          Inst
	length     int // of an SVE vector, in bytes
	effects    cpu.Effects
	isScalable bool
	isVector   bool // it names a vector register
}

var anything = cpu.Effects{Reads: AllRegs, Writes: AllRegs, FlagsRead: cpu.AllFlags, FlagsWritten: cpu.AllFlags}

func (i Inst) shape(length int) shape {
	s := shape{i: i, length: length}
	s.Unit = dataflow.Integer
	known := false
	switch m, isAccess := i.access(); {
	case isAccess:
		known = s.memory(&m)
	case i&0x1c000000 == 0x10000000:
		known = s.withImmediate()
	case i&0x0e000000 == 0x0a000000:
		known = s.withRegisters()
	case i&0x1c000000 == 0x14000000:
		known = s.control()
	case i&0x0e000000 == 0x0e000000:
		known = s.vector()
	case i.isSVE():
		known = s.sve()
	}
	if !known {
		s.effects = anything
	}
	return s
}

func general(r cpu.Reg) dataflow.Regs { return dataflow.Regs(r.Set()) &^ flags }

func (s *shape) read(registers ...cpu.Reg) {
	for _, r := range registers {
		s.effects.Reads, s.Reads = s.effects.Reads|r.Set(), s.Reads|general(r)
	}
}

func (s *shape) write(r cpu.Reg) {
	s.effects.Writes, s.Writes = s.effects.Writes|r.Set(), s.Writes|general(r)
}

func (s *shape) readFlags() { s.effects.FlagsRead, s.Reads = cpu.AllFlags, s.Reads|flags }

func (s *shape) setFlags() {
	s.effects.FlagsWritten, s.effects.FlagsKilled, s.Writes = cpu.AllFlags, cpu.AllFlags, s.Writes|flags
}

// result is for an instruction whose target may be the stack pointer, unless it sets the flags.
func (s *shape) result(setsFlags bool) {
	if setsFlags {
		s.write(s.i.register(rd))
		s.setFlags()
	} else {
		s.write(s.i.registerOrSP(rd))
	}
}

func (s *shape) withImmediate() (known bool) {
	const movk, bfm, ands = 3, 1, 3
	switch i, opc := s.i, s.i.field(29, 2); i.field(23, 3) {
	case 0, 1: // adr, adrp
		s.Unit = dataflow.Move
		s.write(i.register(rd))
	case 2: // add, sub
		s.read(i.registerOrSP(rn))
		s.result(i.bit(29))
		s.Combines = true
	case 3:
		return false
	case 4: // and, orr, eor
		s.read(i.register(rn))
		s.result(opc == ands)
		s.Combines = true
	case 5:
		if s.write(i.register(rd)); opc == movk {
			s.read(i.register(rd))
		}
		s.Unit = dataflow.Move
	case 6: // shifts, extensions and bit fields
		s.read(i.register(rn))
		if s.write(i.register(rd)); opc == bfm {
			s.read(i.register(rd))
		}
		s.Combines = i.operation().Op == cpu.SignExtend
	case 7: // extr
		s.read(i.register(rn), i.register(rm))
		s.write(i.register(rd))
	}
	return s.i.Form() != Unknown
}

func (s *shape) withRegisters() (known bool) {
	i := s.i
	n, m := i.register(rn), i.register(rm)
	switch group, opcode := i.field(21, 4), i.field(10, 6); {
	case !i.bit(28) && group&9 == 9: // add and sub, of an extended register
		s.read(i.registerOrSP(rn), m)
		s.result(i.bit(29))
		s.Combines = true
		return true
	case !i.bit(28): // those and logic, of a shifted one
		if s.read(n, m); i.bit(29) && (i.bit(24) || i.bit(30)) {
			s.setFlags()
		}
		s.Combines = opcode == 0 || m != n && m != i.register(rd) // unless it shifts what it carries
		if i.operation().Op == cpu.Move {
			s.Unit = dataflow.Move
		}
	case group >= 8: // madd and its kin
		s.read(n, m, i.register(ra))
		sum := i.register(rd)
		s.Unit, s.Combines = dataflow.IntegerMultiply, sum == i.register(ra) && sum != n && sum != m
	case group == 0 && opcode == 0: // adc, sbc
		s.read(n, m)
		if s.readFlags(); i.bit(29) {
			s.setFlags()
		}
	case group == 2: // ccmp
		if s.read(n); !i.bit(11) {
			s.read(m)
		}
		s.readFlags()
		s.setFlags()
		return true
	case group == 4: // csel and its kin
		s.read(n, m)
		s.readFlags()
		s.Combines = true
	case group != 6 || i.bit(29):
		return false
	case i.bit(30) && i.field(rm, 5) == 0: // rev, clz and the like
		s.read(n)
	case i.bit(30):
		return false
	case opcode>>1 == 1:
		s.read(n, m)
		s.Unit, s.Key = dataflow.IntegerDivide, general(m)
	case opcode >= 8 && opcode != 12: // shifts, crc32, min and max
		s.read(n, m)
	default:
		return false
	}
	s.write(i.register(rd))
	return true
}

// always is the pair of conditions that test nothing.
const always = 7

var conditionFlags = [8]cpu.Flags{cpu.Zero, cpu.Carry, cpu.Sign, cpu.Overflow, cpu.Carry | cpu.Zero, cpu.Sign | cpu.Overflow,
	cpu.Zero | cpu.Sign | cpu.Overflow}

func (s *shape) control() (known bool) {
	i, e := s.i, &s.effects
	switch form := i.Form(); form {
	case Plain:
		return s.system()
	case BCond:
		e.FlagsRead, s.Reads = conditionFlags[i.field(1, 3)], flags
	case CBZ, TBZ:
		s.read(i.register(rd))
	case BR:
		if s.read(i.register(rn)); i.bit(24) { // with a modifier for its signature
			s.read(i.registerOrSP(rd))
		}
	case BL, BLR:
		if form == BLR {
			s.read(i.register(rn))
		}
		*e = cpu.Effects{Reads: AllRegs, Writes: ^CalleeSaved, FlagsWritten: cpu.AllFlags, FlagsKilled: cpu.AllFlags}
	case RET:
		e.Reads = AllRegs
	case Unknown:
		return false
	}
	return true
}

func (s *shape) system() (known bool) {
	const nzcv = 0x5a10
	i := s.i
	s.Unit = dataflow.Move
	switch hint := i.field(5, 7); {
	case i.isHint() && (hint == 7 || hint>>3 == 3): // on the signature of the return address
		s.effects.Reads, s.effects.Writes = LR.Set()|SP.Set(), LR.Set()
	case i.isHint():
		return hint < 7 || hint >= 16 && hint <= 38
	case i&0xfffff01f == 0xd503301f: // barriers
	case i&0xfff00000 == 0xd5300000: // mrs
		if s.write(i.register(rd)); i.field(5, 15) == nzcv {
			s.readFlags()
		}
	case i&0xfff00000 == 0xd5100000, i&0xfff80000 == 0xd5080000: // msr, and the work on caches
		if s.read(i.register(rd)); i.bit(20) && i.field(5, 15) == nzcv {
			s.setFlags()
		}
	default:
		return false
	}
	return true
}

// memory leaves a base's advance out of what the core waits for. That is known at once, and the load is not.
func (s *shape) memory(m *access) (known bool) {
	e := &s.effects
	s.Unit, s.isScalable, s.isVector, s.Bypasses = dataflow.Move, m.lanes != 0, m.isVector, m.bypasses
	s.address(m.Base, m.VectorBase)
	s.address(m.Index, m.VectorIndex)
	if e.Reads |= m.advanceBy.Set(); m.advance != 0 || m.advanceBy != cpu.NoReg {
		e.Writes |= m.Base.Set()
	}
	if m.prefetches {
		s.Address = 0
		return true
	}
	var data dataflow.Regs
	for k := range m.count {
		data |= m.data(k)
	}
	s.transfer(m, data)
	if m.isPair && m.first != m.second && s.Writes&s.Address == 0 {
		s.Second = m.data(1)
	}
	if m.isAtomic {
		s.atomic(m)
	}
	return true
}

func (m *access) data(k int) dataflow.Regs {
	switch {
	case m.isPredicate:
		return 0
	case m.isVector:
		return vector(m.dataRegister(k))
	}
	return general(cpu.Reg(m.dataRegister(k)))
}

func (s *shape) address(r cpu.Reg, isVector bool) {
	if isVector {
		s.Address |= vector(int(r))
	} else {
		s.effects.Reads, s.Address = s.effects.Reads|r.Set(), s.Address|general(r)
	}
}

func (s *shape) transfer(m *access, data dataflow.Regs) {
	bytes := m.bytes * m.count
	if m.lanes != 0 && !m.broadcasts {
		bytes *= s.length / granule
	}
	if m.stores || m.merges {
		s.Reads, s.effects.Reads = s.Reads|data, s.effects.Reads|cpu.RegSet(data)
	}
	if m.stores {
		s.Stored = uint16(bytes)
	} else {
		s.Loaded, s.Writes, s.effects.Writes = uint16(bytes), s.Writes|data, s.effects.Writes|cpu.RegSet(data)
	}
	switch s.ElementBits = uint8(8 * m.element); {
	case m.broadcasts || m.isPredicate:
	case m.lanes != 0:
		s.VectorBits, s.Masked = uint16(8*s.length), m.element != 0
	case m.bytes == granule:
		s.VectorBits = 8 * granule
	}
	if m.gathers() {
		s.Elements = uint8(s.length / int(m.Lane))
	}
}

// atomic adds what the third register does: it takes a status, gives an operand, or is compared and swapped.
func (s *shape) atomic(m *access) {
	other := s.i.register(rm)
	switch {
	case s.i.IsExclusiveStore():
		s.write(other)
	case m.stores:
		for k := range cpu.Reg(m.count) {
			if other+k < SP {
				s.read(other + k)
				s.write(other + k)
			}
		}
		s.Unit, s.Loaded = dataflow.Integer, s.Stored
	default:
		s.read(other)
		s.Unit, s.Stored = dataflow.Integer, s.Loaded
	}
}
