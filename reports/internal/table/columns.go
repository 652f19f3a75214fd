package table

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// item is a choice for -d: a quantity, the ratio of two, a text, or a family of other items.
type item struct {
	names   string // the short name, then its aliases
	heading string
	about   string
	scale   scale // where the unit of its metric does not tell
	of, per *quantity
	text    func(*row) string
	family  func(*experiment.Experiment) []*item

	sampled string // the item that takes its place in a sampling run
	needs   string // the run that would give it data
	sparse  bool   // 0 means unknown
	absent  absence
}

// absence says what becomes of a column that has no data at all.
type absence int

const (
	kept absence = iota
	keptIfTraced
	dropped
)

// scale turns a quantity into a number for people.
type scale struct {
	unit     document.Unit
	divisor  float64
	decimals int
}

var (
	inCounts    = scale{document.Count, 1, 1}
	inWholes    = scale{document.Count, 1, 0}
	inSeconds   = scale{document.Seconds, 1e9, 6}
	inBytes     = scale{document.Bytes, 1, 1}
	inMemory    = scale{document.MiBytes, 1 << 20, 1}
	inMiBytes   = scale{document.MiBytes, 1 << 20, 6}
	inMiBPerSec = scale{document.MiBPerSec, (1 << 20) / 1e9, 6}
	inRatio     = scale{document.Ratio, 1, 2}
	inPercent   = scale{document.Percent, 0.01, 1}
	inJoules    = scale{document.Joules, 1e6, 3}
	inWatts     = scale{document.Watts, 1e6 / 1e9, 1}
	inWords     = scale{unit: document.Text}
)

const (
	needsSamples  = "The run took no samples. Run for longer, or lower PAT_RT_SAMPLING_INTERVAL."
	needsTracing  = "It takes a traced run: build with pat-build -O DIR/build-options.apa, -u or -T, and run again."
	needsLoops    = "It takes a run with traced loops: build with pat-build -O DIR/build-options.apa or -L, and run again."
	needsMPI      = "It takes a run of an MPI program that makes such calls."
	needsReads    = "It takes a run that reads files."
	needsWrites   = "It takes a run that writes files."
	needsCounters = "It takes a run with counters: set PAT_RT_PERFCTR, on a machine that offers them."
	needsRegions  = "It takes a run of a program with OpenMP parallel regions."
	needsAPI      = "It takes a run of a program that calls PAT_region_begin or PAT_region_push."
	needsEnergy   = "It takes a run on nodes whose meters, in /sys/class/powercap, you are allowed to read."
	needsHeap     = "It takes a run with -g heap, given to pat-build or pat-run."
	needsWaits    = "It takes a run in which a thread left the CPU, and that was neither monitored nor attached to."
	needsTrace    = "It takes a trace in which that occurs: set PAT_RT_SUMMARY=0, and run again."
	needsRun      = "It takes a run that Pat measured; a pprof profile says nothing of processes."
)

var (
	pathTime          = ofMetric(experiment.CriticalTime)
	estimatedPathTime = &quantity{metric: experiment.CriticalTime, estimated: true}
)

var items = slices.Concat([]*item{
	{names: "sa samples", heading: "Samp", about: "samples", of: samples, needs: needsSamples},
	{names: "ti time", heading: "Time", about: "traced time", of: wallTime, sampled: "sa", needs: needsTracing},
	{names: "cr critical_path", heading: "Path Time", about: "time on the critical path", of: pathTime,
		needs: needsTrace},
	{names: "xs exact_late_sender", heading: "Exact Late Sender", about: "a trace's waits for a send to begin",
		of: ofMetric(experiment.LateSenderTime), needs: needsTrace},
	{names: "xr exact_late_receiver", heading: "Exact Late Receiver", about: "its waits for a receive to be posted",
		of: ofMetric(experiment.LateReceiverTime), needs: needsTrace},
	{names: "xm exact_late_member", heading: "Exact Late Member", about: "its waits for a rank to enter a collective",
		of: ofMetric(experiment.LateMemberTime), needs: needsTrace},
	{names: "tr calls traces", heading: "Calls", about: "calls", of: calls, needs: needsTracing, sparse: true,
		absent: keptIfTraced},
	{names: "is", heading: "Incl Samp", about: "samples, with those of callees", of: inclusiveSamples, needs: needsSamples},
	{names: "it", heading: "Incl Time", about: "traced time, with that of callees", of: inclusiveTime, sampled: "is",
		needs: needsTracing}, {names: "LS", heading: "Loop Incl Samp",
		about: "samples in a loop, its inner loops and its callees", of: inclusiveSamples, needs: needsSamples},
	{names: "sl", heading: "Samp (Loop Adj.)", about: "samples in a loop's own instructions", of: samples.in(inLoop),
		needs: needsSamples},
	{names: "LT", heading: "Loop Incl Time", about: "time in a loop, its inner loops and its callees", of: inclusiveTime,
		sampled: "LS", needs: needsLoops},
	{names: "tl", heading: "Time (Loop Adj.)", about: "time in a loop, less its inner loops and callees",
		of: wallTime.in(inLoop), sampled: "sl", needs: needsLoops},
	{names: "Lc", heading: "Loop Hit", about: "entries to a loop", of: calls.in(isLoop), needs: needsLoops, sparse: true,
		absent: keptIfTraced},
	{names: "La", heading: "Loop Trips Avg", about: "mean trips of one entry", scale: inCounts, of: ofMetric(experiment.Trips),
		per: tripEntries, needs: needsLoops, absent: keptIfTraced},
	{names: "Lm", heading: "Loop Trips Min", about: "least trips of one entry", scale: inWholes,
		of: ofMetric(experiment.TripsMin), per: tripEntries, needs: needsLoops, absent: keptIfTraced},
	{names: "LM", heading: "Loop Trips Max", about: "most trips of one entry", scale: inWholes, of: ofMetric(experiment.TripsMax),
		per: tripEntries, needs: needsLoops, absent: keptIfTraced},
	{names: "Ln", heading: "Loop Notes", about: "what the machine code of a loop is", scale: inWords,
		text: loopNotes},
	{names: "Wt", heading: "Logged Time", about: "time in the loops whose work was logged", of: loggedTime, needs: needsLogs},
	{names: "Wc", heading: "Logged%", about: "Wt as a share of ti", scale: inPercent, of: loggedTime, per: wallTime, needs: needsLogs},
	{names: "Wf", heading: "GFLOP/s", about: "their floating-point operations a second", scale: inGFLOPS, of: flops,
		per: workingTime, needs: needsLogs},
	{names: "Wr", heading: "All GB/s", about: "what they load and store a second, from any level", scale: inGBPerSec, of: movedBytes,
		per: workingTime, needs: needsLogs},
	{names: "Wb", heading: "Memory GBytes", about: "what they are estimated to move from and to memory", scale: inGBytes,
		of: memoryBytes, needs: needsLogs},
	{names: "Wm", heading: "Memory GB/s", about: "Wb a second", scale: inGBPerSec, of: memoryBytes, per: workingTime, needs: needsLogs},
	{names: "Wp", heading: "Memory Ceiling%", about: "Wm as a share of a PE's part of its node's bandwidth", scale: inPercent,
		of: roofTime, per: workingTime, needs: needsLogs},
	{names: "si", heading: "Interp. Samp", about: "samples in Python's interpreter", of: samples.in(inInterpreter), needs: needsPython},
	{names: "sn", heading: "Native Samp", about: "samples in the extensions and libraries that Python code calls",
		of: samples.in(belowPython), needs: needsPython},
	{names: "tI", heading: "Interp. Time", about: "traced time in Python's interpreter", of: wallTime.in(inInterpreter),
		sampled: "si", needs: needsPython},
	{names: "tN", heading: "Native Time", about: "traced time in the extensions and libraries that Python code calls",
		of: wallTime.in(belowPython), sampled: "sn", needs: needsPython},
	{names: "ft", heading: "File Time", about: "time in calls on files, in sampling runs too", of: fileTime, needs: needsReads},
	{names: "mt", heading: "MPI Time", about: "time in MPI calls, in sampling runs too",
		of: ofMetric(experiment.Time, experiment.LaunchWait).in(inMPI), needs: needsMPI},
	{names: "mn", heading: "MPI Calls", about: "MPI calls", of: calls.in(isMPICall), needs: needsMPI, sparse: true},
	{names: "mb", heading: "MPI Msg Bytes", about: "bytes sent", of: messageBytes, needs: needsMPI, absent: dropped},
	{names: "mc", heading: "MPI Msg Count", about: "messages sent", of: messages, needs: needsMPI, absent: dropped},
	{names: "ma", heading: "Avg MPI Msg Size", about: "bytes a message", scale: inBytes, of: messageBytes, per: messages,
		needs: needsMPI, absent: dropped},
	{names: "mw", heading: "Wait Time", about: "time that sends and receives waited for their partners, estimated", of: messageWait,
		needs: needsExchanges},
	{names: "ms", heading: "Late Sender", about: "the part of mw in receives", of: ofMetric(experiment.LateSender), needs: needsExchanges},
	{names: "mr", heading: "Late Receiver", about: "the part of mw in sends", of: ofMetric(experiment.LateReceiver), needs: needsExchanges},
	{names: "mx", heading: "Transfer Time", about: "the rest of their time", of: ofMetric(experiment.TransferTime), needs: needsExchanges},
	{names: "mp", heading: "Time", about: "mw and mx together, measured", of: exchangeTime, needs: needsExchanges},
	{names: "mW", heading: "Exact Wait", about: "mw as a full trace has it",
		of: ofMetric(experiment.LateSenderTime, experiment.LateReceiverTime), needs: needsExchanges, absent: dropped},
	{names: "mS", about: "messages in each size bin that has any", family: sizeItems,
		needs: needsMPI}, {names: "ot", heading: "Time",
		about: "wall time in OpenMP regions and outside them, in sampling runs too",
		of:    ofMetric(experiment.TeamTime, experiment.SerialTime), needs: needsRegions},
	{names: "oi", heading: "Imb. Time", about: "the work of a region's busiest thread, less the mean",
		of: ofMetric(experiment.TeamImbalance), needs: needsRegions, sparse: true},
	{names: "oc", heading: "Calls", about: "teams started for a region", of: teams, needs: needsRegions, sparse: true},
	{names: "on", heading: "Threads", about: "their mean size", scale: inCounts, of: ofMetric(experiment.TeamEntries), per: teams,
		needs: needsRegions},
	{names: "ow", heading: "Work", about: "threads' time in a region's body and tasks", of: ofMetric(experiment.TeamWork),
		needs: needsRegions, sparse: true},
	{names: "ob", heading: "Wait", about: "the rest of their time in it, mostly at barriers", of: teamWait, needs: needsRegions},
	{names: "oq", heading: "Lock Wait", about: "the part of ob that was for critical sections, locks and turns",
		of: ofMetric(experiment.TeamQueue), needs: needsRegions, sparse: true},
	{names: "oW", heading: "Wait%", about: "ob as a share of ow and ob", scale: inPercent, of: teamWait,
		per: ofMetric(experiment.TeamWork, experiment.TeamWait), needs: needsRegions}, {names: "gt", heading: "Time",
		about: "wall time in API regions, in sampling runs too", scale: inSeconds, of: wallTime.in(inRegion), needs: needsAPI},
	{names: "gn", heading: "Calls", about: "entries to an API region", of: calls.in(isRegion), needs: needsAPI, sparse: true},
	{names: "gs", heading: "Samp", about: "samples in API regions", of: samples.in(inRegion),
		needs: needsAPI}, {names: "rt", heading: "Read Time", about: "time reading files", of: readTime, needs: needsReads},
	{names: "rb", heading: "Read MiBytes", about: "data read", scale: inMiBytes, of: readBytes, needs: needsReads},
	{names: "rR", heading: "Read Rate MiBytes/sec", about: "rb over rt", scale: inMiBPerSec, of: readBytes, per: readTime},
	{names: "rd", heading: "Reads", about: "calls that read", of: reads, needs: needsReads},
	{names: "rC", heading: "Bytes/ Call", about: "bytes a read", scale: inBytes, of: readBytes, per: reads},
	{names: "wt", heading: "Write Time", about: "time writing files", of: writeTime, needs: needsWrites},
	{names: "wb", heading: "Write MiBytes", about: "data written", scale: inMiBytes, of: writeBytes, needs: needsWrites},
	{names: "wR", heading: "Write Rate MiBytes/sec", about: "wb over wt", scale: inMiBPerSec, of: writeBytes, per: writeTime},
	{names: "wr", heading: "Writes", about: "calls that write", of: writes, needs: needsWrites},
	{names: "wC", heading: "Bytes/ Call", about: "bytes a write", scale: inBytes, of: writeBytes,
		per: writes}, {names: "ab", heading: "Allocated MiBytes", about: "heap memory allocated in all", scale: inMiBytes,
		of: ofMetric(experiment.BytesAllocated), needs: needsHeap},
	{names: "pb", heading: "Heap HiWater MiBytes", about: "heap memory held when a process held the most", scale: inMiBytes,
		of: ofMetric(experiment.BytesAtPeak), needs: needsHeap},
	{names: "lb", heading: "Not Freed MiBytes", about: "heap memory never freed", scale: inMiBytes,
		of: ofMetric(experiment.BytesLeaked), needs: needsHeap},
	{names: "lk", heading: "Not Freed Blocks", about: "the blocks that it lies in", of: ofMetric(experiment.BlocksLeaked),
		needs: needsHeap}, {names: "pt", heading: "Process Time", about: "wall time of a PE", scale: inSeconds, of: processTime,
		needs: needsRun},
	{names: "hm", heading: "Process HiMem (MiBytes)", about: "most resident memory", scale: inMemory, of: highWater,
		needs: needsRun},
	{names: "ut", heading: "User Time", about: "CPU time outside the kernel", scale: inSeconds, of: userTime, needs: needsRun},
	{names: "kt", heading: "System Time", about: "CPU time in the kernel", scale: inSeconds, of: systemTime, needs: needsRun},
	{names: "cp", heading: "CPU Time", about: "CPU time of threads", scale: inSeconds, of: cpuTime, needs: needsRun},
	{names: "bt", heading: "Blocked Time", about: "time that a thread, or a PE's first, slept or waited for a device",
		scale: inSeconds, of: blockedTime, needs: needsRun},
	{names: "qt", heading: "Core Wait Time", about: "time that a thread, or a PE's first, waited for a core", scale: inSeconds,
		of: queuedTime, needs: needsRun},
	{names: "bl blocked", heading: "Off-CPU Time", about: "time off the CPU by call path, of all threads but idle ones",
		of: offCPUTime, needs: needsWaits},
	{names: "bo", heading: "Open Waits", about: "waits that never ended", of: openWaits, needs: needsWaits, sparse: true,
		absent: dropped},
	{names: "bi idle", heading: "Idle Time", about: "time of threads that wait for work, or for measured threads and processes",
		of: ofMetric(experiment.IdleTime), needs: "No thread was idle."},
	{names: "bh", heading: "Lock Wait Time", about: "time waiting for locks, spinning included, by holder",
		of: ofMetric(experiment.LockHeld), needs: "No thread waited for a lock."},
	{names: "pf", heading: "Minor Page Faults", about: "page faults served from memory", scale: inCounts, of: minorFaults,
		needs: needsRun},
	{names: "pF", heading: "Major Page Faults", about: "page faults served from a disk", scale: inCounts, of: majorFaults,
		needs: needsRun},
	{names: "nt", heading: "Threads", about: "threads that took part in the work", scale: inCounts, of: threadCount},
	{names: "co", heading: "Cores", about: "the cores that a thread may run on", scale: inWords, text: allowedCores},
	{names: "sh", heading: "Sharing", about: "busy threads that outnumber those cores", scale: inWords, text: sharedCores},
	{names: "ep", heading: "Processor Energy (J)", about: "energy of a node's processors", scale: inJoules, of: packageEnergy,
		needs: needsEnergy, sparse: true},
	{names: "em", heading: "Memory Energy (J)", about: "energy of its memory", scale: inJoules, of: memoryEnergy,
		needs: needsEnergy, absent: dropped},
	{names: "ew", heading: "Node Power (W)", about: "the mean power of both", scale: inWatts, of: nodeEnergy, per: meteredTime,
		needs: needsEnergy},
	{names: "ev sampled_events", heading: "Events", about: "the events of samples on a counter's overflow", of: sampledEvents,
		needs: needsOverflow},
	{names: "P counters", about: "each counter, and the rates that follow from them", family: counterItems, needs: needsCounters},
}, deviceItems)

// allItems adds a column, under the metric's name, for each metric that no row of items shows.
var allItems = sync.OnceValue(func() []*item {
	all := slices.Clip(items)
	for _, m := range experiment.Metrics() {
		shows := func(q *quantity) bool {
			return q != nil && q.fromValues() && (q.metric == m || slices.Contains(q.plus, m))
		}
		if !slices.ContainsFunc(items, func(i *item) bool { return shows(i.of) || shows(i.per) }) {
			info := m.Info()
			all = append(all, &item{names: info.Name, heading: info.Name, about: info.About, of: ofMetric(m)})
		}
	}
	for _, i := range all {
		if i.scale == (scale{}) && i.of != nil {
			i.scale = scales[i.of.metric.Info().Unit]
		}
	}
	return all
})

var scales = map[experiment.Unit]scale{experiment.Count: inCounts, experiment.Nanoseconds: inSeconds, experiment.Bytes: inBytes}

// unusedItems are CrayPat's, and mean nothing to Pat.
var unusedItems = strings.Fields("Tc tt Hm LU Lz")

func (i *item) key() string { return firstWord(i.names) }

// plain tells whether the item has forms: a share, an imbalance and so on.
func (i *item) plain() bool { return i.of != nil && i.per == nil }

func sizeItems(*experiment.Experiment) (family []*item) {
	for bin := range int32(len(experiment.SizeBins) + 1) {
		inBin := func(c *code, id experiment.ContextID) bool { return c.bins[id] == bin }
		family = append(family, &item{names: fmt.Sprintf("mS%d", bin), heading: binName(int(bin)) + " Count", scale: inCounts,
			of: messages.in(inBin), needs: needsMPI, absent: dropped})
	}
	return family
}

func loopNotes(r *row) string {
	if r.division == nil || r.division.key() != "lo" || r.blank {
		return ""
	}
	loop := r.plan.code.Loops[r.id]
	var notes []string
	note := func(holds bool, text string) {
		if holds {
			notes = append(notes, text)
		}
	}
	note(!loop.Innermost, "outer")
	note(loop.Innermost && loop.VectorBits == 0, "scalar")
	note(loop.Innermost && loop.VectorBits > 0, fmt.Sprintf("vector %d-bit", loop.VectorBits))
	note(loop.Unrolled, "unrolled")
	note(loop.Innermost && loop.HasCalls, "calls")
	note(loop.Innermost && loop.HasDivisions, "divides")
	return strings.Join(notes, ", ")
}
