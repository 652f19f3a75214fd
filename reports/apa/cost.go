package apa

// The runtime bounds what timing costs, but it never stops counting, so the plan must bound that. Samples do not
// count calls. They do say how much time goes to the code that runs once a call, outside any loop, and the
// instructions say roughly how long one pass through that code takes. The quotient is the number of calls.
// Likewise a loop is entered about once for each pass through the code around it.

import (
	"pat/internal/experiment"
	"pat/internal/probe"
)

// Times in nanoseconds, on a processor of about 3 GHz.
const (
	instructionTime = 0.15
	callTime        = 0.5 // the call and the return, beyond their instructions
	loopExitTime    = 3   // the branch that ends a loop is often mispredicted
	inlineCountCost = 1   // for code that pat-build can see to be short
	// For code that proves short only in the run. Among real code its jumps and branches cost far more than in a benchmark.
	throttledCost = 8
)

// passTime estimates one pass through a function, apart from its loops and callees. The shortest path is often an
// early return, and the whole of a large function is seldom run.
func passTime(shape experiment.Shape) float64 {
	instructions := shape.Instructions
	if shape.ShortestPath > 0 {
		instructions = min((shape.ShortestPath+shape.Instructions)/2, 4*shape.ShortestPath)
	}
	return callTime + instructionTime*float64(instructions)
}

// beside judges the samples of code that runs once a call, or once an entry. In a short run they are few, and one more or
// less decides the plan. Hot code, and loops of arithmetic, which are seldom short, get the benefit of that doubt.
func (t *tally) beside(samples int64, code heat) float64 {
	const hotPercent = 5
	if code.hasArithmetic || t.percent(code.charged) >= hotPercent {
		return t.percent(max(samples-1, 0))
	}
	return t.percent(samples + 1)
}

// functionCost estimates the percentage that counting a function's calls adds to the run.
func (t *tally) functionCost(e *experiment.Experiment, function int) float64 {
	shape, samples := e.Functions[function].Shape, t.functions[function]
	switch {
	case shape.Instructions == 0:
		return 0 // nothing is known
	case shape.Loops == 0 && shape.Calls == 0 && shape.Instructions <= probe.LongestCounted:
		return t.percent(samples.straight) * inlineCountCost / passTime(shape)
	case samples.inLoops:
		return t.beside(samples.straight, samples.heat) * throttledCost / (passTime(shape) + loopExitTime)
	case shape.Loops == 0 || len(e.Loops) > 0:
		return t.beside(samples.straight, samples.heat) * throttledCost / passTime(shape)
	}
	return 0 // the experiment does not tell time in loops from time outside them
}

// loopCost estimates the percentage that counting the entries to a loop adds to the run.
func (t *tally) loopCost(e *experiment.Experiment, index int) float64 {
	loop := e.Loops[index]
	around, pass := t.functions[loop.Function].straight, passTime(e.Functions[loop.Function].Shape)
	if loop.Parent != experiment.None {
		around, pass = t.loops[loop.Parent].own, instructionTime*float64(e.Loops[loop.Parent].Instructions)
	}
	entries := t.beside(around, t.loops[index].heat) / (pass + loopExitTime)
	trips := t.percent(t.loops[index].code) / (instructionTime * float64(max(loop.Instructions, 1)))
	return min(entries, trips) * throttledCost
}
