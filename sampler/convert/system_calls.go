package convert

import (
	"pat/internal/experiment"
	"pat/sampler/xf"
)

// addSystemCalls counts the samples that fell in system calls. A timer's signal waits for the return from the kernel,
// so such a sample lies just after the instruction that entered it.
func (r *recording) addSystemCalls() {
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindFrame && n.Value(0) > 0 {
			if r.instructionOf(xf.Code(n.Key)).followsSystemCall {
				r.add(n.Thread, r.stackOf(int32(i)).context, experiment.SystemCallSamples, n.Value(0))
			}
		}
	}
}
