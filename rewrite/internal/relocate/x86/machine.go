// Package x86 writes the copies and probes of x86-64 code.
package x86

import (
	"encoding/binary"

	"pat/internal/object/flow"
	"pat/internal/object/movable"
	"pat/internal/object/unwind"
	"pat/internal/probe"
	"pat/rewrite/internal/relocate"
)

// A gate is a 3-byte nop and a jump, which a change of the nop's last byte turns into a single 8-byte nop: it takes the
// jump for an index and a displacement. A thread that is between the two still finds the jump.
const openGate, closedGate = "\x0f\x1f\x00", 0x84

// Machine is x86-64.
var Machine = &relocate.Machine{
	Encoder:   encoder{},
	NewWriter: func(c *relocate.Copier) relocate.Writer { return &writer{c, map[cloneKey]int32{}} },
	SharedCIE: sharedCIE, Trap: []byte{trap}, Alignment: 1, Unbound: probe.UnboundOffset, CanReturn: true,
	Gate: relocate.Gate{Offset: int64(len(openGate) - 1), Was: openGate[len(openGate)-1], Closed: []byte{closedGate}},
}

type encoder struct{}

type writer struct {
	*relocate.Copier
	clones map[cloneKey]int32 // where each is in the unit's tables
}

// Fill has no kinds to fill in.
func (encoder) Fill([]byte, relocate.FixupKind, int64, int64, bool) bool { return false }

func (encoder) Jump(from, to int64, _ bool) (code []byte, fits bool) {
	distance := to - from - jumpSize
	return binary.LittleEndian.AppendUint32([]byte{jumpOpcode}, uint32(distance)), distance == int64(int32(distance))
}

func (w *writer) OpenGate(stub relocate.Label) {
	w.Put([]byte(openGate)...)
	w.BranchOfSize(relocate.Always, stub, jumpSize)
}

func (w *writer) Arrive(movable.Way) relocate.Label { return w.LabelHere() }

func (w *writer) TrueRow(_ flow.Addr, row *unwind.Row) *unwind.Row { return row }
