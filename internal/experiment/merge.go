package experiment

import (
	"cmp"
	"fmt"
	"maps"
)

// Append adds a part whose PEs follow those so far, but for its blocks, which the caller keeps or stores under the numbering.
func (b *Builder) Append(part *Experiment) (Numbering, error) {
	if len(b.Processes) > 0 && len(part.Processes) > 0 {
		if b.Origin.Job != part.Origin.Job {
			return Numbering{}, fmt.Errorf("PE %d is of another run than PE %d", part.Processes[0].PE, b.Processes[0].PE)
		}
		if first, last := part.Processes[0].PE, b.Processes[len(b.Processes)-1].PE; first <= last {
			return Numbering{}, fmt.Errorf("a part that starts at PE %d overlaps one that ends at PE %d", first, last)
		}
	}
	b.appendRun(part)
	for _, note := range part.Notes {
		b.Note(note.Kind, note.Text, note.PEs...)
	}
	contexts := b.appendTables(part)
	for _, rate := range part.Rates {
		rate.Context = contexts[rate.Context]
		b.Rate(rate)
	}
	// Nodes of different makes count different events.
	var counters []Metric
	for _, name := range part.Run.Counters {
		counters = append(counters, CounterMetric(&b.Run.Counters, name))
	}
	numbering := Numbering{len(b.Processes), contexts, counters}
	b.Processes = append(b.Processes, part.Processes...)
	return numbering, nil
}

// The first PE speaks for the run, but for what any PE can tell.
func (b *Builder) appendRun(part *Experiment) {
	if len(b.Processes) == 0 {
		b.Run, b.Origin.Job = part.Run, cmp.Or(part.Origin.Job, b.Origin.Job)
	} else if len(part.Processes) > 0 {
		b.Run.Include(part.Run)
	}
	b.Origin.Files += part.Origin.Files
	if len(part.Origin.Unsettled) > 0 && b.Origin.Unsettled == nil {
		b.Origin.Unsettled = map[string]uint64{}
	}
	maps.Copy(b.Origin.Unsettled, part.Origin.Unsettled)
}

// Include takes in what a later process knows of the same run.
func (r *Run) Include(other Run) {
	r.PEs = max(r.PEs, other.PEs)
	r.UsesMPI, r.Overflow = r.UsesMPI || other.UsesMPI, cmp.Or(r.Overflow, other.Overflow)
	if other.Mode == Traced {
		r.Mode = Traced
	}
	if other.Start.Before(r.Start) {
		r.Start = other.Start
	}
}

// renumbering holds the whole's index for each of a part's.
type renumbering []int

func (r renumbering) of(index int) int {
	if index == None {
		return None
	}
	return r[index]
}

func (b *Builder) appendTables(part *Experiment) []ContextID {
	var modules, lines, labels, functions, loops, parallels renumbering
	for _, m := range part.Modules {
		modules = append(modules, b.Module(m))
	}
	for _, l := range part.Lines {
		lines = append(lines, b.Line(l))
	}
	for _, l := range part.Labels {
		labels = append(labels, b.Label(l))
	}
	for _, f := range part.Functions {
		f.Module, f.Line = modules.of(f.Module), lines.of(f.Line)
		functions = append(functions, b.Function(f))
	}
	for _, l := range part.Loops {
		l.Function, l.Parent, l.Line = functions.of(l.Function), loops.of(l.Parent), lines.of(l.Line)
		if l.Work != nil {
			l.Work = new(*l.Work)
			for _, line := range l.Work.Lines() {
				*line = lines.of(*line)
			}
		}
		loops = append(loops, b.Loop(l))
	}
	for _, p := range part.Parallels {
		p.Function, p.Line = functions.of(p.Function), lines.of(p.Line)
		parallels = append(parallels, b.Parallel(p))
	}
	tables := [...]renumbering{FunctionTable: functions, LineTable: lines, LoopTable: loops,
		ParallelTable: parallels, LabelTable: labels}
	contexts := make([]ContextID, len(part.Contexts))
	for i := 1; i < len(contexts); i++ {
		c := part.Contexts[i]
		ref := int(c.Ref)
		if table := tables[c.Kind.Info().Table]; table != nil {
			ref = table[ref]
		} else if !c.Kind.Info().hasRef() {
			ref = 0
		}
		contexts[i] = b.Context(contexts[c.Parent], c.Kind, ref)
	}
	return contexts
}
