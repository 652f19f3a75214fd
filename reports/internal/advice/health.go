package advice

import (
	"slices"

	"pat/internal/experiment"
	"pat/internal/python"
	"pat/internal/secret"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/limits"
	"pat/reports/internal/table"
)

const waysToFewerBytes = "fuse loops that go over the same arrays, work in blocks that fit the cache, or store smaller types."

func belowRoof(r *run) *lead {
	loops := r.needing(nearRoof)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("Below the memory roof", loops), loops[0]
	l.Seconds = sum(loops, gainOf) // the same flags serve them all
	l.Text = sprintf("These stream their data, but the core's own work adds to the wait: %s. In the first, %s. In vectors it would "+
		"take %s of its time.", l.Text, first.Why, percent(first.Wide/first.Seconds))
	l.Remedies = rebuild("Vectorise for this CPU", r.flagsForVectors(&first))
	l.Advice = r.addFlags(l.Remedies) + " To gain more, move fewer bytes: " + waysToFewerBytes
	return l
}

func memoryRoof(r *run) *lead {
	loops := r.needing(fewerBytes)
	if len(loops) == 0 {
		return nil
	}
	l, first := r.loopsLead("At the memory roof: vectors will not help", loops), loops[0]
	l.Text = sprintf("%s of the run is in loops that wait for their data to stream in: %s. The first goes through about %s, and %s.",
		percent(r.ofQuiet(l.about)), l.Text, size(float64(first.WorkingSet)), first.Why)
	if kept := ratio(sum(loops, func(l hotLoop) float64 { return l.Ceiling - l.Kernel }), l.about); kept >= nearCeiling {
		l.Text += sprintf(" Little is left to gain from flags: at the roof they would still take %s of their time.", percent(kept))
	} else {
		l.Title = "Loops that wait for memory: vectors will not help"
		l.Text += sprintf(" At the roof they would take %s of their time, but no step is sure to reach it.", percent(kept))
	}
	l.Advice = "Move fewer bytes: " + waysToFewerBytes
	if r.isPackaged(int32(r.Loops[first.Index].Function)) {
		l.Place = r.place(r.hottestSpot(r.seconds, func(s *site) bool { return int(s.leaf) == r.Loops[first.Index].Function }))
		l.Advice = "Move fewer bytes: spare temporary arrays with out= and +=, fuse the steps with numba.njit, or store smaller types."
	}
	if first.Streams > 1 {
		l.Advice += " A node's cores share its bandwidth, so more nodes help where more cores do not."
	}
	return l
}

// lowCeilings catches figures that were spoilt by what Pat cannot see, such as the other guests of a virtual machine.
func lowCeilings(r *run) *document.Finding {
	const clearly, beyondCache = 1.25, 4
	for _, l := range r.hotLoops {
		c := r.Run.Ceilings
		if l.cure != fewerBytes || len(c.Levels) < 2 || l.EstimatedTrips || l.WorkingSet < beyondCache*c.Levels[len(c.Levels)-2].Bytes {
			continue
		}
		if rate := l.Streams * l.FromMemory / l.Nanoseconds; l.Streams <= float64(c.Cores) && rate > clearly*c.Memory().AllBandwidth {
			return &document.Finding{Title: "The machine's ceilings seem too low", Place: r.loopPlace(l.Index),
				Text:   sprintf("This loop streams %.0f GB/s from a node's memory, which was measured to give %.0f.", rate, c.Memory().AllBandwidth),
				Advice: "Measure them again on an idle node, and then repeat the traced run.", Command: "pat-run --recalibrate"}
		}
	}
	return nil
}

// isNearCeiling holds for a loop that neither a cure nor reaching its limit would make much faster.
func isNearCeiling(l hotLoop) bool {
	return !slices.Contains([]cure{noCure, optimise, orderAccesses, removeBranch, interleave, fixLength}, l.cure) && l.Limit != limits.Scalar &&
		min(l.Ceiling, l.Seconds-l.gain) >= nearCeiling*l.Seconds
}

// sumUp says that the program is healthy, or what could not be judged. It says nothing where findings cover the run.
func (r *run) sumUp(hasFindings bool) []document.Finding {
	near := filter(r.hotLoops, isNearCeiling)
	isLow := slices.ContainsFunc(r.efficiencies(), func(e document.Efficiency) bool { return e.Low })
	if !hasFindings && !isLow && len(near) > 0 && sum(near, timeOf) >= mostCode*r.mean.compute {
		return []document.Finding{r.healthy(near)}
	}
	judged := sum(filter(r.hotLoops, func(l hotLoop) bool { return l.cure != noCure }), timeOf)
	inLibraries := r.secondsIn(func(s *site) bool { return s.activity != experiment.InUserCode && s.activity <= experiment.InHeap })
	inLibraries = max(inLibraries-r.overPEs(func(p *pe) float64 { return p.importCPU })-sum(filter(r.hotLoops, r.isJudgedInPackage), timeOf), 0)
	// Neither Python nor generated code has loops to log.
	uncompiled := r.secondsIn(func(s *site) bool { return s.activity == experiment.InUserCode && !r.isCompiled(s.function) })
	open := max(r.mean.compute-judged-inLibraries-uncompiled, 0)
	if r.python != nil { // its threads' samples may not add up to the lead's time
		open = min(open, r.secondsIn(doing(experiment.InUserCode))-uncompiled)
	}
	aroundCalls := sum(filter(r.hotLoops, func(l hotLoop) bool { return l.Limit == limits.Calls }),
		func(l hotLoop) float64 { return l.Seconds - l.Called })
	if hasFindings && r.ofQuiet(open-aroundCalls) < 1-mostCode {
		return nil
	}
	f := document.Finding{Kind: NotJudged, Title: "No fault stands out, but not all could be judged"}
	if hasFindings {
		f.Title = "Not all could be judged"
	}
	r.explainUnjudged(&f, open)
	kernels, awaited := r.workBy(kernelTime), min(sum(r.work, func(w work) float64 { return w.wait }), r.mean.device)
	if len(kernels) > 0 && r.ofQuiet(awaited) >= mostCode {
		f.Table, f.Text = table.Accelerator, sentences(sprintf("The host waits for its device for %s of the run, most of all for %s. "+
			"What limits a kernel is for the profiler of the device's maker to say.", r.ofRun(awaited), kernels[0].name), f.Text)
	}
	if r.ofQuiet(inLibraries) >= hotCode && !hasFindings {
		f.Text = sentences(f.Text, sprintf("Libraries take %s of the run, and their loops are not logged.", percent(r.ofQuiet(inLibraries))))
	}
	if r.ofQuiet(uncompiled) >= hotCode && !hasFindings {
		f.Text = sentences(f.Text, sprintf("Python or generated code takes %s of the run, and what limits that is not known.", percent(r.ofQuiet(uncompiled))))
	}
	if isLow && !hasFindings {
		f.Text = sentences(f.Text, "An efficiency is low, but no rule can lay that to one cause in the program.")
	}
	if f.Text == "" {
		f.Text = "Too little of the run is in hot loops near their ceilings to call it healthy."
	}
	return []document.Finding{f}
}

func (r *run) healthy(near []hotLoop) document.Finding {
	first := near[0]
	f := document.Finding{Kind: document.Healthy, Title: "The program looks healthy", Table: table.Limits,
		Text: sprintf("No rule found a fault, and %s of the run is in loops near their ceilings: %s. In the first, %s.",
			percent(r.ofQuiet(sum(near, timeOf))), r.listLoops(near), first.Why),
		Advice: "Further gains lie in doing less work."}
	if first.VectorBits == 0 && len(first.Obstacles) > 0 && r.isCompiled(int32(r.Loops[first.Index].Function)) {
		what, step := r.obstacle(&first)
		f.Text, f.Advice = sprintf("%s It is scalar: %s.", f.Text, what), sentences(f.Advice, step)
	}
	return f
}

// explainUnjudged accounts for so many seconds of user code.
func (r *run) explainUnjudged(f *document.Finding, open float64) {
	share := percent(r.ofQuiet(open))
	unknown := filter(r.needing(noCure), func(l hotLoop) bool { return l.Limit != limits.Calls })
	switch {
	case r.Run.Imported:
		f.Text = "A pprof profile holds only samples, so the rules for loops, waits, files and the kernel had nothing to judge."
	case r.hasCostlyWrappers():
		f.Text = "Counting library calls swells their callers, so loops and short functions were not judged. Trace without -g for that."
	case r.ofQuiet(open) < leastGain:
		if far := filter(r.hotLoops, func(l hotLoop) bool { return l.cure != noCure && !isNearCeiling(l) }); len(far) > 0 {
			f.Text = sprintf("These loops are far from their ceilings, and no cure is sure: %s. In the first, %s.", r.listLoops(far), far[0].Why)
			f.Table = table.Limits
		}
	case !r.hasLogs():
		f.Text = sprintf("%s of the run is in the program's own code. This run has no logs of its loops, so what limits them is not known.", share)
		f.Advice, f.Command = "Build this, run it as you ran the program, and report again.", "pat-build -O "+text.Quote(r.plan)
		if python.IsInterpreter(r.Run.Original) {
			f.Advice, f.Command = "Take both phases, with any launcher after the two dashes.", "pat-run --apa -- "+secret.Hint(r.Run.Command)
		} else if r.plan == "" || r.Run.Mode == experiment.Traced {
			f.Advice = "Build this and run it as you ran the program. Its report gives the command that traces the hot loops."
			f.Command = "pat-build -O apa " + text.Quote(r.Run.Original)
		}
	case sum(unknown, timeOf) >= open/2:
		f.Text = sprintf("No limit was found in the instructions of %s. For the first, %s.", r.listLoops(unknown), unknown[0].Why)
		f.Place, f.Table = r.loopPlace(unknown[0].Index), table.Limits
		if unknown[0].Limit != limits.Unknown {
			f.Text = sprintf("The trips of %s were not counted, so what they wait for is not known.", r.listLoops(unknown))
			f.Advice = sprintf("To count those of the first, give pat-build -L %s.", text.Quote(r.Loops[unknown[0].Index].Name))
		}
	default:
		f.Text = sprintf("%s of the run is in the program's own code but in no hot loop's own instructions, so no limit is known for it.", share)
	}
}

func (r *run) isJudgedInPackage(l hotLoop) bool {
	return l.cure != noCure && r.isPackaged(int32(r.Loops[l.Index].Function))
}

func (r *run) hasLogs() bool {
	return slices.ContainsFunc(r.Loops, func(l experiment.Loop) bool { return l.Work != nil })
}
