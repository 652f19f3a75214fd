// A body that ends in a tail call leaves the stack, as that of `#pragma omp parallel` over one call does. What it
// called is in the region all the same. So everything below the call that starts a region is put inside that region.

package convert

import (
	"pat/internal/experiment"
	"pat/sampler/xf"
)

// regionCall is a call into the OpenMP runtime, on one path.
type regionCall struct {
	path experiment.ContextID
	from *instruction
}

func regionCallAt(s *stack) (call regionCall, isCall bool) {
	if s.caller == nil || s.callee != s.caller.end {
		return call, false
	}
	return regionCall{s.callee, s.caller.instruction}, true
}

// findRegionCalls comes before any other use of the stacks. A call that has started several regions stands for none.
func (r *recording) findRegionCalls() {
	r.regionCalls = map[regionCall]experiment.ContextID{}
	seen := map[int32]bool{}
	var find func(node int32, depth int)
	find = func(node int32, depth int) {
		const deepest = 64
		if !r.isKind(node, xf.KindParallel) || seen[node] || depth > deepest {
			return
		}
		n := &r.raw.Nodes[node]
		if seen[node] = true; r.isKind(r.raw.NodeAt(n.Detail), xf.KindShare) {
			find(r.raw.NodeAt(r.raw.Nodes[r.raw.NodeAt(n.Detail)].Key), depth+1)
		}
		if call, isCall := regionCallAt(r.stackOf(n.Parent)); isCall && r.instructionOf(xf.Code(n.Key)).body != nil {
			region := r.regionContext(n)
			if other, found := r.regionCalls[call]; found && other != region {
				region = experiment.Root
			}
			r.regionCalls[call] = region
		}
	}
	for i := range r.raw.Nodes {
		find(int32(i), 0)
	}
}

// insideRegion returns the stack below which the next frame goes.
func (r *recording) insideRegion(above *stack, next xf.Code) *stack {
	call, isCall := regionCallAt(above)
	if !isCall || len(r.regionCalls) == 0 {
		return above
	}
	region := r.regionCalls[call]
	if f := r.instructionOf(next).function; region == experiment.Root || f == nil || !f.isOpenMP {
		return above
	}
	if above.inRegion == nil || above.inRegion.callee != region {
		above.inRegion = stackAt(region, above.caller)
	}
	return above.inRegion
}
