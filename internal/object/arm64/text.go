package arm64

// arm64asm knows the first version of the architecture. What compilers use of the later ones is written here.

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"pat/internal/object/cpu"
)

var newer = map[Inst]string{PACIASP: "paciasp", PACIBSP: "pacibsp", AUTIASP: "autiasp", AUTIBSP: "autibsp", BTI: "bti",
	BTIC: "bti c", BTIJ: "bti j", BTIJC: "bti jc", 0xd50320ff: "xpaclri", 0xd65f0bff: "retaa", 0xd65f0fff: "retab"}

func (i Inst) text(address cpu.Addr) string {
	m, isAccess := i.access()
	switch {
	case newer[i] != "":
		return newer[i]
	case i.isSVE() && isAccess && !m.prefetches:
		return m.sveText(i)
	case i.isSVE():
		if f, name := i.sveForm(); f != nil {
			return name + " " + f.text(i)
		}
	case isAccess && m.isAtomic && !i.isExclusive() && m.count == 1:
		return m.atomicText(i)
	default:
		if inst, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, uint32(i))); err == nil {
			text := strings.TrimSpace(arm64asm.GNUSyntax(inst))
			if before, _, isRelative := strings.Cut(text, " .+0x"); isRelative {
				return before + " " + i.Target(address).String()
			}
			return text
		}
	}
	return fmt.Sprintf(".inst %#08x", uint32(i))
}

func registerName(r cpu.Reg, isWide bool) string {
	prefix := "w"
	if isWide {
		prefix = "x"
	}
	switch r {
	case cpu.NoReg:
		return prefix + "zr"
	case SP:
		return strings.TrimPrefix(prefix+"sp", "x")
	}
	return fmt.Sprint(prefix, int(r))
}

var atomicNames = [...]string{"ldadd", "ldclr", "ldeor", "ldset", "ldsmax", "ldsmin", "ldumax", "ldumin", "swp"}

func (m *access) atomicText(i Inst) string {
	name, acquires, releases := "cas", i.field(22, 1), i.field(15, 1)
	if !m.stores {
		name, acquires, releases = atomicNames[i.field(12, 4)], i.field(23, 1), i.field(22, 1)
	}
	name += "a"[:acquires] + "l"[:releases] + [...]string{"b", "h", "", ""}[log2(m.bytes)]
	isWide := m.bytes == 8
	return fmt.Sprintf("%s %s, %s, [%s]", name, registerName(i.register(rm), isWide), registerName(i.register(rd), isWide),
		registerName(m.Base, true))
}

func (m *access) sveText(i Inst) string {
	name, zeroes := "ld", "/z"
	if m.stores {
		name, zeroes = "st", ""
	}
	if m.element == 0 {
		return fmt.Sprintf("%sr %c%d, %s", name, "pz"[i.field(14, 1)], m.first, m.sveAddress())
	}
	var registers []string
	for k := range m.count {
		registers = append(registers, m.vectorName(m.dataRegister(k)))
	}
	return fmt.Sprintf("%s%s%c {%s}, p%d%s, %s", name, m.sveKind(i), "bhwd"[log2(m.element)], strings.Join(registers, ", "),
		i.field(10, 3), zeroes, m.sveAddress())
}

func (m *access) vectorName(number int) string {
	return fmt.Sprintf("z%d.%c", number, sizeLetters[log2(int(m.Lane))])
}

// sveKind is the middle of a load's or store's name.
func (m *access) sveKind(i Inst) (kind string) {
	switch mode := i.field(13, 3); {
	case m.broadcasts:
		kind = "1r" + map[int]string{granule: "q", 2 * granule: "o"}[m.bytes]
	case m.count > 1:
		kind = fmt.Sprint(m.count)
	case m.gathers() && !m.stores && i.bit(13), !m.gathers() && !m.stores && mode == 3:
		kind = "ff1"
	case m.gathers():
		kind = "1"
	case m.bypasses, !m.stores && mode >= 6:
		kind = "nt1"
	case mode == 5 && i.bit(20):
		kind = "nf1"
	default:
		kind = "1"
	}
	if m.widensTo != 0 {
		kind += "s"
	}
	return kind
}

func (m *access) sveAddress() string {
	text := registerName(m.Base, true)
	switch {
	case m.VectorBase:
		text = m.vectorName(int(m.Base))
	case m.VectorIndex:
		text += ", " + m.vectorName(int(m.Index))
	case m.Index != cpu.NoReg || m.Shift != 0:
		text += ", " + registerName(m.Index, true)
	}
	if extend := map[Extend]string{UXTW: "uxtw", SXTW: "sxtw", UXTX: "lsl"}[m.Extend]; m.Shift != 0 {
		text += fmt.Sprint(", ", extend, " #", m.Shift)
	} else if m.Extend != UXTX {
		text += ", " + extend
	}
	if m.offset != 0 && m.scales() {
		text += fmt.Sprint(", #", m.offset/int64(m.bytes), ", mul vl")
	} else if m.offset != 0 {
		text += fmt.Sprint(", #", m.offset)
	}
	return "[" + text + "]"
}
