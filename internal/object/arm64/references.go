package arm64

// An address is made in two steps: adrp gives its page, and an add or a load the rest. The two may lie far apart.

import (
	"encoding/binary"
	"iter"

	"pat/internal/object/cpu"
)

func (i Inst) isAdd() bool { return i&0xffc00000 == 0x91000000 }

func (i Inst) isLoad() bool { return i&0x3b400000 == 0x39400000 }

// lowPart is what one of those two adds to a page.
func (i Inst) lowPart() cpu.Addr {
	if m, isAccess := i.access(); isAccess {
		return cpu.Addr(m.offset)
	}
	return cpu.Addr(i.field(10, 12))
}

// References takes a register to hold the page that was last put in it. For a load it yields the slot.
func (reader) References(code []byte, start cpu.Addr, calls bool) iter.Seq2[cpu.Addr, cpu.Addr] {
	return func(yield func(cpu.Addr, cpu.Addr) bool) {
		var pages [32]cpu.Addr // with the low bit set
		for offset := 0; offset+Len <= len(code); offset += Len {
			i, address, target := at(code[offset:]), start+cpu.Addr(offset), cpu.Addr(0)
			switch form, page := i.Form(), pages[i.field(rn, 5)]; {
			case form == ADRP:
				pages[i.field(rd, 5)] = i.Target(address) | 1
			case form == ADR, calls && (form == B || form == BL):
				target = i.Target(address)
			case page != 0 && (i.isAdd() || i.isLoad()):
				if target = page&^1 + i.lowPart(); !i.bit(26) {
					pages[i.field(rd, 5)] = 0
				}
			}
			if target != 0 && !yield(address, target) {
				return
			}
		}
	}
}

func (reader) Refers(before []byte, inst cpu.Inst) (address cpu.Addr, found bool) {
	i, where := Of(&inst), inst.Address
	if address, found = inst.Relative(); found {
		return address, inst.Traits&cpu.Paged == 0
	}
	// back goes to what gave the instruction its first source, in the code that leads straight to it.
	back := func() bool {
		const farthest = 24
		r := i.register(rn)
		for n := 0; n < farthest && len(before) >= Len; n++ {
			i, before, where = at(before[len(before)-Len:]), before[:len(before)-Len], where-Len
			if form := i.Form(); form == B || form == BR || form == RET {
				break
			}
			if i.shape(granule).effects.Writes.Has(r) {
				return true
			}
		}
		return false
	}
	if form := i.Form(); form == BR || form == BLR {
		if !back() || !i.isLoad() {
			return 0, false
		}
	}
	if last := i; (i.isAdd() || i.isLoad()) && back() && i.Form() == ADRP {
		return i.Target(where) + last.lowPart(), true
	}
	return 0, false
}

// words returns the first few instructions, after a landing if there is one, and where they start.
func words(code []byte, start cpu.Addr) (first [5]Inst, rest []byte, address cpu.Addr) {
	if len(code) >= Len && at(code) == BTIC {
		code, start = code[Len:], start+Len
	}
	for k := range min(len(first), len(code)/Len) {
		first[k] = at(code[k*Len:])
	}
	return first, code, start
}

const (
	jumpToIP0 Inst = 0xd61f0200
	jumpToIP1 Inst = 0xd61f0220
)

func (reader) Stub(code []byte, start cpu.Addr) (slot cpu.Addr, isStub bool) {
	w, _, start := words(code, start)
	isStub = w[0].Form() == ADRP && w[0].register(rd) == IP0 && w[1].isLoad() && w[1].register(rd) == IP1 &&
		(w[2] == jumpToIP1 || w[3] == jumpToIP1 || w[3].isHint() && w[4] == jumpToIP1)
	return w[0].Target(start) + w[1].lowPart(), isStub
}

func (reader) Veneer(code []byte, start cpu.Addr) (target cpu.Addr, isVeneer bool) {
	const adrIP1, addIP1 Inst = 0x10000011, 0x8b110210
	w, code, start := words(code, start)
	if w[0].register(rd) != IP0 {
		return 0, false
	}
	if w[0].Form() == ADRP {
		return w[0].Target(start) + w[1].lowPart(), w[1].isAdd() && w[2] == jumpToIP0
	}
	offset := w[0].Target(start) - start
	if w[0].Form() != Literal || len(code) < 8 || offset > cpu.Addr(len(code)-8) {
		return 0, false
	}
	target = cpu.Addr(binary.LittleEndian.Uint64(code[offset:]))
	if w[1] == adrIP1 && w[2] == addIP1 && w[3] == jumpToIP0 {
		return target + start + Len, true
	}
	return target, w[1] == jumpToIP0
}

func (reader) IsProgramStart(code []byte) bool {
	const clearFramePointer Inst = 0xd280001d
	w, _, _ := words(code, 0)
	return w[0] == clearFramePointer || w[0] == NOP && w[1] == clearFramePointer
}
