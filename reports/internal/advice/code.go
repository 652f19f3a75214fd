package advice

import (
	"path"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
)

// isUnoptimised reads the flags that GCC records. Other compilers record none unless they are asked to.
func isUnoptimised(producer string) bool {
	level, flagged := "", false
	for word := range strings.FieldsSeq(producer) {
		if flagged = flagged || strings.HasPrefix(word, "-g"); strings.HasPrefix(word, "-O") {
			level = word
		}
	}
	return level == "-O0" || level == "" && flagged && strings.HasPrefix(producer, "GNU ")
}

// inUnoptimised returns a test for samples in unoptimised code.
func (r *run) inUnoptimised() func(*site) bool {
	known := map[int32]bool{}
	return func(s *site) bool {
		if s.activity != experiment.InUserCode {
			return false
		}
		if _, found := known[s.function]; !found {
			known[s.function] = isUnoptimised(r.Functions[s.function].Producer)
		}
		return known[s.function]
	}
}

// hasCostlyWrappers tells whether many samples of user code are really Pat's, for counting the library calls made there.
func (r *run) hasCostlyWrappers() bool {
	return slices.ContainsFunc(r.Notes, func(n experiment.Note) bool { return n.Kind == experiment.CostlyWrappers })
}

// ownCode ranks the optimised user code, by wall time.
func (r *run) ownCode(indexOf func(*site) int32) []ranked {
	if r.hasCostlyWrappers() {
		return nil
	}
	unoptimised := r.inUnoptimised()
	list := r.ranking(r.seconds, func(s *site) bool { return s.activity == experiment.InUserCode && !unoptimised(s) }, indexOf)
	for i := range list {
		list[i].seconds *= r.stretch
	}
	return list
}

func seconds(t ranked) float64 { return t.seconds }

func (r *run) hasSamples(list []ranked, indexOf func(*site) int32) bool {
	return len(list) > 0 && r.samplesIn(func(s *site) bool {
		return s.activity == experiment.InUserCode &&
			slices.ContainsFunc(list, func(t ranked) bool { return t.index == indexOf(s) })
	}) >= namedSamples
}

func unoptimised(r *run) *document.Finding {
	where := r.inUnoptimised()
	seconds := r.blame(where)
	if seconds == 0 {
		return nil
	}
	functions := r.ranking(r.seconds, where, byFunction)
	return &document.Finding{Title: "Built without optimisation", Seconds: optimisingGain * seconds, Estimated: true,
		Place: r.place(spot{functions[0].index, functions[0].index, none}),
		Text: sprintf("%s of the run is in code that was compiled with no -O, or with -O0: %s.", r.ofRun(seconds),
			enumerate(functions, func(t ranked) string { return r.name(t.index) })),
		Advice: "Compile with -O2 or -O3, and keep -g. With CMake, give -DCMAKE_BUILD_TYPE=RelWithDebInfo."}
}

func (r *run) loopsFinding(title string, loops []ranked, gain float64) *document.Finding {
	hottest := r.Loops[loops[0].index]
	return &document.Finding{Title: title, Seconds: gain * (sum(loops, seconds) - r.stretch*r.mean.kernel), Estimated: true,
		Place: r.placeOf(hottest.Function, hottest.Line),
		Text:  enumerate(loops, func(t ranked) string { return sprintf("%s (%s)", r.loopName(t.index), r.ofRun(t.seconds)) })}
}

// loopName is short, since a finding lists several.
func (r *run) loopName(index int32) string {
	if line := r.Loops[index].Line; line != none {
		return sprintf("%s:%d", path.Base(r.Lines[line].File), r.Lines[line].Number)
	}
	return r.Loops[index].Name
}

// wastesWidth tells whether the CPU has wider vectors than a function's flags let it use.
func (r *run) wastesWidth(function experiment.Function) bool {
	return r.Run.CPU.VectorBits >= wideVector && !strings.Contains(function.Producer, " -mavx")
}

// hotLoops passes over a loop that may be hot only because the kernel's time is charged to it.
func (r *run) hotLoops(keep func(experiment.Loop) bool) []ranked {
	return filter(r.ownCode(byLoop), func(t ranked) bool {
		return r.Loops[t.index].Innermost && keep(r.Loops[t.index]) && r.share(t.seconds-r.stretch*r.mean.kernel) >= hotLoop
	})
}

func stridedLoops(r *run) *document.Finding {
	loops := r.hotLoops(func(loop experiment.Loop) bool { return loop.LongStride > 0 })
	if !r.hasSamples(loops, byLoop) {
		return nil
	}
	f := r.loopsFinding("Loops that jump through memory", loops, strideGain)
	f.Text = sprintf("A trip moves on by %s, which wastes most of each cache line: %s.",
		size(float64(r.Loops[loops[0].index].LongStride)), f.Text)
	f.Advice = "Swap the loops, so that the inner one runs over the last index in C and C++, and over the first in Fortran."
	return f
}

func scalarLoops(r *run) *document.Finding {
	loops := r.hotLoops(func(loop experiment.Loop) bool { return loop.HasFloatingPoint && loop.LongStride == 0 })
	if !r.hasSamples(loops, byLoop) {
		return nil
	}
	f, hottest := r.loopsFinding("Hot scalar loops", loops, vectorGain), r.Loops[loops[0].index]
	f.Text = sprintf("%s of the run is in loops that compute one value at a time: %s. "+
		"The saving is a rule of thumb, %s of that. A loop that waits for memory, as over large arrays or through an index "+
		"array, gains nothing from vectors, and Pat cannot tell whether these do.",
		r.ofRun(sum(loops, seconds)), f.Text, percent(vectorGain))
	function := r.Functions[hottest.Function]
	if r.wastesWidth(function) ||
		!strings.Contains(function.Producer, " -O3") && !strings.Contains(function.Producer, " -Ofast") {
		f.Advice = "Try -O3 -march=native. "
	}
	f.Advice += "To learn what stops the vectoriser, add -fopt-info-vec-missed (GCC) or -Rpass-analysis=loop-vectorize."
	if hottest.HasCalls {
		f.Advice += " A call in the loop may be the cause; for sqrt, add -fno-math-errno."
	}
	return f
}

func narrowVectors(r *run) *document.Finding {
	loops := filter(r.ownCode(byLoop), func(t ranked) bool {
		loop := r.Loops[t.index]
		return loop.Innermost && loop.LongStride == 0 && loop.VectorBits > 0 && loop.VectorBits < wideVector &&
			r.wastesWidth(r.Functions[loop.Function])
	})
	if !r.hasSamples(loops, byLoop) {
		return nil
	}
	f := r.loopsFinding("Narrow vectors", loops, widerGain)
	f.Text = sprintf("The CPU has %d-bit vectors, and %s of the run is in loops that use %d bits: %s.", r.Run.CPU.VectorBits,
		r.ofRun(sum(loops, seconds)), r.Loops[loops[0].index].VectorBits, f.Text)
	f.Advice = "Compile for the CPU of the compute nodes, with -march=native there. Loops that wait for memory will gain little."
	return f
}

func tinyCalls(r *run) *document.Finding {
	functions := filter(r.ownCode(byFunction), func(t ranked) bool {
		shape := r.Functions[t.index].Shape
		return shape.Instructions > 0 && shape.Instructions <= tinyFunction && shape.Loops == 0 && shape.Calls == 0 &&
			r.share(t.seconds) >= hotCall
	})
	if !r.hasSamples(functions, byFunction) {
		return nil
	}
	hottest := functions[0].index
	callers := make([]float64, len(r.seconds))
	for id, s := range r.sites {
		if s.function == hottest && s.activity == experiment.InUserCode {
			callers[s.caller] += r.seconds[id]
		}
	}
	return &document.Finding{Title: "Tiny hot calls to " + r.name(hottest), Seconds: inliningGain * sum(functions, seconds),
		Estimated: true, Place: r.place(r.hottestSpot(callers, anywhere)),
		Text: sprintf("A call can cost as much as the work in %s. Inlining gains little if that is a cache miss or a division.",
			enumerate(functions, func(t ranked) string {
				return sprintf("%s (%s, %s of the run)", r.name(t.index),
					text.Counted(r.Functions[t.index].Shape.Instructions, "instruction"), r.ofRun(t.seconds))
			})),
		Advice: "Let the compiler inline it: move it to a header or to its caller's file, or compile and link with -flto."}
}
