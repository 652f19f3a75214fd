package advice

import (
	"context"
	"slices"

	"pat/internal/experiment"
	"pat/reports/internal/limits"
	"pat/reports/internal/machine"
	"pat/reports/internal/scan"
	"pat/reports/internal/summary"
)

// run is what the rules read. Times are seconds, and they and counts are means over the PEs unless a comment says otherwise.
type run struct {
	*experiment.Experiment
	machine   *machine.Machine
	path      string                             // for commands
	plan      string                             // the file of options for tracing, if there is one
	groups    []string                           // of each function
	secondsOf [experiment.MaxMetrics + 1]float64 // for an amount of 1, by metric
	sites     []site                             // of each context
	pes       []*pe
	nodes     []*node
	sums
	mean    usage
	stretch float64 // wall seconds for each second of CPU time, which is over 1 on a busy machine
	crowd   crowd
	slow    laggard // nodes
	slowest laggard // the PE with the most work, of those on no slow node

	drivers []int32 // of each context, the outermost function of a device's driver; nil in a run with neither
	cards   []*machine.Device
	work    []work

	causes   []*cause  // of the waits for messages
	culprits []culprit // of the first few
	onPath   []onPath  // of each PE; nil without a trace

	hotLoops    []hotLoop      // by time; only a run with logs has any
	unoptimised map[int32]bool // by function, once asked

	packaged []bool       // of each module
	python   []pythonSite // of each context; nil without Python
}

// sums are what the readers of the blocks add up.
type sums struct {
	seconds  []float64 // for each context, the time that its samples would take of the run on a quiet machine
	inKernel []float64 // the part of that which fell in system calls
	samples  []float64 // for each context, in all PEs
	calls    []call
	waits    map[waitKey]float64
	devices  map[experiment.ContextID]deviceSums
	regions  []region // for each of Parallels, and then one for those that have no name
	sent     float64  // bytes with a known destination
	sentAway float64  // those that went to another node
}

// region is the totals of an OpenMP region. Its queue and its contention are parts of its wait.
type region struct {
	seconds, imbalance, teams, entries, work, wait, queue, contention float64
	// What these cost the run. Overhead is the wait beyond imbalance and the queue.
	sureImbalance, queuing, contending, overhead float64
}

func (g region) threads() float64 { return max(ratio(g.entries, g.teams), 1) }

// Survey gathers what the rules need of a run. It takes part in one reading of the values, and is then judged.
type Survey struct {
	run     *run
	nodeOf  map[int32]*node // by world rank
	readers []*reader
	loops   *limits.Survey // nil without logs
}

// NewSurvey prepares a run.
func NewSurvey(of summary.Run) *Survey {
	r := &run{Experiment: of.Experiment, machine: of.Machine, path: of.Path, plan: of.Plan, unoptimised: map[int32]bool{}}
	for _, m := range experiment.Metrics() {
		r.secondsOf[m] = r.Run.TimeOf(m).Seconds()
	}
	r.locate()
	r.locateDrivers()
	r.listPEs()
	s := &Survey{run: r, nodeOf: map[int32]*node{}}
	for _, p := range r.pes {
		s.nodeOf[int32(p.number)] = p.node
	}
	if r.Run.Trace != nil {
		r.onPath = make([]onPath, len(r.pes))
	}
	if r.hasLogs() {
		s.loops = limits.NewSurvey(of.Experiment, of.Machine)
	}
	return s
}

// NewReader implements scan.Consumer.
func (s *Survey) NewReader() scan.Reader {
	rd := &reader{r: s.run, sums: s.run.newSums(), nodeOf: s.nodeOf, teams: make([]team, len(s.run.Parallels)+1)}
	s.readers = append(s.readers, rd)
	waits := &waitReader{reader: rd}
	var own scan.Reader = waits
	if s.run.drivers != nil {
		own = &deviceReader{waitReader: waits}
	}
	all := readers{own}
	if len(s.run.pes) > 1 && len(s.run.calls) > 0 {
		all = append(all, &delayReader{s.run, map[int32]link{}, map[int32]effort{}})
	}
	if s.run.onPath != nil {
		all = append(all, pathReader{s.run})
	}
	if s.loops != nil {
		all = append(all, s.loops.NewReader())
	}
	return all
}

// readers share their blocks.
type readers []scan.Reader

func (list readers) Take(block, process int, values []experiment.Value) {
	for _, rd := range list {
		rd.Take(block, process, values)
	}
}

func (list readers) EndBlock() {
	for _, rd := range list {
		rd.EndBlock()
	}
}

// conclude merges the readers, and works out what several rules share.
func (s *Survey) conclude(ctx context.Context) (*run, error) {
	r := s.run
	if r.seconds != nil { // the table of causes has asked already
		return r, nil
	}
	r.sums = r.newSums()
	for _, rd := range s.readers {
		r.sums.add(rd.sums, 1/float64(max(len(r.pes), 1)))
	}
	r.account()
	r.findCrowd()
	r.listWork()
	if s.loops != nil {
		r.takeLoops(s.loops.Loops())
	}
	if err := r.findLaggards(ctx); err != nil {
		return nil, err
	}
	return r, r.findCulprits(ctx)
}

func (r *run) newSums() sums {
	return sums{seconds: make([]float64, len(r.Contexts)), samples: make([]float64, len(r.Contexts)),
		inKernel: make([]float64, len(r.Contexts)), calls: slices.Clone(r.calls),
		waits: map[waitKey]float64{}, devices: map[experiment.ContextID]deviceSums{}, regions: make([]region, len(r.Parallels)+1)}
}

func (s *sums) add(other sums, weight float64) {
	for i := range s.seconds {
		s.seconds[i] += weight * other.seconds[i]
		s.inKernel[i] += weight * other.inKernel[i]
		s.samples[i] += other.samples[i]
	}
	for key, amount := range other.waits {
		s.waits[key] += weight * amount
	}
	for id, more := range other.devices {
		d := s.devices[id]
		d.add(more, weight)
		s.devices[id] = d
	}
	for i := range s.calls {
		s.calls[i].add(other.calls[i].callSums, weight)
	}
	for i := range s.regions {
		s.regions[i].add(other.regions[i], weight)
	}
	s.sent += weight * other.sent
	s.sentAway += weight * other.sentAway
}

func (c *callSums) add(other callSums, weight float64) {
	c.seconds += weight * other.seconds
	c.waiting += weight * other.waiting
	c.calls += weight * other.calls
	c.messages += weight * other.messages
	c.smallMessages += weight * other.smallMessages
	c.bytes += weight * other.bytes
}

func (g *region) add(other region, weight float64) {
	g.seconds += weight * other.seconds
	g.imbalance += weight * other.imbalance
	g.sureImbalance += weight * other.sureImbalance
	g.teams += weight * other.teams
	g.entries += weight * other.entries
	g.work += weight * other.work
	g.wait += weight * other.wait
	g.queue += weight * other.queue
	g.contention += weight * other.contention
	g.queuing += weight * other.queuing
	g.contending += weight * other.contending
	g.overhead += weight * other.overhead
}
