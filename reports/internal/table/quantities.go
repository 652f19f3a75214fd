package table

import (
	"pat/internal/experiment"
	"pat/reports/internal/limits"
	"pat/reports/internal/machine"
)

// quantity is something that the engine adds up for every row. Columns are computed from quantities.
// It comes from the values of a metric, or else from the facts about a PE or a thread.
type quantity struct {
	metric    experiment.Metric
	plus      []experiment.Metric                         // others that are added to it
	where     func(c *code, id experiment.ContextID) bool // nil takes every context
	weight    func(c *code, l *limits.Loop) float64       // see bandwidth.go
	ofPE      func(p *machine.PE) float64
	ofThread  func(t experiment.Thread) float64
	estimated bool // takes only the values that are estimates
	inclusive bool // also goes, once, to the rows of the contexts above
	timed     bool // threads combine as aggr_th says, and do not simply add up
	leading   bool // a PE has the amount of its first thread
	own       bool // in a call tree, leaves out the functions below
	extreme   bool // combines by maximum
	least     bool // an extreme that is kept as ceiling minus the amount, so that 0 still means no data
}

// ceiling leaves every whole number below it exact in a float64.
const ceiling = 1 << 52

func (q *quantity) fromValues() bool { return q.ofPE == nil && q.ofThread == nil }

func (q *quantity) takes(c *code, f *fact) bool {
	return (!q.estimated || f.estimated) && (q.where == nil || q.where(c, f.context))
}

// ofMetric adds a metric up as its description says.
func ofMetric(m experiment.Metric, plus ...experiment.Metric) *quantity {
	info := m.Info()
	return &quantity{metric: m, plus: plus, timed: info.Clock != 0 && !info.Effort, own: info.Own,
		extreme: info.Rule != experiment.Sum, least: info.Rule == experiment.Least}
}

// in takes other contexts.
func (q quantity) in(where func(*code, experiment.ContextID) bool) *quantity {
	q.where = where
	return &q
}

func (q quantity) withCallees() *quantity {
	q.inclusive = true
	return &q
}

func (q *quantity) isSampled() bool { return q != nil && q.fromValues() && q.metric.IsSampled() }

// These are shared among columns. A plan keeps each once.
var (
	samples          = ofMetric(experiment.Samples)
	inclusiveSamples = samples.withCallees()
	wallTime         = ofMetric(experiment.Time)
	inclusiveTime    = wallTime.withCallees()
	calls            = ofMetric(experiment.Calls).in(isCall)
	tripEntries      = ofMetric(experiment.TripEntries)
	teams            = ofMetric(experiment.Teams)
	teamWait         = ofMetric(experiment.TeamWait)
	messages         = ofMetric(experiment.Messages)
	messageBytes     = ofMetric(experiment.BytesSent)
	readBytes        = ofMetric(experiment.BytesRead)
	writeBytes       = ofMetric(experiment.BytesWritten)

	// A file's calls and times are those of all threads, as its bytes are.
	readTime  = &quantity{metric: experiment.Time, where: onFile(readsFile)}
	reads     = &quantity{metric: experiment.Calls, where: onFile(readsFile)}
	writeTime = &quantity{metric: experiment.Time, where: onFile(writesFile)}
	writes    = &quantity{metric: experiment.Calls, where: onFile(writesFile)}

	ownTime               = &quantity{metric: experiment.Time, own: true}
	estimatedTime         = &quantity{metric: experiment.Time, estimated: true, own: true}
	estimatedOutsideLoops = estimatedTime.in(func(c *code, id experiment.ContextID) bool { return !inLoop(c, id) })

	processTime = &quantity{ofPE: func(p *machine.PE) float64 { return float64(p.Elapsed()) }}
	highWater   = &quantity{ofPE: highestWater}
	userTime    = overProcesses(func(p *experiment.Process) int64 { return int64(p.User) })
	systemTime  = overProcesses(func(p *experiment.Process) int64 { return int64(p.System) })
	minorFaults = overProcesses(func(p *experiment.Process) int64 { return p.MinorFaults })
	majorFaults = overProcesses(func(p *experiment.Process) int64 { return p.MajorFaults })
	threadCount = &quantity{ofPE: func(p *machine.PE) float64 { return float64(p.Active) }}

	cpuTime     = &quantity{ofThread: func(t experiment.Thread) float64 { return float64(t.CPU) }}
	queuedTime  = &quantity{ofThread: func(t experiment.Thread) float64 { return float64(t.Runnable) }, leading: true}
	blockedTime = &quantity{ofThread: blocked, leading: true}

	packageEnergy = ofNode(func(p *experiment.Process) int64 { return p.PackageEnergy })
	memoryEnergy  = ofNode(func(p *experiment.Process) int64 { return p.MemoryEnergy })
	nodeEnergy    = ofNode(func(p *experiment.Process) int64 { return p.PackageEnergy + p.MemoryEnergy })
	meteredTime   = ofNode(func(p *experiment.Process) int64 { return min(p.PackageEnergy, 1) * int64(p.Elapsed) })
)

// ofNode shares out among the PEs of a node what each of them read from the node's own meters.
func ofNode(amount func(*experiment.Process) int64) *quantity {
	return &quantity{ofPE: func(p *machine.PE) float64 { return float64(amount(&p.Processes[0])) / float64(len(p.Node.PEs)) }}
}

func blocked(t experiment.Thread) float64 { return float64(max(t.Elapsed-t.CPU-t.Runnable, 0)) }

func highestWater(p *machine.PE) (bytes float64) {
	for _, process := range p.Processes {
		bytes = max(bytes, float64(process.HighWater))
	}
	return bytes
}

func overProcesses(amount func(*experiment.Process) int64) *quantity {
	return &quantity{ofPE: func(p *machine.PE) (sum float64) {
		for i := range p.Processes {
			sum += float64(amount(&p.Processes[i]))
		}
		return sum
	}}
}

func isLoop(c *code, id experiment.ContextID) bool { return c.Contexts[id].Kind == experiment.KindLoop }
func inLoop(c *code, id experiment.ContextID) bool { return c.sites[id].loop != none }

// isCall leaves out the entries to functions that have no row.
func isCall(c *code, id experiment.ContextID) bool {
	return c.Contexts[id].Kind.IsCalled() && !c.sites[id].hidden
}

func inMPI(c *code, id experiment.ContextID) bool {
	return experiment.GroupActivity(c.owners.Group(id)).IsMPI()
}

func isMPICall(c *code, id experiment.ContextID) bool {
	return experiment.GroupActivity(c.owners.Group(id)) == experiment.InMPI
}

func isRegion(c *code, id experiment.ContextID) bool {
	return c.Contexts[id].Kind == experiment.KindRegion
}

func inRegion(c *code, id experiment.ContextID) bool { return c.sites[id].region != none }
