package experiment

// ContextID is an index into Experiment.Contexts.
type ContextID = int32

// Root is the context above all others.
const Root ContextID = 0

// Context is one step of a path from the root, outermost first. A sample in bar, inlined into a
// loop of foo, which main called, lies at the end of this path:
//
//	Function main > Line main.c:9 > Function foo > Loop > Line foo.c:5 > Inline bar > Line bar.h:3
//
// A Line is thus both a call site and a leaf, and is left out where the code has none. Loops
// directly follow the Function or Parallel whose machine code holds them.
//
// Samples lie on whole stacks, system libraries included. Traced values lie on paths of the
// traced functions and loops alone, in the same tree.
type Context struct {
	Parent ContextID // None for the root
	Kind   Kind
	Ref    int32 // its meaning follows from Kind
}

// Kind is the type of a step. The numbers are stored, so new kinds go last; and each needs a new ap2.Version.
type Kind uint8

// The kinds of step, each with what its Ref is.
const (
	KindRoot         Kind = iota
	KindFunction          // Functions: a frame that the machine ran, or a call that the runtime wrapped
	KindInline            // Functions: inlined at the Line above
	KindLine              // Lines
	KindLoop              // Loops
	KindParallel          // Parallels: always directly below its Function, or below a Line or Loop of it
	KindRegion            // Labels: a region marked through the API, such as "#1.solve"
	KindCut               // Labels: why the callers of what follows are unknown; only below the root
	KindDetached          // unused: what follows was counted with no calling context; only below the root
	KindFile              // Labels: the file that the call above read or wrote
	KindPeer              // the world rank that the call above sent to
	KindSize              // the size bin of the call above: an index into SizeBins, or len(SizeBins)
	KindCommunicator      // a digest of the ranks that the collective above ran among: see Rate
	kindCount
)

// SizeBins holds the first message size, in bytes, that is too large for each bin.
var SizeBins = [...]int64{16, 256, 4 << 10, 64 << 10, 1 << 20, 16 << 20}

// Labels of a KindCut. They are stored, and readers compare them.
const (
	CutAtThreadEnd = "time after a thread's last sample" // no failure to unwind caused it
	CutTooDeep     = "a stack too deep to keep whole"
)
