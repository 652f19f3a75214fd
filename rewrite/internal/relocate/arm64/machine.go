// Package arm64 writes the copies and probes of AArch64 code.
//
// A direct jump reaches 128 MiB. New code that surely lies so near the old is joined to it as on any CPU. Otherwise, as
// for a library or above a large .bss, it is far: see far.go.
package arm64

import (
	"encoding/binary"

	"pat/internal/object/flow"
	"pat/rewrite/internal/relocate"
)

// Machine is AArch64. The architecture lets only a jump or a nop change under a running thread, so an old entry never
// gets its instruction back.
var Machine = &relocate.Machine{
	Encoder:   encoder{},
	NewWriter: func(c *relocate.Copier) relocate.Writer { return &writer{Copier: c} },
	SharedCIE: sharedCIE, Trap: words(undefined), Alignment: 4,
	Gate: relocate.Gate{Closed: words(nop)},
}

type encoder struct{}

type writer struct {
	*relocate.Copier
	frameless map[flow.Addr]bool // once it is needed
}

func (w *writer) OpenGate(stub relocate.Label) { w.Branch(relocate.Always, stub) }

func words(list ...uint32) (code []byte) {
	for _, word := range list {
		code = binary.LittleEndian.AppendUint32(code, word)
	}
	return code
}
