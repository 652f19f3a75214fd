package advice

import (
	"fmt"

	"pat/reports/internal/document"
	"pat/reports/internal/machine"
)

// The thresholds. Shares are from 0 to 1, and times in seconds. After a change run: go test ./reports -update
const (
	leastShare    = 0.02 // of the run, for any finding
	leastSeconds  = 0.02
	lowEfficiency = 0.8

	enoughSamples = 100
	manyCut       = 0.1
	manyUnnamed   = 0.2
	busyMachine   = machine.Busy
	namedSamples  = 20 // the fewest on which code is blamed

	slowNodeFactor = 1.15
	smallMessage   = 4096
	manyMessages   = 1000
	messageCost    = 5e-6 // the most that the latency of a message is taken to cost
	smallRegion    = 20e-6
	manyRegions    = 1000
	teamCost       = 50e-6 // the most that starting and ending a team is taken to cost
	smallTransfer  = 1024
	manyTransfers  = 1000
	loneIO         = 0.9
	faultCost      = 10e-6 // the most that a page fault is taken to cost
	churn          = 3     // times the high-water mark that was faulted in
	hotLoop        = 0.03
	wideVector     = 256
	hotCall        = 0.05
	tinyFunction   = 30 // instructions

	// What a compiler will gain cannot be bounded from a profile. These are modest shares of the code's time,
	// so that a guess does not outrank a measured loss of its own size.
	optimisingGain = 0.5
	strideGain     = 0.5
	vectorGain     = 0.3
	widerGain      = 0.2
	inliningGain   = 0.4
)

// rule raises at most one finding. It need not fill in what its row says.
type rule struct {
	kind   string
	judge  func(*run) *document.Finding
	of     subject
	least  float64 // the share of the run that the finding must save
	table  string  // where the evidence is
	when   string
	saving string
}

var sprintf = fmt.Sprintf

// doubts concern the measurement, and come before all else.
var doubts = []rule{
	{"missing-rank", missingRanks, nil, 0, "nids", "Some ranks left no data", ""},
	{"open-wait", openWait, nil, 0, "blocked", "The program was killed, or still runs, inside a wait. It names the place", ""},
	{"few-samples", fewSamples, nil, 0, "",
		sprintf("There are under %d samples, and the run did not mostly wait", enoughSamples), ""},
	{"cut-stacks", cutStacks, nil, 0, "calltree", sprintf("%s of the samples lack their outer callers", percent(manyCut)), ""},
	{"no-debug-info", noDebugInfo, nil, 0, "samp_profile+src",
		sprintf("%s of the samples are in user code that was built without `-g`", percent(manyUnnamed)), ""},
}

// faults are ranked by what they could save.
var faults = []rule{
	{"rank-imbalance", rankImbalance, ofMPI, 0.05, "load_balance_function",
		"One rank works longer than the mean. It names the function with the most excess", "That excess, as far as others wait"},
	{"slow-node", slowNode, ofMPI, leastShare, "nids",
		sprintf("Of three nodes or more, a few take %g times the median on every rank and in every hot function", slowNodeFactor),
		"Their excess over the slowest other node"},
	{"small-messages", smallMessages, ofMPI, 0.05, "mpi_sm_callers",
		sprintf("A rank sends %s messages of under %s bytes", count(manyMessages), count(smallMessage)),
		sprintf("Their share of point-to-point time, and at most %s each", duration(messageCost))},
	{"collectives", collectives, ofMPI, 0.1, "mpi_time", "Collectives take time that imbalance does not explain", "That time"},
	{"mpi-waits", mpiWaits, ofMPI, 0.1, "mpi_time", "So do sends, receives and waits, beyond their small messages", "That time"},

	{"openmp-imbalance", threadImbalance, ofUseful, 0.05, "omp_threads", "Some threads of a region always have more to do",
		"The work of the busiest thread, less the mean"},
	{"openmp-serial", serialFraction, ofUseful, 0.1, "omp",
		"A program with teams computes outside them. It names the hottest function there",
		"What the team would save on that time"},
	{"openmp-small-regions", smallRegions, ofUseful, 0.05, "omp",
		sprintf("A region starts %s times, with under %s of work a thread", count(manyRegions), duration(smallRegion)),
		sprintf("Its time that was not work, and at most %s a start", duration(teamCost))},
	{"openmp-locks", teamLocks, ofUseful, 0.05, "locks",
		"Threads of a region wait for a critical section, a lock or their turn. It names the place that waited, and the holder",
		"Their mean wait"},
	{"openmp-waits", teamWaits, ofUseful, 0.1, "omp",
		"Threads wait in larger regions, and imbalance does not explain it; or the runtime is slow to hand out their work",
		"That wait"},
	{"lock-contention", lockContention, ofLocks, 0.05, "locks",
		"Threads wait for locks. It names the place that waited, and the one that held the lock", "The mean wait of those threads"},
	{"shared-cores", sharedCores, ofWhole, 0.05, "affinity", "Busy threads or ranks outnumber the cores that they may use",
		"The wait for a core that this explains"},

	{"small-io", smallIO, ofIO, leastShare, "io",
		sprintf("A file takes %s calls of under %s bytes on average", count(manyTransfers), count(smallTransfer)), "Their time"},
	{"one-rank-io", oneRankIO, ofIO, 0.05, "io", sprintf("One rank of several has %s of the time in I/O", percent(loneIO)),
		"What an even division would save"},
	{"slow-io", slowIO, ofIO, 0.1, "io", "Other I/O takes long", "Its time"},
	{"formatted-io", formattedIO, ofCPU, 0.1, "callers+src", "Turning numbers into text, or back, takes long", "Its time"},
	{"blocked", blockedTime, ofBlocked, 0.1, "program_usage", "The program is off the CPU, and not for MPI, OpenMP, I/O, a lock or a core. It names where",
		"That time"},

	{"page-faults", pageFaults, ofKernel, 0.05, "program_usage",
		sprintf("The kernel is busy with page faults. From %d times the high-water mark on, they are put down to `malloc`",
			churn),
		sprintf("System time outside I/O and MPI, and at most %s a fault", duration(faultCost))},
	{"system-time", systemTime, ofKernel, 0.1, "program_usage", "The kernel is busy with something else. It names a routine only for samples that fell in its system calls", "The rest of that system time"},
	{"allocation", allocation, ofCPU, 0.1, "callers+src", "`malloc`, `free` and their kin are hot", "Their time, less page faults"},

	{"unoptimised", unoptimised, ofCompute, 0.05, "samp_profile", "Hot code was compiled with no `-O`, or with `-O0`",
		sprintf("A guess: %s of its time", percent(optimisingGain))},
	{"strided-loops", stridedLoops, ofCompute, 0.04, "samp_loops",
		sprintf("Innermost loops with %s of the run each, beyond all system time, jump 1 KiB or more a trip", percent(hotLoop)),
		sprintf("A guess: %s of their time", percent(strideGain))},
	{"scalar-loops", scalarLoops, ofCompute, 0.04, "samp_loops",
		sprintf("Others with %s do floating-point arithmetic on one value at a time", percent(hotLoop)),
		sprintf("A guess: %s of their time", percent(vectorGain))},
	{"narrow-vectors", narrowVectors, ofCompute, 0.04, "samp_loops",
		sprintf("Other loops use vectors of under %d bits, and the CPU has that width", wideVector),
		sprintf("A guess: %s of their time", percent(widerGain))},
	{"tiny-calls", tinyCalls, ofCompute, leastShare, "callers+src",
		sprintf("A function of at most %d instructions, with no loop or call, has %s of the run", tinyFunction, percent(hotCall)),
		sprintf("A guess: %s of its time", percent(inliningGain))},
}

// remarks are no fault of the program, and come last.
var remarks = []rule{
	{"busy-machine", busy, nil, 0, "program_usage",
		sprintf("The program waits for a core %s of the time, though it has cores enough", percent(busyMachine)), ""},
}
