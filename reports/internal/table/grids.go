package table

import (
	"cmp"
	"context"
	"math"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/machine"
	"pat/reports/internal/scan"
)

// Grids are what pictures are drawn from. Unlike the rows of a table, they are binned as the values are read,
// so their size does not grow with the square of the ranks, nor with ranks times time bins.

// Bins divides the ranks of a job evenly among a bounded number of bins.
type Bins struct{ PEs, Width int }

// NewBins gives each rank a bin of its own, if there are enough.
func NewBins(e *experiment.Experiment, most int) Bins {
	pes := max(e.Run.PEs, 1)
	return Bins{pes, (pes + most - 1) / most}
}

// Count is the number of bins.
func (b Bins) Count() int { return (b.PEs + b.Width - 1) / b.Width }

// Of returns the bin of a rank.
func (b Bins) Of(pe int) int { return pe / b.Width }

// Range returns the first and the last rank of a bin.
func (b Bins) Range(bin int) (first, last int) { return bin * b.Width, min((bin+1)*b.Width, b.PEs) - 1 }

// Grid returns a row of zeros for each bin.
func (b Bins) Grid(columns int) [][]float64 {
	grid := make([][]float64, b.Count())
	for i := range grid {
		grid[i] = make([]float64, columns)
	}
	return grid
}

// Traffic is the sum of the point-to-point messages from each bin of ranks to each.
type Traffic struct{ Bytes, Messages [][]float64 }

// Traffic bins the table mpi_dest_bytes. It reads the PEs that the spec's filter lets in.
func (e *Engine) Traffic(ctx context.Context, spec *Spec, bins Bins) (Traffic, error) {
	p := newPlan(spec, e.code, e.machine)
	t := Traffic{bins.Grid(bins.Count()), bins.Grid(bins.Count())}
	return t, scan.InOrder(ctx, e.code.Blocks, e.progress, "Reading messages", func(block experiment.Block) error {
		return block.Values(func(process int, values []experiment.Value) error {
			pe := e.machine.OfProcess[process]
			for _, v := range values {
				peer := int(e.code.peers[v.Context])
				switch {
				case peer == none || peer >= bins.PEs || !p.reads[pe.Index]:
				case v.Metric == experiment.BytesSent:
					t.Bytes[bins.Of(pe.Number)][bins.Of(peer)] += float64(v.Amount)
				case v.Metric == experiment.Messages:
					t.Messages[bins.Of(pe.Number)][bins.Of(peer)] += float64(v.Amount)
				}
			}
			return nil
		})
	})
}

// Activity says when the samples fell, on a clock that starts with the first process.
type Activity struct {
	From    time.Duration          // the start of the first column
	Step    time.Duration          // the length of a column
	Period  time.Duration          // what a sample stands for
	Columns int                    // 0 when the run has no time to divide
	Samples map[string][][]float64 // by group, bin of ranks and column; summed over the ranks of the bin
	PEs     []int                  // how many were read in each bin
}

// samplesPerColumn keeps a column from showing mere chance.
const samplesPerColumn = 10

// Activity bins the timelines into at most some columns. As in a table, OpenMP workers are left out unless aggr_th is given:
// then all threads add up.
func (e *Engine) Activity(ctx context.Context, spec *Spec, bins Bins, columns int) (Activity, error) {
	p := newPlan(spec, e.code, e.machine)
	a := Activity{Samples: map[string][][]float64{}, PEs: make([]int, bins.Count())}
	for _, pe := range p.all.pes {
		a.PEs[bins.Of(pe.Number)]++
	}
	span := cmp.Or(e.code.Run.Span, &experiment.Span{To: e.code.Length()})
	length := span.To - span.From
	if length <= 0 {
		return a, nil
	}
	a.Period = e.code.Run.TimeOf(experiment.TimelineMetric)
	a.Columns = int(max(min(time.Duration(columns), length/samplesPerColumn/max(a.Period, 1)), 1))
	a.From, a.Step = span.From, length/time.Duration(a.Columns)
	return a, e.readTimelines(ctx, p, func(pe *machine.PE, m experiment.TimedSample, start, width time.Duration) {
		group, step := e.code.owners.Group(m.Context), float64(a.Step)
		if a.Samples[group] == nil {
			a.Samples[group] = bins.Grid(a.Columns)
		}
		spread(a.Samples[group][bins.Of(pe.Number)], float64(m.Count), float64(start-a.From)/step, float64(width)/step)
	})
}

// readTimelines visits the timed samples of a plan's PEs and threads, each with its time bin on the clock that all share.
func (e *Engine) readTimelines(ctx context.Context, p *plan,
	visit func(pe *machine.PE, m experiment.TimedSample, start, width time.Duration)) error {
	return scan.InOrder(ctx, e.code.Blocks, e.progress, "Reading timelines", func(block experiment.Block) error {
		return block.Timelines(func(process int, timeline experiment.Timeline) error {
			pe, threads, offset := e.machine.OfProcess[process], e.code.Processes[process].Threads, e.code.Offset(process)
			for _, m := range timeline.Samples {
				if p.reads[pe.Index] && m.Count > 0 && (!threads[m.Thread].Worker || p.threadRule != leaders) {
					visit(pe, m, offset+time.Duration(m.Bin)*timeline.BinWidth, timeline.BinWidth)
				}
			}
			return nil
		})
	})
}

// spread shares an amount among the columns that a stretch overlaps; giving it whole to one would draw stripes.
func spread(columns []float64, amount, from, width float64) {
	from, to := max(from, 0), min(from+width, float64(len(columns)))
	if from >= to {
		columns[int(min(from, float64(len(columns)-1)))] += amount
		return
	}
	for edge := math.Floor(from); edge < to; edge++ {
		columns[int(edge)] += amount * (min(edge+1, to) - max(edge, from)) / (to - from)
	}
}
