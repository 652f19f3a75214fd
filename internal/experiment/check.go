package experiment

import (
	"errors"
	"fmt"
)

// The limits of the model. A later release may raise them, and must never lower them.
const (
	MaxPEs      = 1 << 24
	MaxDepth    = 1 << 13 // steps from the root to a context, and loops around a loop
	MaxCounters = 256
)

// Check finds the first thing that would make a reader of the tables go wrong. It does not read
// the blocks: see CheckValues and CheckTimeline.
func (e *Experiment) Check() error {
	for _, check := range []func() error{e.checkRun, e.checkCode, e.checkContexts, e.checkRates, e.checkProcesses, e.checkClocks, e.checkDevices} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func within[Index int | int32](index Index, length int) bool {
	return index >= 0 && int(index) < length
}

func (e *Experiment) checkRun() error {
	switch run := e.Run; {
	case run.Mode != Sampled && run.Mode != Traced:
		return fmt.Errorf("the run's mode is %q", run.Mode)
	case run.Interval < 0:
		return fmt.Errorf("the sampling interval is %v", run.Interval)
	case run.PEs < 1 || run.PEs > MaxPEs:
		return fmt.Errorf("the run has %d PEs, not between 1 and %d", run.PEs, MaxPEs)
	case len(run.Counters) > MaxCounters:
		return fmt.Errorf("the run has %d counters, over the limit of %d", len(run.Counters), MaxCounters)
	}
	for i, note := range e.Notes {
		for _, pe := range note.PEs {
			if !within(pe, e.Run.PEs) {
				return fmt.Errorf("note %d concerns PE %d of %d", i, pe, e.Run.PEs)
			}
		}
	}
	return nil
}

func (e *Experiment) checkCode() error {
	isLine := func(line int) bool { return line == None || within(line, len(e.Lines)) }
	for i, f := range e.Functions {
		if !within(f.Module, len(e.Modules)) || !isLine(f.Line) {
			return fmt.Errorf("function %d (%q) names module %d and line %d, and one does not exist", i, f.Name, f.Module,
				f.Line)
		}
	}
	depths := make([]uint16, len(e.Loops))
	for i, loop := range e.Loops {
		if !within(loop.Function, len(e.Functions)) || !isLine(loop.Line) {
			return fmt.Errorf("loop %d names function %d and line %d, and one does not exist", i, loop.Function, loop.Line)
		}
		if loop.Work != nil && !loop.Work.isPossible(len(e.Lines)) {
			return fmt.Errorf("loop %d has the impossible work %+v", i, *loop.Work)
		}
		if loop.Parent == None {
			continue
		}
		if !within(loop.Parent, i) {
			return fmt.Errorf("loop %d lies in loop %d, which does not precede it", i, loop.Parent)
		}
		if depths[i] = depths[loop.Parent] + 1; depths[i] > MaxDepth {
			return fmt.Errorf("loop %d lies in more than %d others", i, MaxDepth)
		}
	}
	for i, p := range e.Parallels {
		if !within(p.Function, len(e.Functions)) || !isLine(p.Line) {
			return fmt.Errorf("parallel region %d names function %d and line %d, and one does not exist", i, p.Function, p.Line)
		}
	}
	return nil
}

func (e *Experiment) checkContexts() error {
	if len(e.Contexts) == 0 || e.Contexts[Root].Kind != KindRoot || e.Contexts[Root].Parent != None {
		return errors.New("the first context is not the root")
	}
	sizes := [...]int{FunctionTable: len(e.Functions), LineTable: len(e.Lines), LoopTable: len(e.Loops),
		ParallelTable: len(e.Parallels), LabelTable: len(e.Labels)}
	depths := make([]uint16, len(e.Contexts))
	for i := 1; i < len(e.Contexts); i++ {
		c := e.Contexts[i]
		switch kind := c.Kind.Info(); {
		case !within(c.Parent, i):
			return fmt.Errorf("context %d lies below context %d, which does not precede it", i, c.Parent)
		case *kind == KindInfo{}:
			return fmt.Errorf("context %d is of kind %d", i, c.Kind)
		case kind.hasRef() && !within(c.Ref, sizes[kind.Table]+kind.Limit):
			return fmt.Errorf("context %d, of kind %d, names entry %d of %d", i, c.Kind, c.Ref, sizes[kind.Table]+kind.Limit)
		case kind.Unknown != "" && c.Parent != Root:
			return fmt.Errorf("context %d, of kind %d, is not directly below the root", i, c.Kind)
		case depths[c.Parent] == MaxDepth:
			return fmt.Errorf("context %d lies more than %d steps deep", i, MaxDepth)
		default:
			depths[i] = depths[c.Parent] + 1
		}
	}
	return nil
}

func (e *Experiment) checkProcesses() error {
	for i, p := range e.Processes {
		switch {
		case !within(p.PE, e.Run.PEs):
			return fmt.Errorf("process %d is of PE %d of %d", i, p.PE, e.Run.PEs)
		case i > 0 && p.PE < e.Processes[i-1].PE:
			return fmt.Errorf("process %d, of PE %d, follows one of PE %d", i, p.PE, e.Processes[i-1].PE)
		case len(p.Threads) == 0:
			return fmt.Errorf("process %d has no thread", i)
		}
	}
	return nil
}

// CheckValues checks what a block holds for one of the Processes against the tables.
func (e *Experiment) CheckValues(process int, values []Value) error {
	contexts, threads, counters := len(e.Contexts), len(e.Processes[process].Threads), len(e.Run.Counters)
	for _, v := range values {
		isMetric := !v.Metric.IsOfLaterRelease() && int(v.Metric) < int(FirstCounter)+counters
		if v.Amount < 0 || !isMetric || !within(v.Context, contexts) || !within(v.Thread, threads) {
			return fmt.Errorf("process %d has the impossible value %+v", process, v)
		}
	}
	return nil
}

// CheckTimeline checks one process's timeline against the tables.
func (e *Experiment) CheckTimeline(process int, timeline Timeline) error {
	if len(timeline.Samples) > 0 && timeline.BinWidth <= 0 {
		return fmt.Errorf("process %d has time bins of %v", process, timeline.BinWidth)
	}
	contexts, threads := len(e.Contexts), len(e.Processes[process].Threads)
	for _, m := range timeline.Samples {
		if m.Count < 0 || !within(m.Context, contexts) || !within(m.Thread, threads) || !within(m.Bin, MaxBins) {
			return fmt.Errorf("process %d has the impossible timed sample %+v", process, m)
		}
	}
	return nil
}
