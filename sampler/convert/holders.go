package convert

import (
	"regexp"
	"slices"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

var releases = regexp.MustCompile(`_unlock$|^(pthread_cond|cnd)_.*wait$|^sem_post$|^syscall$`)

// findHolders lists who was blamed for each wait, by its node.
func (r *recording) findHolders() map[int32][]*xf.Node {
	holders := map[int32][]*xf.Node{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindHolder && n.Value(0) > 0 {
			if wait := r.raw.NodeAt(n.Key); wait != xf.None {
				holders[wait] = append(holders[wait], n)
			}
		}
	}
	return holders
}

// addHolders divides the waits for a lock at one place among those who held it, in proportion to their blame.
func (r *recording) addHolders(thread int32, waiter experiment.ContextID, length float64, holders []*xf.Node) {
	heldBy := r.belowFunction(waiter, r.binaries.wrapped.namedFunction(experiment.HeldBy, experiment.GroupPthread, 0))
	var blame float64
	for _, n := range holders {
		blame += float64(n.Value(0))
	}
	if blame == 0 {
		r.add(thread, heldBy, experiment.LockHeld, int64(length))
	}
	for _, n := range holders {
		holder := r.throughTailCalls(r.raw.NodeAt(n.Detail), releases.String(), releases.MatchString)
		r.add(thread, r.repeatPath(heldBy, holder), experiment.LockHeld, int64(length*float64(n.Value(0))/blame))
	}
}

// repeatPath returns the context below a parent that the innermost functions and lines of a path lead to.
func (r *recording) repeatPath(parent, path experiment.ContextID) experiment.ContextID {
	const enough = 64
	var steps []experiment.Context
	for ; path != experiment.Root; path = r.Contexts[path].Parent {
		step := r.Contexts[path]
		if step.Kind == experiment.KindFunction || step.Kind == experiment.KindInline || step.Kind == experiment.KindLine {
			if steps = append(steps, step); len(steps) > enough && step.Kind == experiment.KindFunction {
				break
			}
		}
	}
	for _, step := range slices.Backward(steps) {
		parent = r.Context(parent, step.Kind, int(step.Ref))
	}
	return parent
}
