package advice

import (
	"path"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
)

func (r *run) pageBytes() float64 { return float64(max(r.Run.CPU.PageBytes, 4096)) }

func blockedTime(r *run) *document.Finding {
	const manyMajorFaults = 1000
	f := &document.Finding{Title: "Blocked time", Seconds: r.mean.blocked,
		Text: sprintf("For %s the program neither ran nor waited for a core, MPI, OpenMP or a file, so samples miss it.",
			duration(r.mean.blocked)),
		Advice:  "Look for sleeps, locks, pipes, sockets and commands that it starts. While it runs, this shows where it stands.",
		Command: "pat-stack " + text.Quote(path.Base(r.Run.Program))}
	if major := r.overPEs(func(p *pe) float64 { return p.majorFaults }); major >= manyMajorFaults {
		f.Advice = sprintf("It had %s major page faults%s: it swaps, or reads mapped files. Give it more memory.",
			count(major), r.each())
		f.Command = ""
	}
	if f.Seconds < 5*leastSeconds { // loading any program blocks for a moment
		return nil
	}
	r.explainBlocked(f)
	return f
}

func (r *run) faults() float64 { return r.overPEs(func(p *pe) float64 { return p.faults }) }

// faultTime is the part of the kernel's time that the page faults can explain, on a quiet machine.
func (r *run) faultTime() float64 {
	// A PE's threads fault side by side.
	all, lead := r.overPEs(func(p *pe) float64 { return p.allCPU }), r.overPEs(func(p *pe) float64 { return p.cpu })
	sideBySide := max(ratio(all, lead), 1)
	// The allocator's system calls are part of giving pages back and faulting them in again.
	otherCalls := r.total(r.inKernel, func(s *site) bool { return callsKernel(s) && s.activity != experiment.InHeap })
	return min(max(r.mean.kernel-otherCalls, 0), r.faults()*faultCost/sideBySide)
}

func (r *run) kernelShare() float64 {
	return ratio(sum(r.pes, func(p *pe) float64 { return p.kernelShare * p.allCPU }),
		sum(r.pes, func(p *pe) float64 { return p.allCPU }))
}

// faultsText is nothing unless page faults are most of the kernel's time.
func (r *run) faultsText() string {
	if r.faultTime() < r.mean.kernel/2 || r.faultTime() < 5*leastSeconds { // loading any program faults for a moment
		return ""
	}
	return sprintf("The kernel takes %s of the CPU time, for %s page faults%s.", percent(r.kernelShare()), count(r.faults()), r.each())
}

func (r *run) held() float64 { return r.overPEs(func(p *pe) float64 { return p.highWater }) }

// turns tells memory that is touched for the first time from memory that malloc gives back and asks for again.
func (r *run) turns() float64 { return ratio(r.faults()*r.pageBytes(), r.held()) }

func pageFaults(r *run) *document.Finding {
	if r.faultsText() == "" || r.turns() < churn {
		return nil
	}
	return &document.Finding{Title: "Page faults", Seconds: r.stretch * r.faultTime(),
		Place: r.place(r.hottestSpot(r.seconds, doing(experiment.InHeap))),
		Text: sprintf("%s That is %s times the %s that the program holds at most: it frees memory, and faults it in again.",
			r.faultsText(), count(r.turns()), size(r.held())),
		Advice:   "Allocate work arrays once. Or, with no change to the code, have malloc keep what is freed.",
		Remedies: []document.Remedy{keepFreedMemory()}}
}

// firstTouch promises nothing. Huge pages must be cleared too, and cost more than they save where they have to be made first.
func firstTouch(r *run) *lead {
	if r.faultsText() == "" || r.turns() >= churn {
		return nil
	}
	l := &lead{about: r.faultTime(), overrides: true}
	l.Title = "Page faults"
	l.Text = sprintf("%s They come from touching its %s for the first time, which a longer run does no more often. "+
		"Huge pages take fewer faults but may gain nothing, so no saving is promised.", r.faultsText(), size(r.held()))
	if r.isMostlyStatic() {
		l.Advice = "Touch less memory. Most of it is static arrays, so to try huge pages call madvise with MADV_HUGEPAGE on those."
	} else {
		l.Advice, l.Remedies = "Touch less memory, or try huge pages (from glibc 2.35 on).", []document.Remedy{hugePages()}
	}
	return l
}

// isMostlyStatic tells whether static variables can be most of what a PE holds.
func (r *run) isMostlyStatic() bool {
	return sum(r.Modules, func(m experiment.Module) float64 { return float64(m.Static) }) > r.held()/2
}

// callsKernel holds for the code whose time in the kernel no other rule explains.
func callsKernel(s *site) bool {
	return !s.activity.IsMPI() && s.activity != experiment.InOpenMP && !s.transfer && s.call == none
}

// systemTime blames code only for the samples that fell in its system calls. A hot routine may never enter the kernel.
func systemTime(r *run) *document.Finding {
	seconds := r.mean.kernel - r.faultTime()
	if seconds < 5*leastSeconds {
		return nil
	}
	f := &document.Finding{Title: "System time", Seconds: r.stretch * seconds,
		Text: sprintf("The kernel takes %s of the CPU time, which I/O and page faults do not explain.",
			percent(r.kernelShare())),
		Advice: "Make fewer system calls.", Command: r.report("-d system_call_samples -b fu,ca")}
	if r.total(r.inKernel, callsKernel) < seconds/2 {
		f.Text += " Nor do the samples in system calls, so no code is blamed."
		f.Advice, f.Command = "Its page faults may be slow ones, or the node busy with interrupts. Compare a run on another node.", ""
		return f
	}
	byCaller := func(s *site) int32 {
		if s.routine == none {
			return s.function
		}
		return s.routine
	}
	if callers := r.ranking(r.inKernel, callsKernel, byCaller); len(callers) > 0 && callers[0].seconds >= seconds/2 {
		f.Text += sprintf(" The system calls of %s take %s of the run.", r.name(callers[0].index),
			r.ofRun(min(callers[0].seconds, r.mean.kernel)))
		f.Place = r.place(r.hottestSpot(r.inKernel, func(s *site) bool { return byCaller(s) == callers[0].index }))
		f.Advice = "Call it less often."
	}
	return f
}

func allocation(r *run) *document.Finding {
	seconds := r.blame(doing(experiment.InHeap))
	if seconds == 0 {
		return nil
	}
	return &document.Finding{Title: "Allocator churn", Seconds: seconds - r.stretch*r.faultTime(),
		Place:   r.place(r.hottestSpot(r.seconds, doing(experiment.InHeap))),
		Text:    sprintf("Allocating and freeing memory takes %s of the run.", r.ofRun(seconds)),
		Advice:  "Move allocations out of hot loops, and reuse buffers. Temporary arrays, strings and containers allocate too.",
		Command: r.report("-O callers+src -s gr=HEAP")}
}
