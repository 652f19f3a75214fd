package advice

// A BLAS starts a thread for each core that it may use, and knows nothing of the other ranks. Its threads spin as they
// wait for one another, so once they outnumber the cores, much of the time goes on waiting for one that has no core.

import (
	"regexp"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
)

var blasWait = regexp.MustCompile(`sched_yield|thread_server|inner_(\w+_)?thread|^exec_blas|barrier`)

// spinsInBLAS also takes the nameless code that a stripped library's threads run straight from their queue.
func (r *run) spinsInBLAS(id experiment.ContextID) bool {
	for ; r.sites[id].activity == experiment.InMath && id != experiment.Root; id = r.Contexts[id].Parent {
		if c := r.Contexts[id]; c.Kind.IsFunction() && !strings.Contains(r.name(c.Ref), "+0x") {
			return blasWait.MatchString(r.name(c.Ref))
		}
	}
	return r.sites[id].function == none
}

func (r *run) isInBLAS(s *site) bool {
	return s.activity == experiment.InMath && s.leaf != none && r.groups[s.leaf] != experiment.GroupMath &&
		(s.routine == none || r.groups[s.routine] != experiment.GroupFFTW)
}

// hasBLASCrowd holds where cores are short, and the threads of a BLAS take a good part of the CPU time. They spin for a
// moment as they start, whether they get work or not.
func (r *run) hasBLASCrowd() bool {
	return r.crowd.seconds > 0 && r.overPEs(func(p *pe) float64 { return p.blasHelping }) >= busyBLAS*r.overPEs(allCPU) &&
		len(r.Processes) > 1
}

func allCPU(p *pe) float64 { return p.allCPU }

func blasThreads(r *run) *document.Finding {
	if !r.hasBLASCrowd() {
		return nil
	}
	c, spinning := r.crowd, ratio(r.overPEs(func(p *pe) float64 { return p.blasSpinning }), r.overPEs(allCPU))
	threads := count(max(float64(c.Cores)/r.busyProcesses(c.pe.node)-0.49, 1))
	remedy := setting("One BLAS thread for each core", "OPENBLAS_NUM_THREADS", threads, "MKL_NUM_THREADS", threads, "BLIS_NUM_THREADS", threads)
	remedy.MayChangeResults = true
	return &document.Finding{Title: "BLAS threads on top of ranks", Seconds: spinning * (r.mean.elapsed - r.mean.mpiStart),
		Place: r.place(r.hottestSpot(r.seconds, r.isInBLAS)), Remedies: []document.Remedy{remedy},
		Text: sprintf("Each process's BLAS starts threads of its own, so on %s %d busy threads share %s. They spend %s of the CPU "+
			"time spinning for one another, and the saving is that share.", c.pe.node.name, c.Threads, text.Counted(c.Cores, "core"), percent(spinning)),
		Advice: "Leave the BLAS only the cores of its own process. Set this before the launcher, and have that pass it on."}
}

// busyProcesses counts the ranks of a node, or their children where those do the work.
func (r *run) busyProcesses(n *node) (busy float64) {
	for i := range r.Processes {
		if p := &r.Processes[i]; r.peOf(i).node == n && (p.User+p.System).Seconds() >= hotCode*r.peOf(i).allCPU {
			busy++
		}
	}
	return max(busy, 1)
}

// takeBLAS takes some samples in a library of mathematics. Those with no caller of the user's are of its own threads.
func (r *run) takeBLAS(p *pe, id experiment.ContextID, seconds float64) {
	if s := &r.sites[id]; r.isInBLAS(s) {
		p.blasSpinning += pick(r.spinsInBLAS(id), seconds, 0)
		p.blasHelping += pick(s.function == none, seconds, 0)
	}
}
