package x86

// An instruction is: prefixes, an opcode from one of several maps, then perhaps a ModRM byte with its SIB and
// displacement, then perhaps an immediate. Its length depends only on which of these the opcode takes, so one
// letter for each opcode is enough. In the vector encodings all opcodes of a map have nearly the same form,
// which lets extensions newer than this file decode too.

import (
	"encoding/binary"

	"pat/internal/object/cpu"
	"pat/internal/object/unwind"
)

// MaxLen is the length of the longest instruction.
const MaxLen = 15

// The forms of opcodes:
//
//	.  nothing follows       m  ModRM                 r  a register in the opcode    x  invalid or unknown
//	b  imm8                  B  ModRM and imm8        s  such a register and imm8    p  a prefix
//	z  imm16 or imm32        Z  ModRM and z           v  such a register and z or imm64
//	w  imm16                 e  imm16 and imm8        o  a 64-bit address            V  a vector prefix
//	j  rel8                  J  rel32                 D  ModRM and imm32             g  ModRM and, for test, b or z
const (
	oneByteForms = "" +
		"mmmmbzxxmmmmbzxx" + "mmmmbzxxmmmmbzxx" + "mmmmbzpxmmmmbzpx" + "mmmmbzpxmmmmbzpx" + // 00
		"pppppppppppppppp" + "rrrrrrrrrrrrrrrr" + "xxVmppppzZbB...." + "jjjjjjjjjjjjjjjj" + // 40
		"BZxBmmmmmmmmmmmm" + "rrrrrrrr..x....." + "oooo....bz......" + "ssssssssvvvvvvvv" + // 80
		"BBw.VVBZe.w..bx." + "mmmmxxx.mmmmmmmm" + "jjjjbbbbJJxj...." + "p.pp..gg......mm" //   c0
	twoByteForms = "" +
		"mmmmx.....x.xm.B" + "mmmmmmmmmmmmmmmm" + "xxxxxxxxmmmmmmmm" + "......x.xxxxxxxx" + // 00
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mmxxmmmm" + // 40
		"JJJJJJJJJJJJJJJJ" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" + // 80
		"mmBmBBBmrrrrrrrr" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" //   c0
)

const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
)

// window is longer than any run of prefixes and operands, so decoding needs to check the length only once.
type window [48]byte

func windowOn(code []byte) *window {
	if len(code) >= len(window{}) {
		return (*window)(code)
	}
	var w window
	copy(w[:], code)
	return &w
}

// Decode decodes the instruction at the start of code, which lies at the given address.
func Decode(code []byte, address unwind.Addr) (Inst, error) {
	i, err := CPU.Decode(code, address)
	return *Of(&i), err
}

func (i *Inst) read(w *window, address unwind.Addr) (known bool) {
	*i = Inst{Address: address, Size: 4, Vector: 16, Reg: NoReg, RM: NoReg, V: NoReg}
	length := i.decode(w)
	i.Len = uint8(length)
	return length > 0 && length <= MaxLen
}

// decode returns the instruction's length, or 0.
func (i *Inst) decode(w *window) int {
	at, shortAddress := i.readPrefixes(w)
	form := oneByteForms[w[at]]
	switch {
	case w[at] == 0x0f:
		at, form = i.readEscape(w, at+1)
	case form == 'V' || w[at] == 0x8f && w[at+1]&0x1f >= 8:
		at, form = i.readVectorPrefix(w, at)
	}
	i.OpcodeAt, i.Opcode = uint8(at), w[at]
	if i.REX&rexW != 0 {
		i.Size = 8
	}
	at++
	switch form {
	case 'x', 'p':
		return 0
	case 'm', 'B', 'Z', 'D', 'g':
		at = i.readModRM(w, at)
	case 'r', 's', 'v':
		i.Reg = i.extend(i.Opcode, rexB)
	}
	size := i.immediateSize(form, shortAddress)
	if size > 0 {
		unused := 64 - 8*size
		i.ImmAt, i.Imm = uint8(at), int64(binary.LittleEndian.Uint64(w[at:]))<<unused>>unused
	}
	if !i.classify(form) {
		return 0
	}
	return at + size
}

func (i *Inst) readPrefixes(w *window) (at int, shortAddress bool) {
	for ; at < MaxLen && oneByteForms[w[at]] == 'p'; at++ {
		i.REX = 0 // it counts only directly before the opcode
		switch b := w[at]; {
		case b>>4 == 4:
			i.REX = b
		case b == 0x66:
			i.Size = 2
			if i.Prefix == 0 {
				i.Prefix = b
			}
		case b == 0xf2 || b == 0xf3:
			i.Prefix = b
		case b == 0x64 || b == 0x65 || b == 0x67:
			i.Mem.Unusual = true
			shortAddress = shortAddress || b == 0x67
		}
	}
	return at, shortAddress
}

func (i *Inst) readEscape(w *window, at int) (opcodeAt int, form byte) {
	switch w[at] {
	case 0x38:
		i.Map = 2
		return at + 1, 'm'
	case 0x3a:
		i.Map = 3
		return at + 1, 'B'
	}
	i.Map = 1
	return at, twoByteForms[w[at]]
}

func (i *Inst) readVectorPrefix(w *window, at int) (opcodeAt int, form byte) {
	if i.REX != 0 || i.Prefix != 0 {
		return at, 'x'
	}
	first, second := w[at+1], w[at+2] // ~R ~X ~B map, and W ~vvvv L pp
	i.Encoding, i.Map, opcodeAt = VEX, first&0x1f, at+3
	i.Vector <<= second >> 2 & 1
	switch w[at] {
	case 0xc5:
		first, second = first|0x60, first&0x7f
		i.Map, i.Vector, opcodeAt = 1, 16<<(second>>2&1), at+2
	case 0x8f:
		i.Encoding = XOP
	case 0x62:
		third := w[at+3]
		i.Encoding, i.Map, i.Vector, opcodeAt = EVEX, first&0x0f, 16<<min(third>>5&3, 2), at+4
		i.evex, i.highReg = third, first&0x10 == 0
		if rounding := third&0x10 != 0 && w[at+5] >= 0xc0; rounding {
			i.Vector = 64
		}
		if second&4 == 0 { // APX, whose extra registers we cannot follow
			return at, 'x'
		}
	}
	i.REX = ^first>>5 | second>>7<<3
	i.V = Reg(^second >> 3 & 15)
	i.Prefix = [...]uint8{0, 0x66, 0xf3, 0xf2}[second&3]
	return opcodeAt, i.vectorForm(w[opcodeAt])
}

func (i *Inst) vectorForm(opcode byte) byte {
	switch {
	case i.Encoding == XOP && i.Map <= 10:
		return "BmD"[i.Map-8]
	case i.Map == 1 && opcode == 0x77 && i.Encoding == VEX: // vzeroupper
		return '.'
	case i.Map == 1 && twoByteForms[opcode] == 'B', i.Map == 3:
		return 'B'
	case i.Map == 1, i.Map == 2, i.Encoding == EVEX && (i.Map == 5 || i.Map == 6):
		return 'm'
	}
	return 'x'
}

// extend makes a register from three bits and one of REX's.
func (i *Inst) extend(bits, rexBit uint8) Reg {
	if i.REX&rexBit != 0 {
		return Reg(bits&7 | 8)
	}
	return Reg(bits & 7)
}

func (i *Inst) readModRM(w *window, at int) (end int) {
	modRM := w[at]
	mode, base := modRM>>6, modRM&7
	i.ModRMAt, i.Reg = uint8(at), i.extend(modRM>>3, rexR)
	at++
	if mode == 3 {
		i.RM = i.extend(base, rexB)
		return at
	}
	i.HasMem, i.Mem.Index, i.Mem.Scale = true, NoReg, 1
	hasSIB := base == 4
	if hasSIB {
		sib := w[at]
		at++
		base = sib & 7
		if index := i.extend(sib>>3, rexX); index != RSP {
			i.Mem.Index, i.Mem.Scale = index, 1<<(sib>>6)
		}
	}
	i.Mem.Base = i.extend(base, rexB)
	switch {
	case mode == 1:
		i.Mem.Disp = int32(int8(w[at]))
		return at + 1
	case mode == 0 && base != 5:
		return at
	case mode == 0 && hasSIB:
		i.Mem.Base = NoReg
	case mode == 0:
		i.Mem.Base, i.RIPAt = RIP, uint8(at)
	}
	i.Mem.Disp = int32(binary.LittleEndian.Uint32(w[at:]))
	return at + 4
}

func (i *Inst) immediateSize(form byte, shortAddress bool) int {
	switch form {
	case 'b', 'B', 's', 'j':
		return 1
	case 'w':
		return 2
	case 'e':
		return 3
	case 'J', 'D':
		return 4
	case 'z', 'Z':
		return min(int(i.Size), 4)
	case 'v':
		return int(i.Size)
	case 'o':
		if shortAddress {
			return 4
		}
		return 8
	case 'g':
		if i.digit() <= 1 {
			return min(int(i.width()), 4)
		}
	case 'm':
		if i.Opcode == 0x78 && i.legacyOpcode() == 0x178 && i.Prefix != 0 { // extrq and insertq
			return 2
		}
	}
	return 0
}

// classify sets Flow. It refuses far and 16-bit transfers, and the gaps in groups of opcodes.
func (i *Inst) classify(form byte) (known bool) {
	switch i.legacyOpcode() {
	case 0xe8:
		i.Flow = cpu.Call
	case 0xe9, 0xeb:
		i.Flow = cpu.Jump
	case 0xc2, 0xc3:
		i.Flow = cpu.Return
	case 0xf4, 0x10b, 0x1b9, 0x1ff:
		i.Flow = cpu.Trap
	case 0xca, 0xcb, 0xcf:
		return false
	case 0xc6, 0xc7:
		transaction := i.digit() == 7 && i.RM == 0
		if transaction && i.Opcode == 0xc7 {
			i.Flow = cpu.Branch
			return i.Size != 2
		}
		return transaction || i.digit() == 0
	case 0x8d:
		return i.HasMem
	case 0x8f:
		return i.digit() == 0
	case 0xfe:
		return i.digit() <= 1
	case 0xff:
		switch i.digit() {
		case 2:
			i.Flow = cpu.IndirectCall
		case 4:
			i.Flow = cpu.IndirectJump
		case 3, 5, 7:
			return false
		}
	default:
		if form == 'j' || form == 'J' {
			i.Flow = cpu.Branch
		}
	}
	return form != 'J' || i.Size != 2
}
