package convert

import (
	"pat/internal/experiment"
	"pat/internal/object"
)

// Each of these returns the context one step below its parent, and enters what that needs in the batch's tables.

func (b *batch) belowFunction(parent experiment.ContextID, f *function) experiment.ContextID {
	return b.Context(parent, experiment.KindFunction, b.functionIndex(f))
}

func (b *batch) belowLine(parent experiment.ContextID, line object.Place) experiment.ContextID {
	return b.Context(parent, experiment.KindLine, b.lineIndex(line))
}

func (b *batch) belowLoop(parent experiment.ContextID, f *function, loop *object.Loop) experiment.ContextID {
	return b.Context(parent, experiment.KindLoop, b.loopIndex(f, loop))
}

func (b *batch) belowBody(parent experiment.ContextID, p *instruction) experiment.ContextID {
	if p.body == nil {
		return parent
	}
	return b.Context(parent, experiment.KindParallel, b.Parallel(experiment.Parallel{
		Function: b.functionIndex(p.function), Address: uint64(p.body.address), Line: b.lineIndex(p.body.line),
	}))
}

func (b *batch) belowInline(parent experiment.ContextID, host *function, inline object.Inline) experiment.ContextID {
	return b.Context(parent, experiment.KindInline, b.Function(experiment.Function{
		Name: inline.Name, Symbol: inline.Symbol, Module: b.Module(host.binary.module), Line: b.lineIndex(inline.Declared),
	}))
}

func (b *batch) functionIndex(f *function) int {
	index, found := b.functions[f]
	if !found {
		entry := f.Function
		entry.Module, entry.Line = b.Module(f.binary.module), b.lineIndex(f.declared)
		index = b.Function(entry)
		b.functions[f] = index
	}
	return index
}

func (b *batch) lineIndex(line object.Place) int {
	if line.Line == 0 {
		return experiment.None
	}
	return b.Line(experiment.Line{File: line.File, Number: line.Line})
}

func (b *batch) loopIndex(f *function, loop *object.Loop) int {
	if loop == nil {
		return experiment.None
	}
	index, found := b.loops[loop]
	if found {
		return index
	}
	entry := experiment.Loop{
		Name: loop.Name, Function: b.functionIndex(f), Parent: b.loopIndex(f, loop.Parent), Address: uint64(loop.Address),
		Line: b.lineIndex(loop.Place), Innermost: loop.Innermost,
	}
	if loop.Function != nil {
		facts := once(&f.binary.functions, loop, loop.Facts)
		entry.Instructions, entry.VectorBits, entry.Unrolled = facts.Instructions, facts.VectorBits, facts.Unrolled
		entry.HasCalls, entry.HasDivisions = facts.HasCalls, facts.HasDivisions
		entry.HasFloatingPoint, entry.LongStride = facts.HasFloatingPoint, facts.LongStride
		if facts.IsScalable {
			entry.VectorBits = max(entry.VectorBits, b.vectorBits)
		}
	}
	b.loops[loop] = b.Loop(entry)
	return b.loops[loop]
}
