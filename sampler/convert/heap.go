package convert

import (
	"pat/internal/experiment"
	"pat/sampler/xf"
)

// addHeap charges memory to the call that allocated it.
func (r *recording) addHeap(_ int32, n *xf.Node) {
	if n.Parent == xf.None {
		return
	}
	if r.lastPeak == 0 {
		for i := range r.raw.Nodes {
			if other := &r.raw.Nodes[i]; other.Kind == xf.KindHeap {
				r.lastPeak = max(r.lastPeak, other.Value(xf.HeapPeakNumber), 1)
			}
		}
	}
	atPeak := n.Value(xf.HeapBytesHeld)
	if n.Value(xf.HeapPeakNumber) == r.lastPeak {
		atPeak = n.Value(xf.HeapBytesAtPeak)
	}
	call := r.contextOf(n.Parent)
	r.add(n.Thread, call, experiment.BytesAllocated, n.Value(xf.HeapBytesAllocated))
	r.add(n.Thread, call, experiment.BytesAtPeak, atPeak)
	r.add(n.Thread, call, experiment.BytesLeaked, n.Value(xf.HeapBytesHeld))
	r.add(n.Thread, call, experiment.BlocksLeaked, n.Value(xf.HeapBlocksHeld))
}
