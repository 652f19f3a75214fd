package x86

// Effects err on the safe side: an instruction that is not listed here may read and change everything.
// Vector instructions are the other way round. They leave the general registers and flags alone, but for a few.

import "pat/internal/object/cpu"

// Sets of registers.
const (
	AllRegs     cpu.RegSet = 0xffff
	CalleeSaved cpu.RegSet = 1<<RBX | 1<<RSP | 1<<RBP | 1<<R12 | 1<<R13 | 1<<R14 | 1<<R15
)

func set(r Reg) cpu.RegSet { return r.Set() }

var conditionFlags = [8]cpu.Flags{cpu.Overflow, cpu.Carry, cpu.Zero, cpu.Carry | cpu.Zero, cpu.Sign, cpu.Parity, cpu.Sign | cpu.Overflow, cpu.Zero | cpu.Sign | cpu.Overflow}

// What each opcode does, in one letter:
//
//	.  writes nothing    r  writes reg     m  writes r/m     x  writes both     a  writes rax     ?  anything
//	T  sets the flags    R  r and T        M  m and T        X  x and T         A  a and T
//	v  is a vector instruction             *  has a case of its own
const (
	oneByteEffects = "" +
		"MMRRAA??MMRRAA??" + "MMRRAA??MMRRAA??" + "MMRRAA??MMRRAA??" + "MMRRAA??TTTTTT??" + // 00
		"????????????????" + "****************" + "???r????*R*R????" + "................" + // 40
		"**?*TTxxmmrrmr.*" + "**********?.****" + "aaaa****TT******" + "rrrrrrrrrrrrrrrr" + // 80
		"****??**?*??????" + "****????********" + "????????*.?.????" + "????.?**??..??**" // c0
	twoByteEffects = "" +
		"???????????.?.??" + "vvvvvvvv......*." + "????????vvvvvvvv" + "????????????????" + // 00
		"rrrrrrrrrrrrrrrr" + "vvvvvvvvvvvvvvvv" + "vvvvvvvvvvvvvvvv" + "vvvvvvvvvvvvvvvv" + // 40
		"................" + "mmmmmmmmmmmmmmmm" + "???***?????****R" + "**?*??rrR?**RRrr" + // 80
		"XXv.vvv?rrrrrrrr" + "vvvvvvvvvvvvvvvv" + "vvvvvvvvvvvvvvvv" + "vvvvvvvvvvvvvvv." //  c0
)

var anything = cpu.Effects{Reads: AllRegs, Writes: AllRegs, FlagsRead: cpu.AllFlags, FlagsWritten: cpu.AllFlags}

// Effects returns what the instruction may read and write.
func (i *Inst) Effects() cpu.Effects {
	reg, rm := i.namedRegisters()
	e := cpu.Effects{Reads: reg | rm, FlagsRead: i.flagsTested()}
	if i.HasMem {
		e.Reads |= set(i.Mem.Base) | set(i.Mem.Index)
	}
	letter := byte('v')
	if i.Encoding == Legacy && i.Map <= 1 {
		letter = [...]string{oneByteEffects, twoByteEffects}[i.Map][i.Opcode]
	}
	switch letter {
	case '?':
		return anything
	case '*':
		i.specialEffects(&e, reg, rm)
	case 'v':
		i.vectorEffects(&e, reg, rm)
	case 'r', 'R':
		e.Writes = reg
	case 'm', 'M':
		e.Writes = rm
	case 'x', 'X':
		e.Writes = reg | rm
	case 'a', 'A':
		e.Use(set(RAX))
	case 'T':
		if i.ModRMAt == 0 {
			e.Reads |= set(RAX)
		}
	}
	if letter >= 'A' && letter <= 'Z' {
		e.FlagsKilled = cpu.AllFlags
	}
	e.FlagsWritten |= e.FlagsKilled
	return e
}

// namedRegisters returns the registers in the reg and r/m fields, where ah stands for rax.
func (i *Inst) namedRegisters() (reg, rm cpu.RegSet) {
	regWidth, rmWidth := i.Size, i.Size
	switch op := i.legacyOpcode(); {
	case op >= 0xb0 && op <= 0xb7, op >= 0x190 && op <= 0x19f:
		regWidth, rmWidth = 1, 1
	case op == 0x1b6, op == 0x1be, op == 0x2f0 && i.Prefix == 0xf2:
		rmWidth = 1
	case i.ModRMAt != 0 && (op >= 0 && op <= 0xff && op != 0x8c && op != 0x8e || op == 0x1b0 || op == 0x1c0):
		regWidth, rmWidth = i.width(), i.width()
	}
	return set(i.register(i.Reg, regWidth).Reg), set(i.register(i.RM, rmWidth).Reg)
}

func (i *Inst) flagsTested() cpu.Flags {
	switch op := i.legacyOpcode(); {
	case op>>4 == 0x07, op>>4 == 0x14, op>>4 == 0x18, op>>4 == 0x19: // jcc, cmov, setcc
		return conditionFlags[op&15>>1]
	case op>>4 == 0x01, op >= 0x80 && op <= 0x83 && i.digit()>>1 == 1: // adc, sbb
		return cpu.Carry
	}
	return 0
}

func (i *Inst) specialEffects(e *cpu.Effects, reg, rm cpu.RegSet) {
	switch op, digit := i.legacyOpcode(), i.digit(); {
	case op >= 0x50 && op <= 0x57, op == 0x68, op == 0x6a, op == 0xff && digit == 6: // push
		e.Use(set(RSP))
	case op >= 0x58 && op <= 0x5f: // pop
		e.Use(set(RSP) | reg)
	case op == 0x8f:
		e.Use(set(RSP) | rm)
	case op == 0xc9: // leave
		e.Use(set(RSP) | set(RBP))
	case op >= 0x80 && op <= 0x83:
		e.FlagsKilled = cpu.AllFlags
		if digit != 7 {
			e.Writes = rm
		}
	case op >= 0x90 && op <= 0x97: // nop, or xchg with rax
		if i.Reg != RAX {
			e.Use(set(RAX) | reg)
		}
	case op == 0x98:
		e.Use(set(RAX))
	case op == 0x99:
		e.Reads, e.Writes = set(RAX), set(RDX)
	case op >= 0xa4 && op <= 0xaf: // strings
		e.Use(set(RAX) | set(RCX) | set(RSI) | set(RDI))
		if op&^9 == 0xa6 {
			e.FlagsWritten = cpu.AllFlags
		}
	case op == 0xc0, op == 0xc1, op >= 0xd0 && op <= 0xd3:
		i.shiftEffects(e, rm)
	case (op == 0xc6 || op == 0xc7) && digit == 0:
		e.Writes = rm
	case op >= 0xd8 && op <= 0xdf:
		i.x87Effects(e)
	case op == 0xf6, op == 0xf7:
		i.unaryEffects(e, rm)
	case op >= 0xfe && op <= 0xff && digit <= 1: // inc, dec
		e.Writes, e.FlagsKilled = rm, cpu.AllFlags&^cpu.Carry
	case i.IsCall():
		e.Reads, e.Writes, e.FlagsKilled = AllRegs, ^CalleeSaved, cpu.AllFlags
	case i.Flow == cpu.Return:
		e.Reads, e.Writes = AllRegs, set(RSP)
	case i.Flow == cpu.IndirectJump, i.IsEndBranch():
	case op == 0x1a3, op == 0x1ba && digit == 4: // bt
		e.FlagsKilled = cpu.AllFlags &^ cpu.Zero
	case op == 0x1ab, op == 0x1b3, op == 0x1ba, op == 0x1bb: // bts, btr, btc
		e.Writes, e.FlagsKilled = rm, cpu.AllFlags&^cpu.Zero
	case op == 0x1a4, op == 0x1a5, op == 0x1ac, op == 0x1ad: // shld, shrd
		e.Reads, e.Writes, e.FlagsWritten = e.Reads|set(RCX), rm, cpu.AllFlags
	case op == 0x1b0, op == 0x1b1: // cmpxchg
		e.Use(set(RAX) | rm)
		e.FlagsKilled = cpu.AllFlags
	case op == 0x1ae && i.Prefix == 0 && (!i.HasMem || digit == 2 || digit == 3): // fences, ldmxcsr, stmxcsr
	default:
		*e = anything
	}
}

// shiftEffects allows for a count of zero, which leaves the flags as they were.
func (i *Inst) shiftEffects(e *cpu.Effects, rm cpu.RegSet) {
	e.Writes, e.FlagsWritten = rm, cpu.AllFlags
	switch rotates := i.digit() < 4; {
	case i.digit()>>1 == 1:
		e.FlagsRead = cpu.Carry
	case !rotates && (i.Opcode&^1 == 0xd0 || i.Imm&31 != 0):
		e.FlagsKilled = cpu.AllFlags
	}
	if i.Opcode >= 0xd2 {
		e.Reads |= set(RCX)
	}
}

func (i *Inst) unaryEffects(e *cpu.Effects, rm cpu.RegSet) {
	const not, negate = 2, 3
	switch digit := i.digit(); {
	case digit == not:
		e.Writes = rm
		return
	case digit == negate:
		e.Writes = rm
	case digit > negate: // multiply and divide
		e.Use(set(RAX) | set(RDX))
	}
	e.FlagsKilled = cpu.AllFlags
}

func (i *Inst) x87Effects(e *cpu.Effects) {
	switch op, digit := i.Opcode, i.digit(); {
	case i.HasMem:
	case (op == 0xda || op == 0xdb) && digit < 4: // fcmov
		e.FlagsRead = cpu.Carry | cpu.Zero | cpu.Parity
	case (op == 0xdb || op == 0xdf) && (digit == 5 || digit == 6): // fcomi
		e.FlagsKilled = cpu.AllFlags
	case op == 0xdf && digit == 4: // fnstsw
		e.Use(set(RAX))
	}
}

func (i *Inst) vectorEffects(e *cpu.Effects, reg, rm cpu.RegSet) {
	scalar := i.Prefix == 0xf2 || i.Prefix == 0xf3
	switch op := int(i.Map)<<8 | int(i.Opcode); op {
	case 0x150, 0x1c5, 0x1d7, 0x193, 0x3f0: // movmsk, pextrw, kmov, rorx
		e.Writes = reg
	case 0x12c, 0x12d, 0x178, 0x179, 0x52c, 0x52d, 0x578, 0x579: // conversions to integers
		if scalar {
			e.Writes = reg
		}
	case 0x17e, 0x57e, 0x314, 0x315, 0x316, 0x317: // movd, pextr, extractps
		if !scalar {
			e.Writes = rm
		}
	case 0x12e, 0x12f, 0x52e, 0x52f, 0x198, 0x199: // comis, kortest, ktest
		e.FlagsKilled = cpu.AllFlags
	case 0x20e, 0x20f, 0x217: // ptest
		e.FlagsKilled = cpu.AllFlags
	case 0x360, 0x361, 0x362, 0x363: // pcmpestr, pcmpistr
		e.Reads, e.Writes, e.FlagsKilled = e.Reads|set(RAX)|set(RDX), set(RCX), cpu.AllFlags
	case 0x1f7: // maskmov
		e.Reads |= set(RDI)
	case 0x2f0, 0x2f1, 0x2f2, 0x2f3, 0x2f5, 0x2f6, 0x2f7: // movbe, crc32, adcx, and the bit manipulations
		e.Reads |= set(i.V) | set(RDX)
		e.Writes, e.FlagsWritten = reg, cpu.AllFlags
		if op == 0x2f3 || op == 0x2f6 {
			e.Writes |= set(i.V)
		}
		if op == 0x2f6 && i.Encoding == Legacy {
			e.FlagsRead = cpu.Carry | cpu.Overflow
		}
	case 0x901, 0x902, 0x912, 0xa10, 0xa12: // AMD's bit manipulations
		*e = anything
	default:
		if i.Map == 2 && i.Opcode >= 0xd8 && (i.Opcode >= 0xe0 || i.Prefix == 0xf3) { // atomics and system instructions
			*e = anything
		}
	}
}
