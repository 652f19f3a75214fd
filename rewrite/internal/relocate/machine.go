package relocate

import (
	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/movable"
	"pat/internal/object/unwind"
)

// Machine is all that depends on the CPU. Each has a package that fills one in.
type Machine struct {
	Encoder
	NewWriter func(*Copier) Writer

	SharedCIE unwind.CIE // of the routines that all probes share
	Trap      []byte     // an instruction that faults
	Alignment int        // of instructions
	Unbound   uint64     // the descriptor's thread-local offsets, until the runtime fills them in
	Gate      Gate
	// CanReturn says that the jump at an old entry can be taken out while threads run it.
	CanReturn bool
}

// Gate says how a gate is closed: these bytes go at an offset from its start.
type Gate struct {
	Offset int64
	Was    byte // the first, until then
	Closed []byte
}

// Encoder fills in what waits for a size or an address.
type Encoder interface {
	// BranchSize returns the size that a branch must grow to, given the distance from its end. It starts at 0.
	BranchSize(c Condition, size uint8, distance int32) uint8
	PutBranch(b *Buffer, c Condition, size uint8, distance int32)
	PutPadding(b *Buffer, size int)
	// Fill completes a field of one of the machine's own kinds, and Jump returns what leads from the old code to the new.
	Fill(field []byte, kind FixupKind, address, value int64, isOld bool) (fits bool)
	Jump(from, to int64, isFar bool) (code []byte, fits bool)
	// Lowered returns a row as it holds inside a probe that has moved the stack pointer down.
	Lowered(row unwind.Row, depth int32) unwind.Row
}

// Writer adds code to one copier.
type Writer interface {
	SharedRoutines() (starts []Label)
	StartUp(Start)

	CopyPlain(i *cpu.Inst)
	CopyBranch(i *cpu.Inst, block int)
	CopyReturn(i *cpu.Inst)
	// JumpTo goes to code outside the unit.
	JumpTo(target Reference)
	// Arrive writes what a jump that is planted in the old code needs at its other end, and returns its target.
	Arrive(way movable.Way) Label
	// MarkLanding lets an indirect jump come here.
	MarkLanding()
	// TrueRow corrects the unwind row of an old address, where a compiler is known to leave it wrong.
	TrueRow(address flow.Addr, row *unwind.Row) *unwind.Row
	// MayTakeLong reports whether one instruction can outlast a reading of the clock.
	MayTakeLong(i *cpu.Inst) bool

	// SwitchPivot returns the instruction that CopyPivot can change so that a switch leads into the copy, or none.
	SwitchPivot(s *flow.Switch) int
	CopyPivot(pivot *cpu.Inst, s *flow.Switch)
	// MarkSwitch goes before the jump of such a switch.
	MarkSwitch(jump *cpu.Inst)
	// Translate jumps to where the ranges say, and Land goes there. If they have no entry, it falls through with all as it was.
	CanTranslate(jump *cpu.Inst) bool
	Translate(jump *cpu.Inst, ranges []LandingRange)
	Land()

	// OpenGate leads to a stub, until the gate is closed.
	OpenGate(stub Label)
	EntryProbe(site, inst int)
	ExitProbe()
	// ResyncProbe has the runtime close the calls and loops that an exception or a longjmp has left.
	ResyncProbe()
	LoopEntryProbe(loop *TracedLoop, edge flow.Edge)
	LoopExitProbe(loop *TracedLoop, edge flow.Edge)
	TripProbe(loop *TracedLoop, inst int)
	ProgressProbe(loop *TracedLoop, reading flow.Reading)

	// Mark logs that the thread has come to an instruction, or else leaves the twin.
	Mark(address flow.Addr, next Reference)
	// LogOperand goes before an instruction. The displacement is left for conversion to add.
	LogOperand(i *cpu.Inst)
	// Pace counts down a trip, before an instruction. When the count runs out, the runtime starts the clock and a new
	// count, or else has the thread leave the pacer.
	Pace(inst int, usual Reference)
}

// newCopier takes no image for code that is not a copy.
func (m *Machine) newCopier(image *flow.Image, graph *flow.Graph, apart bool) *Copier {
	c := &Copier{machine: m, Image: image, Graph: graph, apart: apart, returning: flow.None, Lookups: flow.None}
	c.encoder, c.IsFar = m.Encoder, image != nil && movable.IsFar(image, apart)
	c.writer = m.NewWriter(c)
	return c
}
