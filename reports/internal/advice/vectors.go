package advice

import (
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/limits"
)

// isHardToVectorise holds where no flag or directive is sure to bring vectors, so that their gain is not promised.
func (l *hotLoop) isHardToVectorise() bool {
	return slices.ContainsFunc(l.Obstacles, func(o limits.Obstacle) bool {
		return o == limits.Recurrence || o == limits.Call || o == limits.Gather
	})
}

// flagsForVectors gives those that would vectorise or widen a loop with no edit, or nil where none is sure to.
func (r *run) flagsForVectors(l *hotLoop) []string {
	if l.VectorBits > 0 {
		return r.forCPU(l.compiler)
	}
	if len(l.Obstacles) > 0 && !l.Work.Reduction || l.Work.Choices > 0 {
		return nil
	}
	flags := l.optimising()
	if l.Work.Reduction {
		flags = append(flags, l.relaxing()...)
	}
	if len(flags) == 0 { // then the compiler has tried
		return nil
	}
	return append(flags, r.forCPU(l.compiler)...)
}

const sideBySide = "Run several independent recurrences side by side, as by moving an outer loop inside."

// obstacle says what keeps a scalar loop scalar, and how to remove that.
func (r *run) obstacle(l *hotLoop) (what, step string) {
	w := l.Work
	if !r.Loops[l.Index].Innermost {
		return "it holds another loop", "Move its work into the inner loop, or into a loop of its own."
	}
	if len(l.Obstacles) == 0 {
		return "no trip needed another, sums of integers aside, so the compiler either did not try or could not tell that the arrays are distinct", ""
	}
	switch l.Obstacles[0] {
	case limits.Recurrence:
		return "a recurrence" + r.at(w.ChainLine) + " makes each trip wait for the last", sideBySide
	case limits.Call:
		return "it makes a call", "Have the callee inlined, or move the call to a loop of its own."
	case limits.Branch:
		return "it has a branch" + r.at(w.BranchLine), ""
	case limits.Gather:
		return "it gathers or scatters" + r.at(w.ScatterLine) + ", which vectors do one element at a time",
			"Copy blocks of the scattered values into small arrays first, and compute on those."
	case limits.LongStride:
		return sprintf("an access%s has a stride of %s", r.at(w.StrideLine), size(float64(max(w.Stride, -w.Stride)))), ""
	}
	return "it keeps the order of a reduction" + r.at(w.ChainLine), ""
}

func scalarLoops(r *run) *lead {
	loops := r.needing(vectorise)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Hot scalar loops", loops), loops[0]
	what, step := r.obstacle(&first)
	l.Text = sprintf("These compute one value at a time: %s. In the first, %s.", l.Text, what)
	if step == "" && first.gain == 0 {
		step = sprintf("The flag %s says what stops the compiler.", first.remarking())
	}
	if step != "" {
		l.Text += " No flag is sure to vectorise that, so no saving is promised."
		l.Advice = step
		return l
	}
	l.Text += sprintf(" In %d-bit vectors it would take %s of its time.", r.Run.CPU.VectorBits, percent(first.Wide/first.Seconds))
	arithmetic := first.unguarding()
	named := loops[:min(len(loops), mostNamed)]
	if slices.ContainsFunc(named, func(l hotLoop) bool { return l.Work.Reduction }) {
		arithmetic = first.relaxing()
	}
	l.Remedies = rebuild("Vectorise for this CPU", first.optimising(), r.forCPU(first.compiler), arithmetic)
	l.Advice = sentences(r.addFlags(l.Remedies), sprintf("Put %s before each loop that stays scalar, if it has no early "+
		"exit and its trips are always independent, with a reduction clause for each sum; %s says what else stops the compiler.", first.simd(""), first.remarking()))
	if slices.ContainsFunc(named, func(l hotLoop) bool { return l.Work.Choices > 0 }) {
		l.Advice += " Under a branch, use local copies of scalars, and choose between loaded values, not between indexes."
	}
	return l
}

func reductions(r *run) *lead {
	loops := r.needing(splitSum)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Reductions that wait for each step", loops), loops[0]
	l.Text = sprintf("A reduction holds back %s. The compiler keeps the order of the steps%s, and %s.", l.Text, r.at(first.Line), first.Why)
	l.Remedies = rebuild("Reorder sums", first.optimising(), r.forCPU(first.compiler), first.relaxing())
	l.Advice = sprintf("Put %s before the loop, with its own operator (+, *, min or max) and variable; that changes a sum's rounding.",
		first.simd("reduction(OPERATOR:VARIABLE)"))
	if first.relaxing() == nil {
		l.Advice = "Keep several partial results, and combine them after the loop."
	}
	if len(l.Remedies) > 0 {
		l.Advice += " Flags do the same with no edit. " + r.addFlags(l.Remedies)
	}
	return l
}

func narrowVectors(r *run) *lead {
	loops := filter(r.needing(widen), func(l hotLoop) bool { return r.forCPU(l.compiler) != nil })
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Narrow vectors", loops), loops[0]
	if first.isGeneric() {
		l.Title += ", from a build for a generic CPU"
	}
	l.Seconds = sum(loops, gainOf) // one flag serves them all
	l.Text = sprintf("The CPU has %d-bit vectors, and these use %d bits: %s. At full width they would take %s of their time.",
		r.Run.CPU.VectorBits, first.VectorBits, l.Text, percent(1-l.Seconds/l.about))
	l.Remedies = rebuild("Build for this CPU", r.forCPU(first.compiler))
	l.Advice = r.addFlags(l.Remedies)
	return l
}

// genericBuild is for the loops whose gain is not known. Where no flags are recorded, the module's widest vectors tell.
func genericBuild(r *run) *lead {
	widest := map[int]int{}
	for i := range r.Loops {
		module := r.Functions[r.Loops[i].Function].Module
		widest[module] = max(widest[module], r.Loops[i].VectorBits)
	}
	loops := r.unjudgedLoops(func(loop *experiment.Loop) bool {
		c := r.compilerOf(int32(loop.Function))
		return (loop.Work == nil || !r.Run.Ceilings.IsUsable()) && // or else its instructions do not explain its time
			(loop.HasFloatingPoint || loop.VectorBits > 0) && loop.LongStride == 0 && !loop.HasCalls &&
			(c.isGeneric() || len(c.flags) == 0 && widest[r.Functions[loop.Function].Module] == baseVector)
	})
	if len(loops) == 0 || r.Run.CPU.VectorBits <= baseVector {
		return nil
	}
	l, c := r.unjudgedLead("Built for a generic CPU", loops), r.compilerOf(int32(r.Loops[loops[0].index].Function))
	l.Text = sprintf("The CPU has %d-bit vectors, and the code uses at most %d bits: %s. What limits these loops is not known, "+
		"so no saving is promised: one that waits for memory gains nothing.", r.Run.CPU.VectorBits, baseVector, l.Text)
	l.Remedies = rebuild("Build for this CPU", c.optimising(), r.forCPU(c))
	l.Advice = r.addFlags(l.Remedies)
	return l
}
