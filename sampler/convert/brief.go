// In a sampling run, children that live for milliseconds leave an entry only when they are due a sample, so one of them
// stands for several. Those of each program become one process, with one thread in which they take turns.

package convert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// convertBrief leaves out a child that went on to a file of its own, which is among the others.
func (b *batch) convertBrief(ctx context.Context, reader *xf.Reader, file rawFile, others []result) (results []result) {
	brief, err := xf.ReadBrief(b.path(file))
	if err != nil {
		b.Note(experiment.DamagedFile, fmt.Sprintf("%s is left out: %v.", file.name, err), file.pe)
		return nil
	}
	grown := map[xf.Life]bool{}
	for _, other := range others {
		grown[other.life] = true
	}
	byProgram := map[string][]result{}
	brief.Each(reader, func(raw *xf.File) {
		if b.job != 0 && raw.Job != b.job || int(raw.PE) != file.pe {
			brief.IsDamaged = true
		} else if !grown[raw.Life()] && ctx.Err() == nil {
			child := b.convertFile(ctx, raw, file, true)
			if len(byProgram[child.process.Program]) > 0 {
				child.run = experiment.Run{} // one is enough to keep
			}
			byProgram[child.process.Program] = append(byProgram[child.process.Program], child)
		}
	})
	b.Origin.Unsettled[file.name] = uint64(brief.Size)
	if brief.IsDamaged {
		b.Note(experiment.DamagedFile, fmt.Sprintf("%s is damaged, so some brief child processes count as not sampled.", file.name), file.pe)
	}
	for _, program := range slices.Sorted(maps.Keys(byProgram)) {
		b.placeBySiblings(byProgram[program])
		results = append(results, fold(byProgram[program]))
	}
	return results
}

// placeBySiblings gives the samples of a child that met no tick the stacks of those that did and ran about as long.
// Where a tick falls in a life is chance, so those are a fair draw.
func (b *batch) placeBySiblings(children []result) {
	unplaced := b.cuts[experiment.CutAtThreadEnd]
	if unplaced == nil {
		return
	}
	sizeOf := func(child result) int { return bits.Len64(uint64(child.process.Threads[0].CPU)) }
	placed := map[int][]experiment.ContextID{}
	for _, child := range children {
		for _, v := range child.measurements.Values {
			if v.Metric == experiment.Samples && v.Context != unplaced.context {
				placed[sizeOf(child)] = append(placed[sizeOf(child)], v.Context)
			}
		}
	}
	draws := map[int]int{}
	for _, child := range children {
		size := sizeOf(child)
		for _, near := range []int{size, size - 1, size + 1} {
			if size = near; len(placed[size]) > 0 {
				break
			}
		}
		values := child.measurements.Values
		i := slices.IndexFunc(values, func(v experiment.Value) bool {
			return v.Metric == experiment.Samples && v.Context == unplaced.context
		})
		if i < 0 || len(placed[size]) == 0 {
			continue
		}
		values[i].Context, values[i].Estimated = placed[size][draws[size]%len(placed[size])], true
		draws[size]++
		for j := range child.measurements.Timeline.Samples {
			child.measurements.Timeline.Samples[j].Context = values[i].Context
		}
	}
}

// fold adds up children of one program.
func fold(children []result) result {
	all := slices.MinFunc(children, func(a, b result) int { return a.process.Start.Compare(b.process.Start) })
	first := all.process
	all.run, all.childrenCPU = children[0].run, 0
	all.process = experiment.Process{
		PE: first.PE, PID: first.PID, Child: true, Host: first.Host, Program: first.Program, Start: first.Start, Ending: experiment.Exited,
	}
	p, thread := &all.process, experiment.Thread{TID: first.PID, Lives: len(children), Cores: first.Threads[0].Cores}
	var user, system time.Duration
	losses := map[string]int64{}
	sums := map[experiment.Value]int64{}
	for _, child := range children {
		c := child.process
		p.Elapsed, p.HighWater = max(p.Elapsed, c.Start.Sub(p.Start)+c.Elapsed), max(p.HighWater, c.HighWater)
		p.MinorFaults, p.MajorFaults = p.MinorFaults+c.MinorFaults, p.MajorFaults+c.MajorFaults
		user, system = user+c.User, system+c.System
		away := max(c.Threads[0].Elapsed-c.Threads[0].CPU, 0)
		thread.Elapsed, thread.Runnable = thread.Elapsed+away, thread.Runnable+min(c.Threads[0].Runnable, away)
		thread.CPU += child.measuredTime()
		all.wasPaused = all.wasPaused || child.wasPaused
		p.ProbeCost, p.Slowdown = p.ProbeCost+c.ProbeCost, p.Slowdown+c.Slowdown
		for reason, count := range c.Losses {
			losses[reason] += count
		}
		if c.Ending == experiment.Running {
			p.Ending = c.Ending
		}
		for _, v := range child.measurements.Values {
			key := experiment.Value{Context: v.Context, Metric: v.Metric, Estimated: v.Estimated}
			if sum, isKnown := sums[key]; isKnown {
				v.Amount = v.Metric.Combine(sum, v.Amount)
			}
			sums[key] = min(v.Amount, largestAmount)
		}
	}
	if len(losses) > 0 {
		p.Losses = losses
	}
	thread.Elapsed += thread.CPU
	p.System = time.Duration(float64(thread.CPU) * float64(system) / float64(max(user+system, 1)))
	p.User, p.Threads = thread.CPU-p.System, []experiment.Thread{thread}
	all.measurements = experiment.Measurements{Timeline: foldTimelines(children, p)}
	for v, sum := range sums {
		v.Amount = sum
		all.measurements.Values = append(all.measurements.Values, v)
	}
	slices.SortFunc(all.measurements.Values, func(a, b experiment.Value) int {
		return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(a.Metric, b.Metric), compareBools(a.Estimated, b.Estimated))
	})
	return all
}

func foldTimelines(children []result, all *experiment.Process) experiment.Timeline {
	timeline := experiment.Timeline{BinWidth: experiment.BinWidth(all.Elapsed)}
	places := map[experiment.TimedSample]int{}
	for _, child := range children {
		for _, s := range child.measurements.Timeline.Samples {
			at := child.process.Start.Sub(all.Start) + time.Duration(s.Bin)*child.measurements.Timeline.BinWidth
			key := experiment.TimedSample{Context: s.Context, Bin: int32(min(max(at/timeline.BinWidth, 0), experiment.MaxBins-1))}
			if _, isKnown := places[key]; !isKnown {
				places[key], timeline.Samples = len(timeline.Samples), append(timeline.Samples, key)
			}
			timeline.Samples[places[key]].Count += s.Count
		}
	}
	return timeline
}
