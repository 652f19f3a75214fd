package arm64

// Beyond 128 MiB a jump goes through a register. Linkers take x16 or x17 for that, as the ABI allows, but hand-written code
// keeps values in both across its local calls. So the jump at an old entry saves its register, a call takes the link
// register, and any other jump takes one that the code is seen not to need.
//
// Where the file has BTI, a jump through a register must end at a landing pad. Old code that has none is reached by ret.

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"

	"pat/internal/elffile"
	"pat/internal/object/arm64"
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/movable"
	"pat/rewrite/internal/relocate"
)

// farArrival is how far ahead of its target a far jump from the old code lands. The runtime's jump.h agrees.
const farArrival = 8

// Each instruction that signs the return address, and is a landing pad too, with the one that undoes it.
var unsigning = map[arm64.Inst]arm64.Inst{arm64.PACIASP: arm64.AUTIASP, arm64.PACIBSP: arm64.AUTIBSP}

func (w *writer) Arrive(way movable.Way) relocate.Label {
	w.StandBefore(way.JumpAt)
	if w.IsFar {
		w.Moved(16)
		w.word(landCalls)
		w.pop(first, link)
	}
	target := w.LabelHere()
	if pad := &w.Graph.Insts[w.Graph.InstAt(way.Address)]; way.JumpAt != way.Address && unsigning[arm64.Of(pad)] != 0 {
		w.word(uint32(unsigning[arm64.Of(pad)]))
	}
	return target
}

func (w *writer) call(i *cpu.Inst) {
	switch target := w.Function(i.Target()); {
	case !w.IsFar:
		w.direct(callDirect, target)
	case w.admitsCalls(i.Target()):
		w.StandBefore(i.Address)
		w.page(transfer, link, target)
		w.three(addImmediate, link, link, 0)
		w.StandAt(i.Address, false)
		w.through(callThrough, link)
	default:
		w.direct(callDirect, relocate.CodeAt(w.Later(func() { w.jumpFar(target, i.Target(), i.End()) })))
	}
}

func (w *writer) JumpTo(target relocate.Reference) {
	if old, mayBeOld := target.InOldCode(); mayBeOld && w.IsFar {
		w.jumpFar(target, old)
	} else {
		w.direct(jumpDirect, target)
	}
}

// jumpFar is given the old address that it leads to, and any other at which the registers matter.
func (w *writer) jumpFar(target relocate.Reference, places ...flow.Addr) {
	if w.repeatStub(places[0]) {
		return
	}
	for _, r := range []cpu.Reg{first, second} {
		if w.mayRead(r, places...) {
			continue
		}
		w.page(transfer, r, target)
		if w.three(addImmediate, r, r, 0); w.admitsCalls(places[0]) {
			w.through(jumpThrough, r) // with these two registers, it may land where a call may
		} else {
			w.through(returnThrough, r)
		}
		return
	}
	w.Refuse(fmt.Errorf("the code at %v needs both x16 and x17, so no jump can lead there from afar", places[0]))
}

// repeatStub does what a plain stub of the PLT would, which spares a call the way by ret.
func (w *writer) repeatStub(address flow.Addr) (isStub bool) {
	code := w.Image.Bytes(address, address+4*arm64.Len)
	slot, isStub := w.Image.CPU.Stub(w.Image.From(address), address)
	if !isStub || !bytes.HasSuffix(code, words(jumpThrough|operands(0, second, 0))) {
		return false
	}
	w.loadAddress(first, relocate.OldAddress(slot))
	w.load(second, first, 0)
	w.through(jumpThrough, second)
	return true
}

func (w *writer) admitsCalls(address flow.Addr) bool {
	if !w.hasBTI() {
		return true
	}
	i, _ := w.Image.CPU.Decode(w.Image.From(address), address)
	return arm64.Of(&i).TakesCalls()
}

func (w *writer) hasBTI() bool {
	return slices.ContainsFunc(w.Image.File.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_GNU_PROPERTY &&
			elffile.Property(w.Image.Bytes(flow.Addr(p.Vaddr), flow.Addr(p.Vaddr+p.Filesz)), elffile.ArmFeatures)&elffile.BranchTargets != 0
	})
}

// mayRead reports whether the code from some addresses on names a register as a source before it overwrites it.
// Arguments and results do not count.
func (w *writer) mayRead(r cpu.Reg, work ...flow.Addr) bool {
	const lookIntoCallees = 2000 // instructions; past these, the ABI is trusted
	seen := map[flow.Addr]bool{}
	for work = slices.Clone(work); len(work) > 0; {
		address := work[len(work)-1]
		work = work[:len(work)-1]
		i, err := w.Image.CPU.Decode(w.Image.From(address), address)
		if err != nil || seen[address] {
			continue
		}
		seen[address] = true
		switch effects := i.Effects(); i.Flow {
		case cpu.Next, cpu.Branch:
			if effects.Reads.Has(r) {
				return true
			} else if effects.Writes.Has(r) {
				continue
			}
		case cpu.IndirectCall, cpu.IndirectJump, cpu.Return:
			if sourceOf(&i) == r {
				return true
			}
		}
		if i.Flow == cpu.Call && (r == first || r == second) && len(seen) < lookIntoCallees {
			work = append(work, i.Target())
		}
		work = append(work, w.successors(&i, r)...)
	}
	return false
}

// successors returns where a register's value may go on to. A local routine, or a thread-local descriptor's, may keep
// x16 and x17.
func (w *writer) successors(i *cpu.Inst, r cpu.Reg) (next []flow.Addr) {
	g := w.Graph
	switch block := g.BlockAt(i.Address); {
	case i.IsCall() && r < first:
	case block != flow.None && g.Blocks[block].End == i.End() && g.Blocks[block].Ending == flow.Stops:
	case i.Flow == cpu.Jump:
		return []flow.Addr{i.Target()}
	case i.Flow == cpu.Branch:
		return []flow.Addr{i.Target(), i.End()}
	case i.Flow == cpu.Next || i.IsCall():
		return []flow.Addr{i.End()}
	case i.Flow == cpu.IndirectJump && block != flow.None:
		for _, edge := range g.Blocks[block].Succs {
			next = append(next, g.Blocks[edge.To].Start)
		}
	}
	return next
}
