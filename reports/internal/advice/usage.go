package advice

// Three clocks describe a thread, and they overlap. The wrappers time MPI, I/O and OpenMP waits by the wall clock. The kernel
// says how long the thread ran and how long it waited for a core; the rest of its life it was blocked. Samples say where it ran.
// So a PE's time is divided by taking the measured calls first. What they spent off the CPU, which is their time less their
// samples, comes out of the kernel's waits, and what remains of those is the program's own.

import "pat/internal/experiment"

// pe is a rank, with the children that it started. One thread, the lead, stands for it.
type pe struct {
	number   int
	node     *node
	block    int
	process  int // of the lead
	thread   int32
	team     float64 // the lead and its workers
	interval float64 // the seconds of the run that a sample outside a team stands for

	cpu, lag    float64 // the lead's time on a core, and waiting for one
	mostQueued  float64 // of any thread
	idle        float64 // when no thread but workers can have been running or runnable
	kernelShare float64 // of all CPU time
	allCPU      float64
	faults      float64
	majorFaults float64
	highWater   float64

	sampled, timed     [experiment.Activities]float64 // of the lead; formatting is not I/O here, as it is not timed
	leadWait, teamWait float64                        // in regions: of the lead, and the mean of the team
	leadAsleep         float64                        // its waits that are neither for locks nor in timed calls
	longestOwn         float64                        // the most that any thread took, less its waits for locks and for work
	lockWaits          float64                        // of the threads that wait for locks
	lockWaiters        float64                        // and the time that those took in all
	use                deviceUse
	lateness
	importCPU, importWait     float64 // of the lead
	blasHelping, blasSpinning float64 // the CPU time of the BLAS's own threads, and the spinning of all
	usage
}

type node struct {
	name string
	pes  []*pe
}

// usage divides the time of a PE, or the mean of all.
type usage struct {
	elapsed                                                                                    float64
	compute, kernel, mpi, mpiWait, mpiStart, openMPWait, io, device, lockWait, blocked, queued float64
	importing                                                                                  float64
}

// useful is the time outside MPI, as the efficiencies take it.
func (u usage) useful() float64 { return max(u.elapsed-u.mpi-u.mpiWait-u.mpiStart, 0) }

// work leaves out I/O too, which has rules of its own, and the wait for a core.
func (u usage) work() float64 {
	return u.compute + u.kernel + u.openMPWait + u.device + u.lockWait + u.importing + u.blocked
}

// worth is the seconds of the run that a sample stands for.
func (p *pe) worth(s *site, thread *experiment.Thread) float64 {
	if s.region != none || thread.Worker {
		return p.interval / p.team
	}
	return p.interval
}

func (r *run) listPEs() {
	for _, n := range r.machine.Nodes {
		r.nodes = append(r.nodes, &node{name: n.Host})
	}
	for _, of := range r.machine.PEs {
		p := &pe{number: of.Number, node: r.nodes[of.Node.Index], block: none, usage: usage{elapsed: of.Elapsed().Seconds()}}
		p.describe(r.Experiment, of.First, of.First+len(of.Processes))
		r.pes, p.node.pes = append(r.pes, p), append(p.node.pes, p)
	}
}

func (r *run) peOf(process int) *pe { return r.pes[r.machine.OfProcess[process].Index] }

// describe finds the lead: the first thread, unless it leaves the work to another, as a script does or a thread that only joins.
func (p *pe) describe(e *experiment.Experiment, first, limit int) {
	var lead experiment.Thread
	var active, system float64
	p.process, p.team = first, 1
	for i := first; i < limit; i++ {
		process := &e.Processes[i]
		p.allCPU, system = p.allCPU+(process.User+process.System).Seconds(), system+process.System.Seconds()
		p.faults, p.majorFaults = p.faults+float64(process.MinorFaults), p.majorFaults+float64(process.MajorFaults)
		p.highWater += float64(process.HighWater)
		for index, t := range process.Threads {
			if p.mostQueued = max(p.mostQueued, t.Runnable.Seconds()); t.Worker {
				continue
			}
			if active += (t.CPU + t.Runnable).Seconds(); i == first && index == 0 || t.CPU > 2*lead.CPU {
				lead, p.process, p.thread = t, i, int32(index)
			}
		}
	}
	for _, t := range e.Processes[p.process].Threads {
		if t.Worker {
			p.team++
		}
	}
	p.cpu, p.lag, p.kernelShare = lead.CPU.Seconds(), lead.Runnable.Seconds(), min(ratio(system, p.allCPU), 1)
	if p.interval = e.Run.TimeOf(experiment.Samples).Seconds(); active > 0 {
		p.idle = max(p.elapsed-active, 0)
		p.interval *= min(p.elapsed/active, 1) // threads that run side by side share the run's seconds
	}
}

func (p *pe) divide() {
	rest := p.elapsed
	take := func(seconds float64) float64 {
		seconds = min(max(seconds, 0), rest)
		rest -= seconds
		return seconds
	}
	const inMPI, inWait, inStart = experiment.InMPI, experiment.InMPIWait, experiment.InMPIStart
	sampledMPI, stretch := p.sampled[inMPI]+p.sampled[inWait]+p.sampled[inStart], 1+ratio(p.lag, p.cpu)
	if p.timed[inMPI]+p.timed[inWait]+p.timed[inStart] == 0 { // MPI ran without its wrappers
		p.timed[inMPI], p.timed[inStart] = stretch*p.sampled[inMPI], stretch*p.sampled[inStart]
	}
	p.mpiStart, p.mpi, p.mpiWait = take(p.timed[inStart]), take(p.timed[inMPI]), take(p.timed[inWait])
	p.io, p.openMPWait = take(p.timed[experiment.InIO]), take(p.leadWait)
	p.device = take(max(p.use.measured, stretch*p.use.spun+p.use.slept))

	mpi, inCalls := p.mpiStart+p.mpi+p.mpiWait, p.elapsed-rest
	running := min(sampledMPI, mpi) + min(p.sampled[experiment.InIO], p.io) + min(p.sampled[experiment.InOpenMP], p.openMPWait)
	running += min(p.use.spun, p.device)
	p.blocked = take(p.idle - max(inCalls-stretch*running, 0))
	p.queued = take(min(max(rest-(p.cpu-running), p.lag-inCalls), p.lag))

	// Where threads take turns, the others' waits for a core are not the lead's. No more can be work than all their CPU time.
	if p.allCPU > 0 && p.mostQueued > 0 {
		p.queued += take(rest - max(p.allCPU, p.cpu))
	}

	// The lead may wait more or less than its team, which is what the verdict shows.
	extra := max(min(p.teamWait-p.openMPWait, rest), -p.openMPWait)
	p.openMPWait, rest = p.openMPWait+extra, rest-extra

	// The kernel's time in calls is not known, so all their CPU time is taken to be that.
	inCallsCPU := running*p.team + p.use.others
	inKernel := max(p.kernelShare*p.allCPU-inCallsCPU, 0)
	p.kernel = take(rest * min(ratio(inKernel, p.allCPU-inCallsCPU), p.kernelShare))
	p.compute = rest
	p.takeImports()
	p.takeLockWait()
}

func (r *run) account() {
	m, sampled := &r.mean, r.secondsIn(anywhere)
	for _, p := range r.pes {
		if r.Run.Imported {
			p.elapsed = sampled
		}
		p.divide()
		m.elapsed += p.elapsed / float64(len(r.pes))
		for _, part := range parts {
			*part.of(m) += *part.of(&p.usage) / float64(len(r.pes))
		}
	}
	r.stretch = 1 + ratio(r.overPEs(func(p *pe) float64 { return p.lag }), r.overPEs(func(p *pe) float64 { return p.cpu }))
	r.stretch = min(r.stretch, 1+ratio(m.queued, m.compute+m.kernel))
}

var parts = []struct {
	key, label string
	of         func(*usage) *float64
}{
	{"compute", "compute", func(u *usage) *float64 { return &u.compute }},
	{"system", "kernel", func(u *usage) *float64 { return &u.kernel }},
	{"importing", "importing", func(u *usage) *float64 { return &u.importing }},
	{"mpi", "MPI", func(u *usage) *float64 { return &u.mpi }},
	{"mpi_wait", "waiting in collectives", func(u *usage) *float64 { return &u.mpiWait }},
	{"mpi_start", "MPI's start and end", func(u *usage) *float64 { return &u.mpiStart }},
	{"openmp_wait", "OpenMP waiting", func(u *usage) *float64 { return &u.openMPWait }},
	{"io", "I/O", func(u *usage) *float64 { return &u.io }},
	{"device", "devices and their drivers", func(u *usage) *float64 { return &u.device }},
	{"lock_wait", "waiting for locks", func(u *usage) *float64 { return &u.lockWait }},
	{"blocked", "blocked", func(u *usage) *float64 { return &u.blocked }},
	{"core_wait", "waiting for a core", func(u *usage) *float64 { return &u.queued }},
}
