package apa

import "pat/internal/experiment"

// tally holds the samples of all threads of all processes, by the function and loop that tracing would charge them to.
type tally struct {
	total     int64
	groups    []string
	functions []functionTally
	loops     []loopTally
	positions []position // by context
}

// heat is what functions and loops both have.
type heat struct {
	charged       int64 // with its loops and the system libraries that it called, without other user functions
	hasArithmetic bool  // some fell in a loop of floating-point or vector arithmetic
}

type functionTally struct {
	heat
	library  int64         // for a routine of a system library, those within it
	straight int64         // in its own code, outside its loops and parallel regions
	callers  map[int]int64 // the samples in its loops, for each function up to the nearest loop around its call
	inLoops  bool          // the samples say which of its loops they fell in
}

type loopTally struct {
	heat
	code int64 // in its own code and that of inner loops
	own  int64 // in its own code
}

// position is what a context lies within: the nearest user function, and that function's innermost loop.
type position struct {
	function, loop int32
	caller         experiment.ContextID // from which the function was called
	inLibrary      bool
	inParallel     bool
}

func count(e *experiment.Experiment) (*tally, error) {
	samples, err := experiment.SumByContext(experiment.Samples, e.Blocks, len(e.Contexts))
	if err != nil {
		return nil, err
	}
	attribution := e.Attribute(true)
	t := &tally{
		groups: attribution.Groups, functions: make([]functionTally, len(e.Functions)), loops: make([]loopTally, len(e.Loops)),
	}
	t.positions = make([]position, len(e.Contexts))
	imports := e.Imports()
	for id, context := range e.Contexts {
		at := position{function: experiment.None, loop: experiment.None}
		if context.Parent != experiment.None {
			at = t.step(e, t.positions[context.Parent], context)
		}
		t.positions[id] = at
		if samples[id] == 0 {
			continue
		}
		if imports[id] != "" { // it happens once
			t.total += samples[id]
			continue
		}
		t.add(e, at, samples[id])
		if owner := attribution.Owners[id]; owner != experiment.None {
			if row := e.Contexts[owner].Ref; t.groups[row] != experiment.GroupUser {
				t.functions[row].library += samples[id]
			}
		}
	}
	return t, nil
}

func (t *tally) step(e *experiment.Experiment, at position, context experiment.Context) position {
	switch {
	case context.Kind.IsFunction() && e.IsPython(context.Ref):
		return position{function: experiment.None, loop: experiment.None}
	case context.Kind == experiment.KindFunction && t.groups[context.Ref] == experiment.GroupUser:
		return position{function: context.Ref, loop: experiment.None, caller: context.Parent}
	case context.Kind == experiment.KindFunction:
		at.inLibrary = true
	case context.Kind == experiment.KindLoop && !at.inLibrary:
		at.loop = context.Ref
	case context.Kind == experiment.KindParallel && !at.inLibrary:
		at.inParallel = true
	}
	return at
}

func (t *tally) add(e *experiment.Experiment, at position, samples int64) {
	t.total += samples
	if at.function == experiment.None {
		return
	}
	function := &t.functions[at.function]
	function.charged += samples
	own := samples
	if at.inLibrary {
		own = 0
	}
	isArithmetic := false
	if at.loop != experiment.None {
		isArithmetic = e.Loops[at.loop].HasFloatingPoint || e.Loops[at.loop].VectorBits > 0
		function.inLoops, function.hasArithmetic = true, function.hasArithmetic || isArithmetic
		t.loops[at.loop].own += own
		t.addCallers(function, at.caller, samples)
	} else if !at.inParallel {
		function.straight += own
	}
	for loop := int(at.loop); loop != experiment.None; loop = e.Loops[loop].Parent {
		t.loops[loop].charged += samples
		t.loops[loop].code += own
		t.loops[loop].hasArithmetic = t.loops[loop].hasArithmetic || isArithmetic
	}
}

func (t *tally) addCallers(f *functionTally, from experiment.ContextID, samples int64) {
	const farthest = 3
	if f.callers == nil {
		f.callers = map[int]int64{}
	}
	for range farthest {
		caller := t.positions[from]
		if caller.function == experiment.None {
			return
		}
		if f.callers[int(caller.function)] += samples; caller.loop != experiment.None {
			return
		}
		from = caller.caller
	}
}

// percent returns samples as a share of all.
func (t *tally) percent(samples int64) float64 {
	return 100 * float64(samples) / float64(max(t.total, 1))
}
