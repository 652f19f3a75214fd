package advice

// Three clocks describe a thread, and they overlap. The wrappers time MPI, I/O and OpenMP waits by the wall clock. The kernel
// says how long the thread ran and how long it waited for a core; the rest of its life it was blocked. Samples say where it ran.
// So a PE's time is divided by taking the measured calls first. What they spent off the CPU, which is their time less their
// samples, comes out of the kernel's waits, and what remains of those is the program's own.

import (
	"pat/internal/experiment"
	"pat/reports/internal/document"
)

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

	sampled, timed     [activities]float64 // of the lead
	leadWait, teamWait float64             // in regions: of the lead, and the mean of the team
	usage
}

type node struct {
	name string
	pes  []*pe
}

// usage divides the time of a PE, or the mean of all.
type usage struct {
	elapsed                                                                  float64
	compute, kernel, mpi, mpiWait, mpiStart, openMPWait, io, blocked, queued float64
}

// useful is the time outside MPI, as the efficiencies take it.
func (u usage) useful() float64 { return max(u.elapsed-u.mpi-u.mpiWait-u.mpiStart, 0) }

// work leaves out I/O too, which has rules of its own, and the wait for a core.
func (u usage) work() float64 { return u.compute + u.kernel + u.openMPWait + u.blocked }

// worth is the seconds of the run that a sample stands for.
func (p *pe) worth(s *site, thread *experiment.Thread) float64 {
	if s.region != none || thread.Worker {
		return p.interval / p.team
	}
	return p.interval
}

func (r *run) listPEs() {
	nodes := map[string]*node{}
	for first, limit := 0, 0; first < len(r.Processes); first = limit {
		leader := &r.Processes[first]
		if nodes[leader.Host] == nil {
			nodes[leader.Host] = &node{name: leader.Host}
		}
		p := &pe{number: leader.PE, node: nodes[leader.Host], block: none}
		for ; limit < len(r.Processes) && r.Processes[limit].PE == leader.PE; limit++ {
			r.ofProcess = append(r.ofProcess, p)
		}
		p.describe(r.Experiment, first, limit)
		r.pes, p.node.pes = append(r.pes, p), append(p.node.pes, p)
	}
}

// describe finds the lead: the first thread, unless it leaves the work to another, as a script does or a thread that only joins.
func (p *pe) describe(e *experiment.Experiment, first, limit int) {
	var lead experiment.Thread
	var active, system float64
	p.process, p.team = first, 1
	for i := first; i < limit; i++ {
		process := &e.Processes[i]
		p.elapsed = max(p.elapsed, (process.Start.Sub(e.Processes[first].Start) + process.Elapsed).Seconds())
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
	if p.interval = e.Run.Interval.Seconds(); active > 0 {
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
	sampledMPI := p.sampled[inMPI] + p.sampled[inMPIWait] + p.sampled[inMPIStart]
	stretch := 1 + ratio(p.lag, p.cpu)
	if p.timed[inMPI]+p.timed[inMPIWait]+p.timed[inMPIStart] == 0 { // MPI ran without its wrappers
		p.timed[inMPI], p.timed[inMPIStart] = stretch*p.sampled[inMPI], stretch*p.sampled[inMPIStart]
	}
	p.mpiStart, p.mpi, p.mpiWait = take(p.timed[inMPIStart]), take(p.timed[inMPI]), take(p.timed[inMPIWait])
	p.io, p.openMPWait = take(p.timed[inIO]), take(p.leadWait)

	mpi, inCalls := p.mpiStart+p.mpi+p.mpiWait, p.elapsed-rest
	running := min(sampledMPI, mpi) + min(p.sampled[inIO], p.io) + min(p.sampled[inOpenMP], p.openMPWait)
	p.blocked = take(p.idle - max(inCalls-stretch*running, 0))
	p.queued = take(min(max(rest-(p.cpu-running), p.lag-inCalls), p.lag))

	// The lead may wait more or less than its team, which is what the verdict shows.
	extra := max(min(p.teamWait-p.openMPWait, rest), -p.openMPWait)
	p.openMPWait, rest = p.openMPWait+extra, rest-extra

	// The kernel's time in calls is not known, so all their CPU time is taken to be that.
	inKernel := max(p.kernelShare*p.allCPU-running*p.team, 0)
	p.kernel = take(rest * min(ratio(inKernel, p.allCPU-running*p.team), p.kernelShare))
	p.compute = rest
}

func (r *run) account() {
	m := &r.mean
	for _, p := range r.pes {
		if r.Run.Imported {
			p.elapsed = r.secondsIn(anywhere)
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
	{"mpi", "MPI", func(u *usage) *float64 { return &u.mpi }},
	{"mpi_wait", "waiting in collectives", func(u *usage) *float64 { return &u.mpiWait }},
	{"mpi_start", "MPI's start and end", func(u *usage) *float64 { return &u.mpiStart }},
	{"openmp_wait", "OpenMP waiting", func(u *usage) *float64 { return &u.openMPWait }},
	{"io", "I/O", func(u *usage) *float64 { return &u.io }},
	{"blocked", "blocked", func(u *usage) *float64 { return &u.blocked }},
	{"core_wait", "waiting for a core", func(u *usage) *float64 { return &u.queued }},
}

func (r *run) verdict() *document.Verdict {
	if r.Run.Imported || r.mean.elapsed <= 0 {
		return nil
	}
	v := &document.Verdict{Elapsed: r.mean.elapsed, Efficiencies: r.efficiencies()}
	for _, part := range parts {
		if seconds := *part.of(&r.mean); seconds >= 1e-6*v.Elapsed {
			v.Parts = append(v.Parts,
				document.Part{Key: part.key, Label: part.label, Seconds: seconds, Percent: 100 * r.share(seconds)})
		}
	}
	return v
}

// efficiencies follows POP's multiplicative model: OpenMP's are of the time outside MPI, so all the factors multiply.
func (r *run) efficiencies() []document.Efficiency {
	list := []document.Efficiency{}
	add := func(key, label string, value float64) {
		list = append(list, document.Efficiency{Key: key, Label: label, Value: min(value, 1), Low: value < lowEfficiency})
	}
	longest := r.most(func(p *pe) float64 { return p.useful() })
	if elapsed := r.most(func(p *pe) float64 { return p.elapsed - p.mpiStart }); len(r.pes) > 1 && longest > 0 {
		add("parallel", "MPI parallel", r.mean.useful()/elapsed)
		add("load_balance", "MPI load balance", r.mean.useful()/longest)
		add("communication", "MPI communication", longest/elapsed)
	}
	if all, threads := r.allRegions(), r.threads(); all.entries > all.teams && all.work > 0 {
		serial := max(r.mean.useful()-all.seconds, 0)
		inTeams := serial + all.work + all.wait
		available := max(threads*(serial+all.seconds), inTeams)
		balanced := max(inTeams-sum(r.regions, func(g region) float64 { return g.imbalance * g.threads() }), serial+all.work)
		add("openmp_parallel", "OpenMP parallel", (serial+all.work)/available)
		add("openmp_serial", "OpenMP serial", inTeams/available)
		add("openmp_load_balance", "OpenMP load balance", balanced/inTeams)
		add("openmp_scheduling", "OpenMP scheduling", (serial+all.work)/balanced)
	}
	return list
}

func (r *run) threads() float64 { return max(r.overPEs(func(p *pe) float64 { return p.team }), 1) }

func (r *run) allRegions() (all region) {
	for _, g := range r.regions {
		all.add(g, 1)
	}
	return all
}
