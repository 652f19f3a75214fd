package advice

// The rules for what a script computes. Samples do not count calls, so each goes by where a line's samples fell.

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/python"
	"pat/internal/text"
	"pat/reports/internal/document"
)

// pythonSite is what a context inherits from the Python frames above it.
type pythonSite struct {
	experiment.PythonLine
	importing   string // the package, as Imports gives it
	evaluates   bool   // the innermost frame runs bytecode, and no built-in function
	inNumpy     bool
	inPandas    bool // the innermost Python frame is of what pandas does around any operation
	isRepeated  bool // in or below a loop of native code
	onElements  bool // in a loop that computes, or calls nothing
	inMPI4py    bool
	namesPickle bool // a frame below mpi4py's says that it pickles
}

var (
	evaluator = regexp.MustCompile(`^(_PyEval_EvalFrameDefault|_TAIL_CALL_)`)
	pickling  = regexp.MustCompile(`(?i:pickle)|PyMPI_(i?[bs]?send|i?recv|sendrecv|bcast|(all)?(gather|reduce)|scatter|alltoall)`)
)

func (r *run) locatePython() {
	if !r.UsesPython() {
		return
	}
	lines, imports := r.PythonLines(), r.Imports()
	r.python = make([]pythonSite, len(r.Contexts))
	for id, c := range r.Contexts[1:] {
		s := r.python[c.Parent]
		switch {
		case c.Kind == experiment.KindLoop:
			loop := &r.Loops[c.Ref]
			s.isRepeated = s.isRepeated || r.groups[loop.Function] != experiment.GroupPython
			s.onElements = loop.Innermost && !loop.HasCalls || loop.HasFloatingPoint || loop.VectorBits > 0
		case !c.Kind.IsFunction():
		case r.IsPython(c.Ref):
			s.evaluates, s.inNumpy, s.isRepeated, s.onElements = true, r.packageOf(c.Ref) == "numpy", false, false
			s.inPandas = strings.HasPrefix(r.name(c.Ref), "pandas.core.") && !strings.HasPrefix(r.name(c.Ref), "pandas.core.strings.")
			s.inMPI4py = s.inMPI4py && r.isPackaged(c.Ref)
		default:
			s.evaluates, s.onElements = evaluator.MatchString(r.name(c.Ref)), false
			s.inNumpy, s.inMPI4py = s.inNumpy || r.packageOf(c.Ref) == "numpy", s.inMPI4py || r.packageOf(c.Ref) == "mpi4py"
			s.namesPickle = s.inMPI4py && (s.namesPickle || pickling.MatchString(r.name(c.Ref)))
		}
		s.PythonLine, s.importing = lines[id+1], imports[id+1]
		r.python[id+1] = s
	}
}

// scriptLine is the time of a line of Python and of all that it calls, on a quiet machine, outside imports.
type scriptLine struct {
	spot
	all         float64
	interpreter float64
	evaluating  float64
	numpy       float64 // with its functions in Python
	overhead    float64 // all but the work on an array's elements
	perCall     float64 // the part of that which no loop of native code repeats
	pandas      float64 // the part of the interpreter's time
	converting  float64 // in mpi4py, and not in MPI
	namesPickle bool
}

// scriptLines adds up the lines that a function picks for each context, and puts the hottest first.
func (r *run) scriptLines(spotOf func(id int) spot) []*scriptLine {
	type callee struct {
		line     *scriptLine
		function int32 // none for the interpreter
	}
	lines, callees := map[spot]*scriptLine{}, map[callee]struct{ all, once float64 }{}
	for id, p := range r.python {
		s, seconds := &r.sites[id], r.seconds[id]
		if seconds == 0 || p.importing != "" || p.Function == none || s.activity.IsMPI() {
			continue
		}
		at := spotOf(id)
		if at.function == none {
			continue
		}
		if lines[at] == nil {
			lines[at] = &scriptLine{spot: at}
		}
		l := lines[at]
		l.all += seconds
		add := func(sum *float64, when bool) {
			if when {
				*sum += seconds
			}
		}
		add(&l.interpreter, !p.IsNative && !p.inMPI4py)
		add(&l.evaluating, !p.IsNative && p.evaluates)
		add(&l.numpy, p.inNumpy)
		add(&l.pandas, !p.IsNative && p.inPandas)
		add(&l.converting, p.inMPI4py)
		l.namesPickle = l.namesPickle || p.namesPickle
		if !p.IsNative || !r.isArithmetic(id) {
			key := callee{l, none}
			if p.IsNative {
				key.function = s.leaf
			}
			times := callees[key]
			add(&times.all, true)
			add(&times.once, !p.isRepeated)
			callees[key] = times
		}
	}
	// Preparing a call takes dozens of short functions, so one that stands out does the work.
	for c, times := range callees {
		if c.function == none || times.all < mainCallee*c.line.all {
			c.line.overhead += times.all
			c.line.perCall += times.once
		}
	}
	return slices.SortedFunc(maps.Values(lines), func(a, b *scriptLine) int {
		return cmp.Or(cmp.Compare(b.all, a.all), cmp.Compare(a.line, b.line), cmp.Compare(a.function, b.function))
	})
}

// isArithmetic tells work on an array's elements from the preparing of a call, which loops only over axes and operands.
func (r *run) isArithmetic(id int) bool {
	s := &r.sites[id]
	return r.python[id].onElements || r.inKernel[id] > 0 || r.groups[s.leaf] == experiment.GroupString ||
		s.activity == experiment.InMath && !strings.HasSuffix(r.name(s.leaf), "except") // numpy tests the flags after each call
}

// ownLines are of the user's scripts, each with the packages that it calls.
func (r *run) ownLines() []*scriptLine {
	return r.scriptLines(func(id int) spot {
		if s := r.sites[id].spot; s.function != none && r.IsPython(s.function) {
			return s
		}
		return spot{none, none, none}
	})
}

func overheadOf(l *scriptLine) float64 { return l.overhead }

// hasTinyCalls holds where numpy does little but take calls. On a large array, what runs once a call is too brief to show.
func (l *scriptLine) hasTinyCalls() bool {
	return l.numpy >= someNumpy*l.all && l.overhead >= mostlyOverhead*l.all && l.perCall >= somePerCall*l.all && l.converting == 0
}

func (r *run) listLines(lines []*scriptLine, amount func(*scriptLine) float64) string {
	slices.SortStableFunc(lines, func(a, b *scriptLine) int { return cmp.Compare(amount(b), amount(a)) })
	return enumerate(filter(lines, func(l *scriptLine) bool { return amount(l) >= amount(lines[0])/10 }), func(l *scriptLine) string {
		where := r.name(l.function)
		if l.line != none {
			where = r.lineName(int(l.line))
		}
		return sprintf("%s (%s)", where, percent(r.ofQuiet(amount(l))))
	})
}

func tinyNumpyCalls(r *run) *lead {
	lines := filter(r.ownLines(), (*scriptLine).hasTinyCalls)
	overhead, all := sum(lines, overheadOf), sum(lines, func(l *scriptLine) float64 { return l.all })
	if !r.isSure(overhead) || r.ofQuiet(overhead) < hotPython {
		return nil
	}
	list := r.listLines(lines, overheadOf)
	return &lead{Finding: document.Finding{Title: "Many tiny numpy calls", Seconds: overhead, Place: r.place(lines[0].spot),
		Text: sprintf("These lines spend %s of their time on making calls, and only the rest in numpy's loops: %s. "+
			"The saving is that time.", percent(overhead/all), list),
		Advice: "Call numpy once on the whole array, with the loop's index as one more axis. Where each trip needs the last, " +
			"compile the function with numba.njit.",
		Command: r.report("-O python_own")}}
}

// pandasRows finds what the rule for loops cannot: the time is spread over hundreds of functions.
func pandasRows(r *run) *lead {
	lines := filter(r.ownLines(), func(l *scriptLine) bool { return l.pandas >= mostlyOverhead*l.all && !l.hasTinyCalls() })
	seconds := sum(lines, overheadOf)
	if !r.isSure(seconds) || r.ofQuiet(seconds) < hotPython {
		return nil
	}
	list := r.listLines(lines, overheadOf)
	return &lead{Finding: document.Finding{Title: "pandas works in small pieces", Seconds: seconds, Place: r.place(lines[0].spot),
		Text: sprintf("These lines spend most of their time in pandas' own Python, as when it is called for each row or group: %s. "+
			"The saving is their time outside native loops.", list),
		Advice: "Work on whole columns, as in df.a * df.b, and not with iterrows, apply or loc in a loop. For groups, use the " +
			"built-in sum, mean or transform. Where a loop must stay, run it over itertuples() or to_numpy().",
		Command: r.report("-O python_own")}}
}

// interpretedLines leaves out the lines whose time is in built-in functions, such as sorted, and those of the other rules.
func (r *run) interpretedLines() []*scriptLine {
	tiny := map[spot]bool{}
	if tinyNumpyCalls(r) != nil {
		for _, l := range r.ownLines() {
			tiny[l.spot] = l.hasTinyCalls()
		}
	}
	return filter(r.scriptLines(func(id int) spot {
		p := &r.python[id]
		if tiny[r.sites[id].spot] || p.inNumpy || p.inPandas || python.IsStandard(r.Modules[r.Functions[p.Function].Module].Path) {
			return spot{none, none, none}
		}
		return spot{p.Function, p.Function, p.Line}
	}), func(l *scriptLine) bool {
		return l.evaluating >= someBytecode*l.interpreter || !r.isSure(l.interpreter)
	})
}

func interpreted(l *scriptLine) float64 { return l.interpreter }

func interpreterLoop(r *run) *lead {
	lines, byFunction := r.interpretedLines(), map[int32]float64{}
	for _, l := range lines {
		byFunction[l.function] += l.interpreter
	}
	// The time of a large package is spread too thinly for any one change.
	lines = filter(lines, func(l *scriptLine) bool {
		return r.ofQuiet(byFunction[l.function]) >= pick(r.isPackaged(l.function), hotInPackage, leastGain)
	})
	seconds := sum(lines, interpreted)
	if !r.isSure(seconds) || r.ofQuiet(seconds) < hotPython || sum(lines, func(l *scriptLine) float64 { return l.evaluating }) < someBytecode*seconds {
		return nil
	}
	list := r.listLines(lines, interpreted)
	f := document.Finding{Title: "A hot loop in the interpreter", Seconds: seconds, Place: r.place(lines[0].spot),
		Text: sprintf("Python itself takes %s of the run on these lines: %s. The saving is that time, of which compiled code "+
			"would need a small part.", percent(r.ofQuiet(seconds)), list),
		Advice:  "Write the loop as operations on whole numpy arrays, or compile its function with numba.njit or Cython.",
		Command: r.report("-O python")}
	if r.isPackaged(lines[0].function) {
		f.Advice = sprintf("If the package %s is not yours, call it less often, or look for a form of it that takes arrays. Otherwise: %s",
			r.packageOf(lines[0].function), strings.ToLower(f.Advice[:1])+f.Advice[1:])
	}
	return &lead{Finding: f}
}

var picklingCall = regexp.MustCompile(`\.(i?[bs]?send|i?recv|sendrecv|bcast|(?:all)?(?:gather|reduce)|scatter|alltoall|(?:ex)?scan)\s*\(`)

func pickledMessages(r *run) *lead {
	lines := filter(r.ownLines(), func(l *scriptLine) bool {
		return l.converting > 0 && (l.namesPickle || picklingCall.MatchString(r.sourceOf(l.line)))
	})
	converting := func(l *scriptLine) float64 { return l.converting }
	if !r.isSure(sum(lines, converting)) {
		return nil
	}
	list := r.listLines(lines, converting)
	return &lead{inKernel: true, Finding: document.Finding{Title: "Messages are pickled", Seconds: sum(lines, converting), Place: r.place(lines[0].spot),
		Text: sprintf("mpi4py's lower-case calls turn objects into bytes and back, which takes %s of the run outside MPI: %s. "+
			"Ranks that wait for that gain too, which is not counted.", percent(r.ofQuiet(sum(lines, converting))), list),
		Advice: "Keep the data in numpy arrays, and use the calls with a capital, such as Send, Recv, Bcast and Allreduce, " +
			"receiving into an array that is made once.",
		Command: r.report("-O python_mpi")}}
}

// isGIL holds for the context of a wait for Python's global lock.
func (r *run) isGIL(context experiment.ContextID) bool {
	return r.Name(r.Contexts[r.Waiter(context)]) == experiment.WaitForGIL
}

// gilShare is the part of the waits for locks which were for that one.
func (r *run) gilShare() float64 {
	var gil, all float64
	for key, seconds := range r.waits {
		if key.metric == experiment.LockHeld {
			all, gil = all+seconds, gil+pick(r.isGIL(key.context), seconds, 0)
		}
	}
	return ratio(gil, all)
}

func gilQueue(r *run) *document.Finding {
	if r.python == nil || r.ofQuiet(r.mean.lockWait) < hotPython || r.gilShare() < 0.5 {
		return nil
	}
	places := r.waitingPlaces(func(k waitKey) bool { return k.metric == experiment.LockHeld && r.isGIL(k.context) })
	cores := r.allowedCores()
	if ranks := len(r.machine.PEs[0].Node.PEs); cores >= ranks*2 { // they roam
		cores /= ranks
	}
	// Without the lock, the threads' work would still take this long.
	spread := r.overPEs(allCPU) / float64(max(cores, 1))
	return &document.Finding{Title: "Threads queue for the GIL", Place: r.placeOfWait(places[0].waiter),
		Seconds: min(r.gilShare()*r.mean.lockWait, r.mean.elapsed-r.mean.queued-r.mean.importing-spread),
		Text: sprintf("Only one thread at a time runs Python. The others wait for %s in all%s, and %s of that here. The saving is "+
			"their mean wait, as far as %s can take their work.", duration(sum(places, waitingTime)), r.each(),
			percent(places[0].amount/sum(places, waitingTime)), text.Counted(cores, "core")),
		Advice: "Use processes instead, as with ProcessPoolExecutor or more ranks; or give the threads work that lets the lock go: " +
			"numpy on large arrays, or numba.njit(nogil=True).",
		Command: r.report("-O blocked")}
}
