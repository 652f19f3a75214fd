package arm64

import "pat/internal/object/cpu"

// Memory is the part of an address that comes from registers: Base + Index<<Shift.
type Memory struct {
	Base, Index cpu.Reg // cpu.PC for a literal; cpu.NoReg for none
	Shift       uint8
	Extend      Extend // of the index

	// In a gather or scatter, one of the two is the number of a vector register, whose lanes have so many bytes.
	VectorBase, VectorIndex bool
	Lane                    uint8
}

// Extend is how a register is widened before use, numbered as in instructions.
type Extend uint8

// The extensions that an index may have.
const (
	UXTW Extend = 2
	UXTX Extend = 3 // none
	SXTW Extend = 6
	SXTX Extend = 7 // likewise
)

// Memory returns the operand of a load, a store or a prefetch.
func (i Inst) Memory() (Memory, bool) {
	m, found := i.access()
	return m.Memory, found
}

// access is a load, store or prefetch. The sizes of SVE's are those at a vector length of one granule.
type access struct {
	Memory
	offset    int64
	advance   int64   // of the base, before or after
	advanceBy cpu.Reg // the same, by a register

	first, second int // the data's registers; more than two follow the first
	count         int
	bytes         int // in memory, for each
	element       int // bytes in memory, or 0 where that does not show
	widensTo      int // bytes, of a load that extends the sign
	lanes         int // of an SVE instruction

	stores, prefetches, bypasses bool
	isVector, isPredicate        bool
	isAtomic, isPair             bool
	merges                       bool // it loads one lane, and keeps the rest
	broadcasts                   bool // its size and offset do not grow with the vector
}

func (m *access) dataRegister(k int) int {
	if k == 1 {
		return m.second
	}
	return (m.first + k) % 32
}

func (m *access) gathers() bool { return m.VectorBase || m.VectorIndex }

// scales reports whether its offset grows with the length of a vector.
func (m *access) scales() bool { return m.lanes != 0 && !m.broadcasts && !m.gathers() }

func (i Inst) access() (m access, found bool) {
	isSVE := i.isSVE() && i.bit(31)
	if i&0x0a000000 != 0x08000000 && !isSVE {
		return m, false
	}
	m = access{
		Memory: Memory{Base: i.registerOrSP(rn), Index: cpu.NoReg, Extend: UXTX}, advanceBy: cpu.NoReg,
		first: i.field(rd, 5), second: (i.field(rd, 5) + 1) % 32, count: 1, isVector: i.bit(26),
	}
	switch group := i.field(28, 2); {
	case isSVE:
		return m, m.sve(i)
	case group == 0 && m.isVector:
		return m, m.structure(i)
	case group == 0:
		found = m.ordered(i)
	case i.Form() == Literal:
		found = m.literal(i)
	case group == 2:
		found = m.pair(i)
	default:
		found = m.single(i)
	}
	if m.bytes < granule {
		m.element = m.bytes
	}
	return m, found
}

func (m *access) literal(i Inst) (known bool) {
	opc := i.field(30, 2)
	switch m.Base, m.bytes = cpu.PC, 4<<opc; {
	case opc == 3:
		m.prefetches, m.bytes = true, 0
	case opc == 2 && !m.isVector:
		m.bytes, m.widensTo = 4, 8
	}
	return true
}

// ordered is for the exclusive accesses, those that acquire or release, and compare-and-swap.
func (m *access) ordered(i Inst) (known bool) {
	m.bytes, m.stores = 1<<i.field(30, 2), !i.bit(22)
	switch {
	case i.isExclusive():
		if m.isAtomic = m.stores; i.bit(21) {
			m.count, m.second = 2, i.field(ra, 5)
		}
	case !i.bit(23): // casp
		m.count, m.bytes, m.stores, m.isAtomic = 2, 4*m.bytes, true, true
	case i.bit(21):
		m.stores, m.isAtomic = true, true
	}
	return !i.bit(24)
}

func (m *access) pair(i Inst) (known bool) {
	const streaming, after, before = 0, 1, 3
	opc, mode := i.field(30, 2), i.field(23, 2)
	m.isPair, m.count, m.second, m.stores, m.bytes = true, 2, i.field(ra, 5), !i.bit(22), 4<<opc
	if !m.isVector {
		m.bytes = 4 << (opc >> 1)
	}
	m.offset, m.bypasses = i.signed(15, 7)*int64(m.bytes), mode == streaming && m.stores
	if mode == after || mode == before {
		m.writeBack(mode == before)
	}
	if opc == 1 && !m.isVector {
		m.widensTo = 8
		return !m.stores // that is stgp
	}
	return opc != 3
}

func (m *access) writeBack(before bool) {
	if m.advance = m.offset; !before {
		m.offset = 0
	}
}

func (m *access) single(i Inst) (known bool) {
	size, opc, mode := i.field(30, 2), i.field(22, 2), i.field(10, 2)
	if i&0x3f200c00 == 0x38200000 { // swp, ldadd and their kin
		const swp, ldapr = 8, 12
		m.bytes, m.isAtomic = 1<<size, i.field(12, 4) <= swp
		return m.isAtomic || i.field(12, 4) == ldapr
	}
	switch m.stores = opc == 0; {
	case opc < 2:
	case m.isVector:
		size, m.stores = 4, opc == 2
	case size == 3:
		m.prefetches = true
	default:
		m.widensTo = 32 >> opc
	}
	m.bytes, m.offset = 1<<size, i.signed(12, 9)
	switch {
	case !i.bit(29): // ldapur and stlur, among the work on tags and the copies
		return !m.isVector && !i.bit(21) && mode == 0
	case i.bit(24):
		m.offset = int64(i.field(10, 12) << size)
	case !i.bit(21) && mode&1 == 1:
		m.writeBack(mode == 3)
	case i.bit(21):
		m.offset, m.Index, m.Extend, m.Shift = 0, i.register(rm), Extend(i.field(13, 3)), uint8(size*i.field(12, 1))
		return mode == 2
	}
	return true
}

var structureCounts = [16]int{0: 4, 2: 4, 4: 3, 6: 3, 7: 1, 8: 2, 10: 2}

// structure is for NEON's ld1 to ld4, and their stores.
func (m *access) structure(i Inst) (known bool) {
	m.stores, m.element = !i.bit(22), 1<<i.field(10, 2)
	if isOneLane := i.bit(24); !isOneLane {
		m.count, m.bytes = structureCounts[i.field(12, 4)], 8<<i.field(30, 1)
	} else {
		if scale := i.field(14, 2); scale == 2 {
			m.element, m.merges = 4<<i.field(10, 1), true
		} else if scale < 2 {
			m.element, m.merges = 1<<scale, true
		}
		m.count, m.bytes = 2*i.field(13, 1)+i.field(21, 1)+1, m.element
	}
	if i.bit(23) {
		if m.advanceBy = i.register(rm); m.advanceBy == cpu.NoReg {
			m.advance = int64(m.count * m.bytes)
		}
	}
	return !i.bit(31) && m.count > 0
}

func (m *access) sve(i Inst) (known bool) {
	m.isVector, m.stores = true, i.field(29, 2) == 3
	switch mode := i.field(13, 3); {
	case i&0x9fc0a000 == 0x85800000 && (m.stores || i.field(29, 2) == 0): // ldr and str
		m.isPredicate, m.bytes, m.lanes = mode == 0, granule, granule
		if m.isPredicate {
			m.bytes /= 8
		}
		m.offset = (i.signed(16, 6)<<3 | int64(i.field(10, 3))) * int64(m.bytes)
	case i&0xfe408000 == 0x84408000: // ld1r
		m.setType(i.field(23, 2), i.field(13, 2))
		m.bytes, m.broadcasts, m.offset = m.element, true, int64(i.field(16, 6)*m.element)
	case i.field(29, 2) == 1, m.stores && (mode&6 == 2 || mode == 7):
		return m.contiguous(i, mode)
	default:
		return m.gather(i, mode)
	}
	return true
}

// setType reads the two halves of a load's type, which are the sizes in memory and in a lane unless it extends the sign.
func (m *access) setType(high, low int) {
	if high > low {
		high, low = 3-high, 3-low
		m.widensTo = 1 << low
	}
	m.element, m.Lane, m.lanes = 1<<high, 1<<low, granule>>low
	m.bytes = m.element * m.lanes
}

func (m *access) contiguous(i Inst, mode int) (known bool) {
	high, low := i.field(23, 2), i.field(21, 2)
	hasIndex, isStructure := mode>>1 == 1 || mode == 6 || mode == 0, mode >= 6
	if m.stores {
		isStructure = mode == 3 || mode == 7 && i.bit(20)
	}
	switch {
	case mode < 2: // ld1rq
		m.setType(high, high)
		m.bytes, m.broadcasts = granule<<low, true
	case isStructure:
		m.setType(high, high)
		m.count, m.bypasses = low+1, low == 0 && m.stores
	default:
		m.setType(high, low)
	}
	if hasIndex {
		m.Index, m.Shift = i.register(rm), log2(m.element)
	} else {
		m.offset = i.signed(16, 4) * int64(m.count*m.bytes)
	}
	return mode != 4 && !(m.stores && m.widensTo != 0)
}

func (m *access) gather(i Inst, mode int) (known bool) {
	size, isScaled := i.field(23, 2), i.bit(21)
	lane, hasVectorBase, isShort, isSigned := 2+i.field(30, 1), mode >= 4 && i.field(21, 2) == 1, mode < 4, i.bit(22)
	if m.stores {
		hasVectorBase, isShort, isSigned = mode == 5 && i.bit(22), mode != 5, i.bit(14)
		if lane = 3 - i.field(22, 1); hasVectorBase {
			lane = 3 - i.field(21, 1)
		}
	} else if size > lane || !hasVectorBase && (size == 0 && isScaled || mode >= 4 && i.field(21, 2) == 0) {
		return m.prefetch(i, mode)
	}
	if m.setType(size, lane); !m.stores && !i.bit(14) {
		m.widensTo = int(m.Lane)
	}
	if hasVectorBase {
		m.VectorBase, m.offset = true, int64(i.field(16, 5)<<size)
		return size <= lane
	}
	m.VectorIndex, m.Index, m.Shift = true, i.registerOrSP(rm), uint8(size*i.field(21, 1))
	if isShort && isSigned {
		m.Extend = SXTW
	} else if isShort {
		m.Extend = UXTW
	}
	return size <= lane && (!m.stores || mode >= 4)
}

// prefetch knows those of SVE that go by general registers.
func (m *access) prefetch(i Inst, mode int) (known bool) {
	if m.prefetches = true; mode == 6 {
		m.Index = i.register(rm)
	}
	return !i.bit(30) && (mode == 6 || mode < 4 && i.field(22, 3) == 7)
}
