package convert

import (
	"math"
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// calls is what it takes to turn a process's inclusive ticks into exclusive time.
type calls struct {
	isTraced  bool
	nsPerTick float64
	paths     []*path
	nowhere   path
	markers   map[int32][]int32 // the XF_WITHIN nodes that name each node
	// taken holds, for each node, the ticks that belong to something inside it. Each thread's own follow.
	taken    []float64
	costs    map[uint32]*xf.SlotsRecord // by module
	openHits map[xf.ID]uint64           // the trips of a hit that has not ended, by node
	timed    map[siteKey]tally
	untimed  map[untimedKey]bool
	entries  map[*function]*entries
	stops    map[xf.Code]xf.Stop

	parts    map[int32]parts // by the node of the wrapped call
	lastPeak int64           // the number of the heap's highest
}

// kind says how the nodes of one kind are converted, other than those that hold samples.
type kind struct {
	// step returns the node's context, for a kind that is a step below its parent's.
	step func(r *recording, parent experiment.ContextID, n *xf.Node) experiment.ContextID
	// add records the node's values, mostly at r.contextOf(node).
	add func(r *recording, node int32, n *xf.Node)
	// isTimed is set when the node has XF_TICKS. They become its Time, less those of the timed nodes
	// inside it, and are taken out of the timed node above or the call that was open.
	isTimed bool
}

var kinds map[xf.Kind]kind

func init() {
	kinds = map[xf.Kind]kind{
		xf.KindSite:         {add: (*recording).addSite, isTimed: true},
		xf.KindRegion:       {add: (*recording).addCalls, isTimed: true},
		xf.KindCall:         {step: (*recording).belowWrapped, add: (*recording).addWrapped, isTimed: true},
		xf.KindMessages:     {step: (*recording).belowMessages, add: (*recording).addMessages},
		xf.KindCommunicator: {step: (*recording).belowCommunicator, add: (*recording).addCalls, isTimed: true},
		xf.KindFile:         {step: (*recording).belowFile, add: (*recording).addFile, isTimed: true},
		xf.KindHeap:         {add: (*recording).addHeap},
	}
}

// addMeasurements converts all but the samples.
func (r *recording) addMeasurements() {
	raw := r.raw
	r.calls = calls{isTraced: raw.Flags&xf.Traced != 0, nowhere: path{stack: r.start, open: xf.None, wrapped: xf.None}}
	var measured []int32
	for i := range raw.Nodes {
		if k := raw.Nodes[i].Kind; !k.HoldsSamples() && kinds[k].add != nil {
			measured = append(measured, int32(i))
		}
	}
	if raw.LastTicks > raw.StartTicks {
		r.nsPerTick = float64(r.process.Elapsed) / float64(raw.LastTicks-raw.StartTicks)
	}
	r.paths, r.taken = make([]*path, len(raw.Nodes)), make([]float64, len(raw.Nodes)+len(raw.Threads)+1)
	r.readSlots()
	r.findMarkers()
	for _, node := range measured {
		n := &raw.Nodes[node]
		kinds[n.Kind].add(r, node, n)
		if kinds[n.Kind].isTimed {
			r.take(r.holderOf(n), n.Thread, r.ticksOf(n, xf.Ticks))
		}
	}
	r.addExchanges()
	r.addBurstCosts()
	r.addUntimed()
	r.addEstimates()
	if r.isTraced {
		r.addTime(0, r.threadContext(0), r.untracedTicks(), false)
	}
	for _, node := range measured {
		if n := &raw.Nodes[node]; kinds[n.Kind].isTimed {
			r.addTime(n.Thread, r.contextOf(node), r.ticksLeft(node), n.Kind == xf.KindCall && n.Value(xf.Untimed) > 0)
		}
	}
}

// holderOf returns the node whose ticks include a node's, or None for the thread itself.
func (r *recording) holderOf(n *xf.Node) int32 {
	if n.Parent != xf.None && kinds[r.raw.Nodes[n.Parent].Kind].isTimed {
		return n.Parent
	}
	return r.holderAt(r.pathOf(n.Parent))
}

func (r *recording) take(holder, thread int32, ticks float64) {
	if holder != xf.None {
		r.taken[holder] += ticks
	} else {
		r.taken[len(r.raw.Nodes)+int(thread)] += ticks
	}
}

// ticksOf reads a value that is kept as XF_TICKS is, and closes a call that is still open.
func (r *recording) ticksOf(n *xf.Node, value int) float64 {
	ticks := n.Value(value)
	if ticks < 0 {
		ticks += int64(r.raw.LastTicks)
	}
	return float64(max(ticks, 0))
}

// ticksLeft returns what nothing has been found to take of a node's ticks, or with None, of the first thread's.
func (r *recording) ticksLeft(node int32) float64 {
	if node == xf.None {
		return max(float64(r.raw.LastTicks-r.raw.StartTicks)-r.taken[len(r.raw.Nodes)], 0)
	}
	return max(r.ticksOf(&r.raw.Nodes[node], xf.Ticks)-r.taken[node], 0)
}

// untracedTicks is the time of main itself. A script that only waits for the program would count the whole run again.
func (r *recording) untracedTicks() float64 {
	ticks, cpu := r.ticksLeft(xf.None), r.process.User+r.process.System
	if !r.hasCompany || r.nsPerTick == 0 || len(r.process.Threads) == 0 {
		return ticks
	}
	if elapsed := r.process.Elapsed; cpu < elapsed/10 && cpu+r.process.Threads[0].Runnable < elapsed/2 {
		return min(ticks, float64(cpu)/r.nsPerTick)
	}
	return ticks
}

func (r *recording) duration(ticks float64) time.Duration {
	return time.Duration(math.Round(min(ticks*r.nsPerTick, largestAmount+1e6)))
}

func (r *recording) addTime(thread int32, context experiment.ContextID, ticks float64, isEstimate bool) {
	r.addValue(experiment.Value{
		Amount: int64(r.duration(ticks)), Context: context, Thread: thread, Metric: experiment.Time, Estimated: isEstimate,
	})
}

func (r *recording) addCalls(node int32, n *xf.Node) {
	r.add(n.Thread, r.contextOf(node), experiment.Calls, n.Value(xf.Calls))
}

func (r *recording) belowWrapped(parent experiment.ContextID, n *xf.Node) experiment.ContextID {
	if r.isMPICall(n) {
		parent = r.aboveBindings(parent)
	}
	return r.belowFunction(parent, r.binaries.wrapped.namedFunction(r.raw.Label(n.Key), r.raw.Label(n.Detail), 0))
}

// The calls that went to a file or a communicator of ranks are its, and the rest the wrapped function's own.
func (r *recording) addWrapped(node int32, n *xf.Node) {
	r.add(n.Thread, r.contextOf(node), experiment.Calls, max(n.Value(xf.Calls)-r.partsOfCalls()[node].calls, 0))
}

// parts sums up the files or communicators of a wrapped call.
type parts struct {
	calls   int64
	longest int32 // the node that gives up the time of the call's callbacks
}

func (r *recording) partsOfCalls() map[int32]parts {
	if r.parts != nil {
		return r.parts
	}
	r.parts = map[int32]parts{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindFile || n.Kind == xf.KindCommunicator {
			p, found := r.parts[n.Parent]
			if !found || n.Value(xf.Ticks) > r.raw.Nodes[p.longest].Value(xf.Ticks) {
				p.longest = int32(i)
			}
			p.calls += n.Value(xf.Calls)
			r.parts[n.Parent] = p
		}
	}
	return r.parts
}

func (r *recording) belowFile(parent experiment.ContextID, n *xf.Node) experiment.ContextID {
	return r.Context(parent, experiment.KindFile, r.Label(r.raw.Label(n.Key)))
}

func (r *recording) addFile(node int32, n *xf.Node) {
	r.addCalls(node, n)
	r.add(n.Thread, r.contextOf(node), experiment.BytesRead, n.Value(xf.FileBytesRead))
	r.add(n.Thread, r.contextOf(node), experiment.BytesWritten, n.Value(xf.FileBytesWritten))
}
