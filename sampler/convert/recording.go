package convert

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// recording is the raw file of one process, while it is converted. Its slices run parallel to the file's nodes.
type recording struct {
	*batch
	raw     *xf.File
	pe      int
	process experiment.Process
	values  []experiment.Value

	hasCompany bool // its PE has other processes

	modules   []*binary // by number; nil where there is none
	isUsed    []bool
	stacks    []*stack
	recursion int // how many nodes wait for the one being worked out

	regionCalls map[regionCall]experiment.ContextID

	calls
	waits [][]wait // by thread
}

func (b *batch) newRecording(raw *xf.File, pe int) *recording {
	raw.FollowOpenWaits()
	r := &recording{batch: b, raw: raw, pe: pe, process: describeProcess(raw), stacks: make([]*stack, len(raw.Nodes))}
	r.values, b.spare.Values = slices.Grow(b.spare.Values[:0], len(raw.Nodes)), nil
	r.modules = make([]*binary, len(raw.Modules)+2)
	for i := range raw.Modules {
		// After damage some numbers are lost, and those that remain are higher than their count.
		if m := &raw.Modules[i]; m.Number > 0 && m.Number <= xf.Code(1<<64-1).Module() {
			r.modules = append(r.modules, make([]*binary, max(int(m.Number)+1-len(r.modules), 0))...)
			r.modules[m.Number] = b.binaries.of(m, pythonRoleOf(m, raw.Interpreter), driverServedBy(m, raw.Modules[:i]))
		}
	}
	r.adoptPython()
	r.isUsed = make([]bool, len(r.modules))
	return r
}

// binaryOf returns a module whose code is about to be named.
func (r *recording) binaryOf(number uint32) *binary {
	if int(number) >= len(r.modules) || r.modules[number] == nil {
		return r.binaries.unknown
	}
	b := r.modules[number]
	if !r.isUsed[number] {
		r.isUsed[number] = true
		if b.open(); b.problem != "" {
			r.Note(experiment.ChangedBinary, b.problem, r.pe)
		}
	}
	return b
}

func (r *recording) executable() *binary { return r.binaryOf(1) }

// resolve finds the module of a code that has none. The newest may lie where an older one was unloaded.
func (r *recording) resolve(code xf.Code) xf.Code {
	if code.Module() == 0 {
		for i := range slices.Backward(r.raw.Modules) {
			if m := &r.raw.Modules[i]; code.Offset() >= m.Start && code.Offset() < m.End {
				return xf.NewCode(m.Number, code.Offset()-m.Bias)
			}
		}
	}
	return code
}

func (r *recording) keyOf(code xf.Code) codeKey {
	if code.Module() == xf.GeneratedModule {
		return r.binaries.generated.keyOf(r.raw.GeneratedName(code))
	}
	code = r.resolve(code)
	return codeKey{r.binaryOf(code.Module()), code.Offset()}
}

// recentInstruction is in a cache before the batch's map, which is asked several times for each node.
type recentInstruction struct {
	codeKey
	*instruction
}

const recentBits = 12

func (r *recording) instructionOf(code xf.Code) *instruction {
	key := r.keyOf(code)
	recent := &r.recent[key.address*0x9e3779b97f4a7c15>>(64-recentBits)]
	if recent.codeKey == key {
		return recent.instruction
	}
	p := r.instructions[key]
	if p == nil {
		p = key.binary.instructionAt(key.address)
		r.instructions[key] = p
	}
	*recent = recentInstruction{key, p}
	return p
}

// symbolizeInParallel does ahead, on all cores, what instructionOf would do on one.
func (r *recording) symbolizeInParallel(ctx context.Context) {
	codes := map[uint32][]uint64{}
	for i := range r.raw.Nodes {
		if n := &r.raw.Nodes[i]; n.Kind == xf.KindFrame {
			code := r.resolve(xf.Code(n.Key))
			codes[code.Module()] = append(codes[code.Module()], code.Offset())
		}
	}
	var group errgroup.Group
	for number, addresses := range codes {
		if int(number) >= len(r.modules) || r.modules[number] == nil {
			continue
		}
		slices.Sort(addresses)
		addresses = slices.Compact(addresses)
		const fewest = 16
		for some := range slices.Chunk(addresses, max(len(addresses)/runtime.GOMAXPROCS(0)+1, fewest)) {
			group.Go(func() error {
				for i := 0; i < len(some) && ctx.Err() == nil; i++ {
					r.modules[number].instructionAt(some[i])
				}
				return nil
			})
		}
	}
	_ = group.Wait() // the caller looks at the context
}

// largestAmount is above any true value, and keeps sums of false ones from overflowing.
const largestAmount = 1 << 56

// add records an exact value.
func (r *recording) add(thread int32, context experiment.ContextID, metric experiment.Metric, amount int64) {
	r.addValue(experiment.Value{Amount: amount, Context: context, Thread: thread, Metric: metric})
}

func (r *recording) addValue(v experiment.Value) {
	if v.Amount == 0 && v.Metric.Info().Rule == experiment.Sum {
		return
	}
	if v.Amount < 0 || v.Amount > largestAmount {
		r.raw.Damaged("it holds the impossible value %d", v.Amount)
		return
	}
	last := slotOf(&r.lastValue, v.Context)
	if int(*last) < len(r.values) {
		earlier := &r.values[*last]
		if earlier.Context == v.Context && earlier.Thread == v.Thread && earlier.Metric == v.Metric &&
			earlier.Estimated == v.Estimated {
			earlier.Amount = min(v.Metric.Combine(earlier.Amount, v.Amount), largestAmount)
			return
		}
	}
	*last = int32(len(r.values))
	r.values = append(r.values, v)
}

func slotOf(slots *[]int32, context experiment.ContextID) *int32 {
	if int(context) >= len(*slots) {
		*slots = append(*slots, make([]int32, int(context)+1)...)
	}
	return &(*slots)[context]
}

// worked returns what is kept for a node, working it out if need be. Nodes refer to nodes of other trees, so
// in a damaged file they may form a circle; that gives the fallback.
func worked[T any](r *recording, kept []*T, node int32, fallback *T, work func(*xf.Node) *T) *T {
	const deepest = 1 << 16
	if node == xf.None || kept[node] == nil && r.recursion > deepest {
		return fallback
	}
	if kept[node] == nil {
		kept[node] = fallback
		r.recursion++
		kept[node] = work(&r.raw.Nodes[node])
		r.recursion--
	}
	return kept[node]
}
