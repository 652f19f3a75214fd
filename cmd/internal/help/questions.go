package help

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pat/cmd/internal/driver"
)

// question is something that a user may want to learn, with the steps that answer it for a job.
type question struct {
	name, text string
	steps      func(job) []step
}

var questions = []question{
	{"time", "Where does the time go?", whereTimeGoes},
	{"scaling", "Why does it not scale?", whyNoScaling},
	{"hang", "Why does it hang?", whyHang},
	{"io", "Is I/O slow?", slowIO},
	{"crash", "Where does it crash?", whereItCrashes},
}

func whereTimeGoes(j job) []step {
	run, directory := j.sampled("time")
	if driver.IsPython(j.path) {
		return []step{
			say("Sample one run. Its report ranks Python's functions and native ones together:", run, "pat-report "+directory),
			say("See each line's time in the interpreter and in native code:", "pat-report -O python "+directory),
			say("For the calls and loops of extensions, take both phases. This runs the job twice:", j.line("pat-run --apa --", "")),
		}
	}
	return []step{
		say("Sample one run. Its report ranks the functions and lines:", run, "pat-report "+directory),
		say("See who calls the hot functions:", "pat-report -O callers+src "+directory),
		say("For exact calls, times and loop trips, take both phases. This runs the job twice:", j.line("pat-run --apa --", "")),
	}
}

func whyNoScaling(j job) []step {
	const usualLargest = 4
	unit, largest, on, tables := "threads", j.threads(), j.onThreads, "omp,omp_threads"
	if j.hasRanks() {
		unit, on, tables = "ranks", j.onRanks, "load_balance,mpi_time,mpi_wait,mpi_callers"
		largest, _, _ = j.ranks()
	}
	largest = max(cmp.Or(largest, usualLargest), 2)
	var runs, directories []string
	for _, count := range slices.Compact([]int{max(largest/4, 1), largest / 2, largest}) {
		run, directory := on(count).sampled(fmt.Sprint(unit, "-", count))
		runs, directories = append(runs, run), append(directories, directory)
	}
	return []step{
		say("Sample the same problem on several numbers of "+unit+". Change any that your program cannot take:", runs...),
		say("See the speed-up, and which functions stop scaling. If the problem grows with the cores, add -s scaling=weak:",
			"pat-report --scaling "+strings.Join(directories, " ")),
		say("In the largest run, see which "+unit+" wait, and where:", "pat-report -O "+tables+" "+directories[len(directories)-1]),
	}
}

func whyHang(j job) []step {
	look := "pat-stack " + operand(j.path)
	if driver.IsPython(j.path) { // its path may be that of a script, which starts the real one
		look = "pat-stack " + operand(j.name)
	}
	steps := []step{
		say("Start the job as usual; it needs no preparation:", j.line("", "")),
		say("When it hangs, do this in another shell on a node where it runs. It shows the line that each process is stuck on, "+
			"the odd ones first, and leaves the job running:", look),
		say("To tell stuck from slow, watch for longer than a time step:", look+" -n 10 -i 3s"),
	}
	switch {
	case !j.hasRanks():
		return steps
	case filepath.Base(j.launcher[0]) == "srun":
		return append(steps, say("For all the nodes at once, with the job's number from squeue in place of JOB:",
			"srun --overlap --jobid JOB --ntasks-per-node 1 pat-stack -j JOB"))
	}
	return append(steps, say("For a job on several nodes, run that under the launcher, once on each; "+
		"see pat-help stack several-nodes."))
}

func whereItCrashes(j job) []step {
	run, directory := j.sampled("crash", "ATP_ENABLED=1")
	return []step{
		say("Run it with crash reports on. A fatal signal then prints the failing stack, and where the other ranks were:", run),
		say("Read those stacks again later:", "pat-stack "+directory),
	}
}

func slowIO(j job) []step {
	run, directory := j.sampled("io")
	steps := []step{
		say("Sample one run. Every run times its reads and writes:", run),
		say("See the time, rate and bytes a call for each file, and how long the job was blocked:",
			"pat-report -O io,program_usage "+directory),
		say("See which code writes and reads:", "pat-report -d wt@,wb,wr -b fu,ca "+directory,
			"pat-report -d rt@,rb,rd -b fu,ca "+directory),
	}
	if j.hasRanks() {
		steps = append(steps, say("See whether one rank does it all:", "pat-report -O io -s pe=ALL "+directory))
	}
	return steps
}
