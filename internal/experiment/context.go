package experiment

import (
	"fmt"
	"math"
)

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
// Samples and traced values lie on whole stacks, system libraries included. In an index of
// release 0.1.0, traced values lie on paths of the traced functions and loops alone.
type Context struct {
	Parent ContextID // None for the root
	Kind   Kind
	Ref    int32 // its meaning follows from Kind
}

// Kind is the type of a step.
type Kind uint8

// KindInfo describes a kind. Checks, merging, tables and exports need no more than this for a kind of frame.
type KindInfo struct {
	Table Table // that Ref is an index into
	Limit int   // of a Ref that is a plain number; with neither, Ref is unused
	// Frame is set for a step of a call stack, which has a row in a profile. The other kinds tell where in a frame.
	Frame bool
	Group string // unless it is a function, which has its own
	// Unknown is set for a frame that stands for unknown callers, and is the name of its row. It lies below the root.
	Unknown string
}

// Table is one of the lists of an experiment.
type Table uint8

// The tables that a context can refer to.
const (
	NoTable Table = iota
	FunctionTable
	LineTable
	LoopTable
	ParallelTable
	LabelTable
)

// The kinds, under the numbers that are stored. A release that writes a new one needs a new ap2.Version.
var (
	KindRoot = NewKind(0, KindInfo{})
	// A frame that the machine ran, or a call that the runtime wrapped; and one inlined at the Line above.
	KindFunction = NewKind(1, KindInfo{Table: FunctionTable, Frame: true})
	KindInline   = NewKind(2, KindInfo{Table: FunctionTable})
	KindLine     = NewKind(3, KindInfo{Table: LineTable})
	KindLoop     = NewKind(4, KindInfo{Table: LoopTable})
	// Always directly below its Function, or below a Line or Loop of it.
	KindParallel = NewKind(5, KindInfo{Table: ParallelTable, Group: GroupOpenMP})
	// A region of the API, such as "#1.solve".
	KindRegion = NewKind(6, KindInfo{Table: LabelTable, Frame: true, Group: GroupUser})
	// Why a stack was cut; and the head of what was counted but not timed.
	KindCut      = NewKind(7, KindInfo{Table: LabelTable, Frame: true, Unknown: "(callers unknown)"})
	KindDetached = NewKind(8, KindInfo{Frame: true, Unknown: "(no calling context)"})
	// Of the call above: its file, the world rank that it sent to, its size bin, and a digest of its ranks (see Rate).
	KindFile         = NewKind(9, KindInfo{Table: LabelTable})
	KindPeer         = NewKind(10, KindInfo{Limit: MaxPEs})
	KindSize         = NewKind(11, KindInfo{Limit: len(SizeBins) + 1})
	KindCommunicator = NewKind(12, KindInfo{Limit: math.MaxInt32})
)

var kinds [math.MaxUint8 + 1]KindInfo

// NewKind enters a row in the table, while packages are initialised.
func NewKind(k Kind, info KindInfo) Kind {
	if kinds[k] != (KindInfo{}) {
		panic(fmt.Sprint("there are two kinds of context with the number ", k))
	}
	kinds[k] = info
	return k
}

// Info returns the kind's row. It is empty for the root, and for a number that has none.
func (k Kind) Info() *KindInfo { return &kinds[k] }

func (k *KindInfo) hasRef() bool { return k.Table != NoTable || k.Limit > 0 }

// IsFunction says whether the kind is a frame whose Ref is one of the Functions.
func (k Kind) IsFunction() bool { return kinds[k].Frame && kinds[k].Table == FunctionTable }

// IsCalled says whether the Calls at a step count as calls of its frame. Entries to loops and parallel regions do not.
// Where only a function's regions are left of it, conversion has given it calls of its own.
func (k Kind) IsCalled() bool { return k != KindLoop && k != KindParallel }

// Innermost returns, for each context, the Ref of the nearest step of a kind at or above it, or None.
func (e *Experiment) Innermost(kind Kind) []int32 {
	refs := make([]int32, len(e.Contexts))
	for id, c := range e.Contexts {
		if refs[id] = None; c.Kind == kind {
			refs[id] = c.Ref
		} else if c.Parent != None {
			refs[id] = refs[c.Parent]
		}
	}
	return refs
}

// Name returns the name of what a context refers to, if that has one.
func (e *Experiment) Name(c Context) string {
	switch c.Kind.Info().Table {
	case FunctionTable:
		return e.Functions[c.Ref].Name
	case LoopTable:
		return e.Loops[c.Ref].Name
	case LabelTable:
		return e.Labels[c.Ref]
	case ParallelTable:
		region := e.Parallels[c.Ref]
		if region.Line == None {
			return fmt.Sprintf("%s.REGION@%#x", e.Functions[region.Function].Name, region.Address)
		}
		return fmt.Sprintf("%s.REGION@li.%d", e.Functions[region.Function].Name, e.Lines[region.Line].Number)
	}
	return ""
}

// SizeBins holds the first message size, in bytes, that is too large for each bin.
var SizeBins = [...]int64{16, 256, 4 << 10, 64 << 10, 1 << 20, 16 << 20}

// Labels of a KindCut. They are stored, and readers compare them.
const (
	CutAtThreadEnd = "time after a thread's last sample" // no failure to unwind caused it
	CutTooDeep     = "a stack too deep to keep whole"
)
