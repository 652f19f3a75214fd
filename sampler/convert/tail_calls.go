package convert

import (
	"pat/internal/experiment"
	"pat/internal/object"
	"pat/sampler/xf"
)

// throughTailCalls returns the context from which a stack called one of some routines. A function that ends by sleeping
// or by unlocking jumps there and leaves no frame, yet it is the one to name; the code of its caller tells which it was.
func (r *recording) throughTailCalls(node int32, routines string, isWanted func(name string) bool) experiment.ContextID {
	if node == xf.None || !r.raw.Nodes[node].Kind.HoldsSamples() {
		return r.placeContext(node)
	}
	at := r.stackOf(node)
	if at.caller == nil || at.context != at.caller.end {
		return at.context
	}
	call, in := at.caller.instruction, at.caller.function.binary
	if in.group != experiment.GroupUser || in.file == nil || in.namesOnly {
		return at.context
	}
	type jumpsKey struct {
		call     *instruction
		routines string
	}
	jumps := once(&in.instructions, jumpsKey{call, routines}, func() []object.Addr {
		return in.file.Image.JumpsFrom(call.address, isWanted)
	})
	for _, jump := range jumps {
		at = r.enter(at, in.instructionAt(uint64(jump)), in)
	}
	return at.context
}
