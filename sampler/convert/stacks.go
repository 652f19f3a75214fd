// A stack as the machine had it holds frames that nobody wrote: start-up code above main and above a
// thread's routine, Pat's own wrappers, and the OpenMP runtime between a function and its body. Paths
// are followed from the root, and whether a frame belongs is often known only at a later one. So each
// step keeps, beside its own context, the earlier ones that a later frame may go back to.

package convert

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/object/names"
	"pat/sampler/xf"
)

// stack is where a path of frames has come to.
type stack struct {
	context experiment.ContextID // of samples that end here
	callee  experiment.ContextID // below which the next frame goes
	caller  *frame               // the last frame that is not of the OpenMP runtime; nil when there is none
	sites   map[*site]*stack     // the traced sites that have been entered from here
	next    []nextFrame          // the first few frames that have followed it

	inRegion *stack // where the runtime's frames go, if the caller starts an OpenMP region

	isOutermost bool // no frame has been seen
	isStarting  bool // none but start-up frames
	isInCUDA    bool // its runtime is mostly linked statically, so the frames that follow would pass for the program's
}

type frame struct {
	*instruction
	own     experiment.ContextID // its Function, or the Parallel below that
	inlined experiment.ContextID // what its innermost inlined function lies below
	end     experiment.ContextID
}

type nextFrame struct {
	codeKey
	*stack
}

const mostNext = 8

type frameKey struct {
	above *stack
	codeKey
}

var cutReasons = map[uint64]string{
	xf.CutNoTable:     "code with no unwind table",
	xf.CutBadTable:    "a wrong unwind table or a foreign stack",
	xf.CutTooDeep:     experiment.CutTooDeep,
	xf.CutUnloading:   "a library that was being closed",
	xf.CutByRequest:   "the limit set by PAT_RT_CALLSTACK or PAT_RT_EXPERIMENT",
	xf.CutDataLimit:   "the limit set by PAT_RT_DATA_LIMIT",
	xf.CutGenerated:   experiment.CutGenerated,
	xf.CutThreadEnded: experiment.CutAtThreadEnd,
}

const cutByDamage = "damage to the raw file"

func (r *recording) addSamples() {
	r.noteStaticOpenMP()
	r.findRegionCalls()
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind.HoldsSamples() {
			r.add(n.Thread, r.stackOf(int32(i)).context, experiment.Samples, n.Value(0))
		}
	}
}

// stackOf returns where a node stands among the whole stacks.
func (r *recording) stackOf(node int32) *stack {
	if node != xf.None && r.stacks[node] != nil {
		return r.stacks[node]
	}
	return worked(r, r.stacks, node, r.start, func(n *xf.Node) *stack {
		above := r.stackOf(n.Parent)
		if n.Parent == xf.None && n.Kind != xf.KindRoot {
			above = r.cutStack(cutByDamage)
		}
		if n.Kind == xf.KindTeam {
			return teamStack(r.stackOf(r.raw.NodeAt(n.Key)))
		}
		return r.step(above, n)
	})
}

// step takes one node of a stack.
func (r *recording) step(above *stack, n *xf.Node) *stack {
	switch n.Kind {
	case xf.KindFrame:
		return r.belowFrame(r.insideRegion(above, xf.Code(n.Key)), xf.Code(n.Key))
	case xf.KindCut:
		return r.cutStack(cmp.Or(cutReasons[n.Key], "a reason that a newer Pat could name"))
	case xf.KindWithin:
		if open := r.raw.NodeAt(n.Key); r.isKind(open, xf.KindRegion) {
			return stackAt(r.belowRegion(above.callee, &r.raw.Nodes[open]), nil)
		} else if r.isCUDACall(open) {
			context := r.belowWrapped(above.callee, &r.raw.Nodes[open])
			return &stack{context: context, callee: context, caller: above.caller, isInCUDA: true}
		} else if r.isKind(open, xf.KindCall) {
			return r.withinMPI(above, &r.raw.Nodes[open])
		}
	}
	return above
}

func (r *recording) belowFrame(above *stack, code xf.Code) *stack {
	if above.isInCUDA {
		return above
	}
	key := frameKey{above, r.keyOf(code)}
	for i := range above.next {
		if above.next[i].codeKey == key.codeKey {
			return above.next[i].stack
		}
	}
	if len(above.next) == mostNext {
		if below := r.frames[key]; below != nil {
			return below
		}
	}
	below := r.enter(above, r.asCalled(r.instructionOf(code), above.caller), key.binary)
	if len(above.next) < mostNext {
		above.next = append(above.next, nextFrame{key.codeKey, below})
	} else {
		r.frames[key] = below
	}
	return below
}

// teamStack is where a worker's stack begins.
func teamStack(starter *stack) *stack {
	return &stack{context: starter.context, callee: starter.callee, caller: starter.caller, isOutermost: true, isStarting: true}
}

func stackAt(context experiment.ContextID, caller *frame) *stack {
	return &stack{context: context, callee: context, caller: caller}
}

// Ranks share the stack of a cut, and so the frames below it.
func (b *batch) cutStack(reason string) *stack {
	if b.cuts[reason] == nil {
		b.cuts[reason] = stackAt(b.Context(experiment.Root, experiment.KindCut, b.Label(reason)), nil)
	}
	return b.cuts[reason]
}

func (r *recording) belowRegion(parent experiment.ContextID, region *xf.Node) experiment.ContextID {
	return r.Context(parent, experiment.KindRegion, r.Label(r.raw.Label(region.Key)))
}

// enter takes one frame.
func (b *batch) enter(above *stack, p *instruction, in *binary) *stack {
	switch {
	case p.function == nil && in.isOwn && above.isStarting && above.callee == experiment.Root:
		// With no caller to take its samples, Pat's own work gets a row.
		return &stack{context: b.belowFunction(experiment.Root, in.namedFunction("(Pat's runtime)", "", 0))}
	case in.tracksHeap:
		// With millions of blocks it takes longer than the allocator, and must not pass for the caller's work.
		below := stackAt(above.callee, above.caller)
		below.context = b.belowFunction(above.callee, in.namedFunction("(Pat's tracking of the heap)", "", 0))
		return below
	case p.function == nil:
		return stackAt(above.callee, above.caller)
	case above == b.cuts[experiment.CutAtThreadEnd] && (in.group == experiment.GroupOther || in.group == experiment.GroupPython):
		// Every std::thread starts in one nameless routine of the library, which did none of the work. So does each of Python's.
		return stackAt(b.belowFunction(above.callee, in.namedFunction("(threads that ended between samples)", "", 0)), nil)
	case above == b.cuts[cutReasons[xf.CutNoTable]] && names.IsPoCLKernel(p.function.Symbol):
		above = stackAt(experiment.Root, nil) // only the driver's thread lies above it
	case above.isStarting && isStartUp(p.function, above.isOutermost):
		context := b.belowFunction(above.callee, p.function)
		return &stack{context: context, callee: above.callee, caller: above.caller, isStarting: true}
	}
	if caller := above.caller; caller != nil && above.callee == caller.end {
		if routine := in.routineBefore(p.function, caller.instruction); routine != nil {
			above = stackAt(b.belowFunction(above.callee, routine), caller)
		}
	}
	f := &frame{instruction: p, own: b.belowBody(b.ownerOf(above, p), p)}
	f.end = f.own
	for _, loop := range p.loops {
		f.end = b.belowLoop(f.end, p.function, loop)
	}
	f.end = b.belowLine(f.end, p.line)
	for _, inline := range p.inlines {
		f.inlined = f.end
		f.end = b.belowLine(b.belowInline(f.end, p.function, inline), inline.At)
	}
	if p.function.isOpenMP {
		return stackAt(f.end, above.caller)
	}
	return stackAt(f.end, f)
}

// ownerOf returns the context of a frame's function, which for a body or a split part may be on the path already.
func (b *batch) ownerOf(above *stack, p *instruction) experiment.ContextID {
	caller := above.caller
	switch {
	case p.body == nil && p.part == object.Split && caller != nil && caller.function == p.function:
		return caller.own
	case p.body == nil:
		return b.belowFunction(above.callee, p.function)
	case caller == nil:
		return b.belowFunction(b.outsideOpenMP(above.callee), p.function)
	case len(caller.inlines) > 0 && caller.inlines[len(caller.inlines)-1].Name == p.function.Name:
		return b.belowFunction(caller.inlined, p.function)
	case caller.function == p.function && len(caller.inlines) == 0:
		return caller.end
	}
	return b.belowFunction(caller.end, p.function)
}

// outsideOpenMP goes up a path that has no frames but those of the OpenMP runtime.
func (b *batch) outsideOpenMP(context experiment.ContextID) experiment.ContextID {
	for ; context != experiment.Root; context = b.Contexts[context].Parent {
		if kind := b.Contexts[context].Kind; kind.Info().Frame && !kind.IsFunction() {
			break
		}
	}
	return context
}

// A stripped C library has no names for the frames in question, but has one for exit, which stays.
func isStartUp(f *function, isOutermost bool) bool {
	if f.binary.group != experiment.GroupOther {
		return isOutermost && (f.Symbol == "_start" || f.binary.isExecutable && strings.Contains(f.Symbol, "+0x"))
	}
	return isOutermost || f.Symbol == "start_thread" || strings.HasPrefix(f.Symbol, "__libc_start_") ||
		strings.Contains(f.Symbol, "+0x")
}

func (r *recording) timeline() experiment.Timeline {
	var latest int64
	count := 0
	for _, thread := range r.raw.Threads {
		count += len(thread.Timeline)
		for _, m := range thread.Timeline {
			latest = max(latest, m.Centisecond())
		}
	}
	const centisecond = 10 * time.Millisecond
	width := experiment.BinWidth(max(time.Duration(latest)*centisecond, r.process.Elapsed))
	perBin := int64(width / centisecond)
	timed := slices.Grow(r.spare.Timeline.Samples[:0], count)
	r.spare.Timeline.Samples = nil
	for i, thread := range r.raw.Threads {
		for _, raw := range thread.Timeline {
			node := r.raw.NodeAt(uint64(raw.Node()))
			if node == xf.None {
				continue
			}
			m := experiment.TimedSample{Context: r.stackOf(node).context, Thread: int32(i), Bin: int32(raw.Centisecond() / perBin)}
			last := slotOf(&r.lastTimed, m.Context)
			if int(*last) >= len(timed) || timed[*last].Context != m.Context || timed[*last].Bin != m.Bin ||
				timed[*last].Thread != m.Thread {
				*last, timed = int32(len(timed)), append(timed, m)
			}
			timed[*last].Count += raw.Samples()
		}
	}
	return experiment.Timeline{BinWidth: width, Samples: timed}
}
