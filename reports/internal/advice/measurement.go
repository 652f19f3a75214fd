package advice

import (
	"time"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
)

func missingRanks(r *run) *document.Finding {
	if len(r.pes) >= r.Run.PEs {
		return nil
	}
	f := &document.Finding{Title: "Some ranks are missing",
		Text: sprintf("Only %s of %s ranks left data, so the slowest may be unseen, and balance may look better than it is.",
			count(float64(len(r.pes))), count(float64(r.Run.PEs))),
		Advice: "Run every rank under Pat, with an experiment directory that all nodes can write to."}
	if r.Run.Settings.IsSet("PAT_RT_EXPFILE_PES") {
		f.Advice, f.Command = "To judge balance, record them all.", "unset PAT_RT_EXPFILE_PES"
	}
	return f
}

func fewSamples(r *run) *document.Finding {
	samples, m := r.samplesIn(anywhere), r.mean
	measured := m.mpi + m.mpiWait + m.openMPWait + m.io + m.device + m.blocked
	if samples >= enoughSamples || measured > max(m.compute+m.kernel+m.mpiStart, 0.1) {
		return nil
	}
	f := &document.Finding{Title: "The run is too short to judge its code",
		Text:   sprintf("It has %s, and the rules need %d.", text.Counted(int(samples), "sample"), enoughSamples),
		Advice: "Give it a larger input."}
	if r.Run.Interval > time.Millisecond && !r.Run.Imported && samples*r.secondsOf[experiment.Samples]*1000 >= enoughSamples {
		f.Advice, f.Command = "Give it a larger input, or sample more often.", "export PAT_RT_SAMPLING_INTERVAL=1000"
	}
	return f
}

func cutStacks(r *run) *document.Finding {
	// A script's frames outlast a cut in a library, and the user could not build that again.
	cut := r.samplesIn(func(s *site) bool { return s.cut && (r.python == nil || s.activity == experiment.InUserCode) })
	share := ratio(cut, r.samplesIn(anywhere))
	if cut < namedSamples || share < manyCut {
		return nil
	}
	f := &document.Finding{Title: "Many stacks are cut",
		Text:   sprintf("%s of the samples lack their outer callers, so a finding may miss its place.", percent(share)),
		Advice: "Build with -fasynchronous-unwind-tables. This shows why each was cut.", Command: r.report("-d sa%,sa -b st,fu")}
	if r.samplesIn(func(s *site) bool { return s.cut && s.belowGenerated }) > cut/2 {
		f.Advice = "Have the compiler that generates code keep frame pointers, or register unwind tables. This shows why each was cut."
	}
	if r.Run.Settings.IsSet("PAT_RT_CALLSTACK") {
		f.Advice, f.Command = "Lift the limit on their depth.", "unset PAT_RT_CALLSTACK"
	}
	return f
}

func noDebugInfo(r *run) *document.Finding {
	byModule := func(s *site) int32 { return int32(r.Functions[s.function].Module) }
	bare := func(s *site) bool {
		return s.activity == experiment.InUserCode && s.line == none && r.LacksDebugInfo(int(s.function))
	}
	samples := r.samplesIn(bare)
	share := ratio(samples, r.samplesIn(anywhere))
	if samples < namedSamples || share < manyUnnamed {
		return nil
	}
	all := r.ranking(r.samples, bare, byModule)
	modules := enumerate(filter(all, func(t ranked) bool { return t.seconds >= all[0].seconds/10 }),
		func(t ranked) string { return r.moduleName(int(t.index)) })
	return &document.Finding{Title: "No debug information in " + modules,
		Text:   sprintf("%s of the samples have no source line.", percent(share)),
		Advice: "Compile with -g, which costs no speed, and do not strip. For a package, install its debug symbols."}
}

func busy(r *run) *document.Finding {
	share := r.share(r.overPEs(func(p *pe) float64 { return p.lag }))
	if share < busyMachine || share*r.mean.elapsed < 5*leastSeconds || r.crowd.seconds > 0 {
		return nil
	}
	f := &document.Finding{Title: "The machine was busy",
		Text: sprintf("The program waited for a core %s of the time, because of other work or a CPU quota. "+
			"That lengthens all times and lowers the efficiencies, and waits that it could explain are not reported.",
			percent(share)),
		Advice: "Measure on cores of your own, as with sbatch --exclusive."}
	if inCalls := share - r.share(r.mean.queued); inCalls >= leastShare {
		f.Text += sprintf(" For %s of the time it did so inside MPI, OpenMP or I/O, and that is counted under those.",
			percent(inCalls))
	}
	return f
}
