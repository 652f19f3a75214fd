package advice

import (
	"fmt"

	"pat/reports/internal/document"
	"pat/reports/internal/machine"
	"pat/reports/internal/table"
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

	leastWait      = 0.05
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

	leastGain    = 0.05 // of the run, for a saving in code
	hotCode      = 0.1  // of the run, for a finding on code that promises none
	slightGain   = 0.15 // of a loop, below which vectors are not worth a change
	nearCeiling  = 0.6  // of its time, that a loop would keep
	mostCode     = 0.75 // of the computing
	tinyFunction = 60   // instructions
	mostNamed    = 3    // in a list

	hotPython      = 0.15 // of the run, for a finding on a script
	someBytecode   = 0.1  // of the interpreter's time on a line that loops; the rest is in its built-in functions
	hotInPackage   = 0.25 // of the run, in one function of an installed package
	someNumpy      = 0.25 // of a line with tiny calls
	mostlyOverhead = 0.5  // of that line, outside native loops
	somePerCall    = 0.1  // of that line, in code that runs once a call
	mainCallee     = 0.2  // of that line, in a native function that does its work
	slowImport     = 0.5
	busyBLAS       = 0.25 // of the CPU time, in a BLAS's own threads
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
	{"nameless-code", namelessCode, nil, 0, "callers",
		sprintf("%s of the samples are in [generated code](names.md#generated-code) that has no name", percent(manyUnnamed)), ""},
	{"no-debug-info", noDebugInfo, nil, 0, "samp_profile+src",
		sprintf("%s of the samples are in user code that was built without `-g`", percent(manyUnnamed)), ""},
}

// faults are ranked by what they could save.
var faults = []rule{
	{"late-rank", lateRank, ofMPI, leastWait, "mpi_wait",
		"Sends and receives wait for a rank's extra work, also through neighbours. It names the rank and the function",
		"The mean of the waiting that it caused, or the imbalance if that is the same rank's and more"},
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
	{"python-gil", gilQueue, ofLocks, leastShare, "blocked", "Python's threads wait for the GIL. It names the line that waits most",
		"Their mean wait, as far as there are cores for their work"},
	{"blas-threads", blasThreads, ofWhole, 0.05, "affinity", "The threads of the ranks' BLAS outnumber the cores",
		"The share of the CPU time in which they spin"},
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

	{"slow-imports", slowImports, ofImports, leastShare, "phases",
		sprintf("Each of several ranks imports Python's modules for %s and %s of the run", duration(slowImport), percent(hotPython)),
		"That time, less what goes on the installed packages that the run uses; or the compiling of source, if that is most of it"},
	{"page-faults", pageFaults, ofKernel, 0.05, "program_usage",
		sprintf("The kernel is busy with page faults, for %d times the high-water mark or more. They are put down to `malloc`", churn),
		sprintf("System time outside I/O and MPI, and at most %s a fault", duration(faultCost))},
	{"system-time", systemTime, ofKernel, 0.1, "program_usage", "The kernel is busy with something else. It names a routine only for samples that fell in its system calls", "The rest of that system time"},
	{"allocation", allocation, ofCPU, 0.1, "callers+src", "`malloc`, `free` and their kin are hot", "Their time, less page faults"},
}

// codeRule is a rule for what the program computes. Its saving is 0 where the evidence bounds none.
type codeRule struct {
	kind   string
	judge  func(*run) *lead
	table  string
	when   string
	saving string
}

var codeRules = []codeRule{
	{"unoptimised", unoptimised, "samp_profile", "Hot code was compiled with no `-O`, or with `-O0`",
		"The share of its logged loops' instructions that move local variables"},
	{"python-loop", interpreterLoop, "python",
		sprintf("Python's functions spend %s of the run on bytecode, and not in a built-in function or an extension. It names the lines", percent(hotPython)),
		"The interpreter's time on those lines"},
	{"tiny-numpy-calls", tinyNumpyCalls, "python_own",
		sprintf("Lines that call numpy spend %s of their time, and %s of the run, outside its loops", percent(mostlyOverhead), percent(hotPython)), "That time"},
	{"pandas-rows", pandasRows, "python_own",
		sprintf("Lines spend %s of their time in pandas' own Python, and take %s of the run", percent(mostlyOverhead), percent(hotPython)),
		"Their time outside native loops"},
	{"pickled-messages", pickledMessages, "python_mpi", "The lower-case calls of mpi4py take long outside MPI", "That time"},
	{"reference-blas", referenceBLAS, "callers+src", "The plain loops of the reference BLAS are hot, called by the program or by LAPACK",
		"The time of products of matrices, less what it would be at the ratio of the scalar peak to the vector one"},
	{"math-calls", mathCalls, "callers+src", "Scalar functions of the math library are hot. It names the calling lines",
		"Their time, where a product or an instruction will do; all but one lane's, where vectors will; the cheaper of `sin` and `cos`"},
	{"tiny-calls", tinyCalls, "callers+src", sprintf("Functions of at most %d instructions, with no loop or call, are hot", tinyFunction),
		"The price of the calls that logged loops made"},
	{"strided-loops", stridedLoops, table.Limits, "The limit is `stride`; or a loop with no logs jumps 1 KiB or more a trip",
		"Down to the time with unit stride"},
	{"memory-latency", memoryLatency, table.Limits, "The limit is `memory-latency`", "Down to the time with the accesses in order"},
	{"mispredictions", mispredictions, table.Limits, "The limit is `branches`", "The time lost at the worst one"},
	{"divisions", divisions, table.Limits, "The limit is `divide`, and the divisor is the same on every trip", "Down to the time without them"},
	{"shared-divisions", sharedDivisions, table.Limits, "The limit is `divide`, and a trip repeats a divisor", "Down to one division by each"},
	{"short-loops", shortLoops, table.Limits, sprintf("A scalar loop at its `peak` makes under %d trips at a time", shortLoop), "None"},
	{"reductions", reductions, table.Limits, "The limit is `dependency`, and the chain is a sum or the like", "Down to the time in vectors"},
	{"recurrences", recurrences, table.Limits, "The limit is `dependency`, and each trip needs the last one's result", "None"},
	{"scalar-loops", scalarLoops, table.Limits, "A scalar loop would gain from vectors. It says what keeps it scalar",
		"Down to the time in vectors, unless that is a recurrence, a call or a gather"},
	{"narrow-vectors", narrowVectors, table.Limits, "A vector loop would gain from the CPU's full width", "Down to the time at that width"},
	{"below-roof", belowRoof, table.Limits, "The limit is `memory-bandwidth`, but the core's work shows, and flags alone would bring vectors",
		"Down to the time in vectors"},
	{"generic-build", genericBuild, "samp_loops", "Floating-point loops with no logs were built for the oldest CPUs", "None"},
	{"page-faults", firstTouch, "program_usage", "The kernel is busy with the faults of memory that is touched for the first time", "None"},
	{"memory-roof", memoryRoof, table.Limits, "The limit is `memory-bandwidth`", "None"},
}

// remarks are no fault of the program, and come last.
var remarks = []rule{
	{"busy-machine", busy, nil, 0, "program_usage",
		sprintf("The program waits for a core %s of the time, though it has cores enough", percent(busyMachine)), ""},
	{"low-ceilings", lowCeilings, nil, 0, table.Limits, "A loop streams from memory a quarter faster than the node was measured to", ""},
}
