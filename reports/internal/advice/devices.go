package advice

import (
	"cmp"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/reports/internal/document"
	"pat/reports/internal/machine"
	"pat/reports/internal/table"
)

const (
	tinyKernel   = 50e-6
	manyKernels  = 1000
	manyRepeats  = 10 // of a copy, or of a needless wait
	largeCopy    = 64 << 10
	pinnedFactor = 1.5 // by which pinned copies must be faster, to be taken for more than noise
)

var deviceFaults = []rule{
	{"device-idle", idleDevice, ofWhole, 0.2, table.DeviceIdle,
		"The devices have no work while the host computes, sleeps, communicates or does I/O. It names that code",
		"That idle time, less what needless waits explain"},
	{"kernel-builds", kernelBuilds, ofDevices, 0.2, table.DeviceIdle, "The devices have no work while OpenCL compiles their kernels", "That idle time"},
	{"device-copies", heavyCopies, ofDevices, 0.1, table.Accelerator, "Copies that are no repeats take longer than the kernels",
		"The time in which they ran with no kernel"},
	{"repeated-copies", repeatedCopies, ofDevices, 0.1, table.Accelerator,
		sprintf("One place copies the same host memory %d times or more", manyRepeats), "The time in which the repeats ran with no kernel"},
	{"pageable-copies", pageableCopies, ofDevices, 0.05, table.Accelerator,
		sprintf("Copies of %s or more use pageable memory", size(largeCopy)),
		"Their time, less what it would be at the rate of the run's pinned copies; with none, what kernels could hide of it"},
	{"tiny-kernels", tinyKernels, ofDevices, 0.1, table.Accelerator,
		sprintf("There are %s launches of kernels that take under %s", count(manyKernels), duration(tinyKernel)),
		"The host's time in launching them and waiting for them, less their own"},
	{"needless-sync", needlessSync, ofDevices, 0.05, table.DeviceSyncs,
		sprintf("One place waits for the device %d times or more between launches, with nothing copied back", manyRepeats),
		"The idle time after those waits, and at most their length"},
	{"shared-device", sharedDevice, ofDevices, 0.05, table.Devices, "Ranks share a device while their node has one that the job leaves unused",
		"What dividing its busy time would save, and at most a rank's wait beyond its share of that"},
}

func ofDevices(r *run) float64 { return r.mean.device }

func (w work) isKernel() bool { return w.kind == experiment.KindKernel }

// crossesBus holds for a copy between the host and a device.
func (w work) crossesBus() bool {
	return w.kind == experiment.KindCopy && (w.name == experiment.CopyToDevice || w.name == experiment.CopyFromDevice)
}

func when(holds bool, amount float64) float64 {
	if holds {
		return amount
	}
	return 0
}

func kernelTime(w work) float64 { return when(w.isKernel(), w.seconds) }
func copyTime(w work) float64   { return when(w.crossesBus(), w.seconds) }
func callsOf(w work) float64    { return w.calls }
func bytesOf(w work) float64    { return w.bytes }

func repeatTime(w work) float64 {
	return when(w.repeats >= manyRepeats, copyTime(w)*ratio(w.repeatedBytes, w.bytes))
}

// exposed is the part of some time of copies that no kernel hid.
func (r *run) exposed(seconds float64) float64 {
	var alone float64
	for _, d := range r.cards {
		alone += sum(d.Uses, func(u machine.Use) float64 { return u.CopyingTime().Seconds() }) / float64(len(r.pes))
	}
	all := sum(r.work, func(w work) float64 { return when(w.kind == experiment.KindCopy, w.seconds) })
	return seconds * min(ratio(alone, all), 1)
}

// foremost leaves out what has a small part of the first one's amount.
func foremost(list []work, amount func(work) float64) []work {
	return filter(list, func(w work) bool { return amount(w) >= amount(list[0])/5 })
}

func (r *run) describeCopy(w work) string {
	return sprintf("%s %s in %s, from %s", size(w.bytes), strings.Trim(strings.TrimPrefix(w.name, "(copy"), " )"),
		text.Counted(int(w.calls+0.5), "call"), r.describeWait(w.place))
}

// bySource gives the words that suit the interface which the run used.
func (r *run) bySource(words map[string]string) string { return words[r.cards[0].Source] }

// idleForAll is the share of the time in which a rank gave its devices no work that other ranks did not fill.
func (r *run) idleForAll() float64 {
	var forAll, forOne float64
	for _, d := range r.cards {
		idle := (d.Elapsed() - d.BusyTime()).Seconds()
		forAll += idle * float64(len(d.Uses))
		forOne += sum(d.Uses, func(u machine.Use) float64 { return (d.Elapsed() - u.Busy).Seconds() })
	}
	return ratio(forAll, forOne)
}

func idleDevice(r *run) *document.Finding {
	blamed := func(w work) float64 {
		return when(w.activity != experiment.InDevice && w.activity != experiment.InMPIStart && w.place.Function != none, w.idle)
	}
	idle := sum(r.work, blamed) * r.idleForAll()
	if idle < 5*leastSeconds {
		return nil
	}
	// A function's lines are one culprit, and each routine that it calls is another.
	var culprits []work
	indexes := map[[2]int32]int{}
	for _, w := range r.workBy(blamed) {
		culprits[experiment.Intern(indexes, &culprits, [2]int32{w.place.Written, w.place.Routine}, work{workKey: w.workKey})].idle += w.idle
	}
	slices.SortStableFunc(culprits, func(a, b work) int { return cmp.Compare(b.idle, a.idle) })
	first := culprits[0]
	f := &document.Finding{Title: "The device waits for the host", Seconds: idle - sum(r.work, syncGain),
		Place: r.placeOfWait(first.place), Command: r.report("-O " + table.DeviceIdle),
		Text: sprintf("The device has no work for %s of the run, while the host spends %s.", r.ofRun(idle),
			enumerate(foremost(culprits, blamed), func(w work) string { return duration(w.idle) + " in " + r.describeWait(w.place) }))}
	switch {
	case first.activity.IsMPI():
		f.Advice = "Launch the work that needs no message before the exchange, and wait for it afterwards."
	case first.activity == experiment.InIO:
		f.Advice = "Launch the next kernels before that I/O, or leave it to another thread."
	default:
		f.Advice = "Move that work to the device, speed it up, or launch kernels before it so that both run at once."
	}
	if overlap := min(idle, r.mean.device); overlap < f.Seconds*0.9 {
		f.Advice += sprintf(" Overlap alone saves at most %s.", duration(overlap))
	}
	return f
}

func kernelBuilds(r *run) *document.Finding {
	building := func(w work) float64 {
		return when(w.place.Routine != none && slices.Contains([]string{"clBuildProgram", "clCompileProgram", "clLinkProgram"},
			r.Functions[w.place.Routine].Name), w.idle)
	}
	builds := r.workBy(building)
	if sum(builds, building) < 5*leastSeconds {
		return nil
	}
	return &document.Finding{Title: "The run compiles its kernels", Seconds: sum(builds, building), Place: r.placeOfWait(builds[0].place),
		Text: sprintf("The device has no work while the host spends %s.",
			enumerate(foremost(builds, building), func(w work) string { return duration(w.idle) + " in " + r.describeWait(w.place) })),
		Advice: "Build each program once. Unless the driver's cache spares the next run this, keep its CL_PROGRAM_BINARIES, " +
			"and load them with clCreateProgramWithBinary.",
		Command: r.report("-O " + table.DeviceIdle)}
}

func heavyCopies(r *run) *document.Finding {
	fresh := func(w work) float64 { return copyTime(w) - repeatTime(w) }
	copies, kernels := r.workBy(fresh), sum(r.work, kernelTime)
	if sum(copies, fresh) <= kernels || sum(copies, fresh) < 5*leastSeconds {
		return nil
	}
	return &document.Finding{Title: "Copies outweigh kernels", Seconds: r.exposed(sum(copies, fresh)), Place: r.placeOfWait(copies[0].place),
		Text: sprintf("Copies take %s%s and kernels %s. The longest are %s.", duration(sum(r.work, copyTime)), r.each(), duration(kernels),
			enumerate(foremost(copies, fresh), r.describeCopy)),
		Advice:  "Copy only what the other side reads, and make the data where it is used. With so little to do for each byte, the host may be faster.",
		Command: r.report("-O " + table.Accelerator)}
}

func repeatedCopies(r *run) *document.Finding {
	copies := r.workBy(repeatTime)
	if len(copies) == 0 {
		return nil
	}
	return &document.Finding{Title: "Copies repeat in a loop", Seconds: r.exposed(sum(copies, repeatTime)), Place: r.placeOfWait(copies[0].place),
		Text: sprintf("%s copies%s are of host memory that had been copied before, and take %s against %s of kernels: %s.",
			count(sum(copies, func(w work) float64 { return w.repeats })), r.each(), duration(sum(copies, repeatTime)),
			duration(sum(r.work, kernelTime)), enumerate(foremost(copies, repeatTime), r.describeCopy)),
		Advice: sentences("Keep the data on the device across the loop, and copy only what the other side has changed.",
			r.bySource(map[string]string{experiment.GroupTarget: "Put a target data region around it.",
				experiment.GroupOpenACC: "Put a data region around it."})),
		Command: r.report("-O " + table.Accelerator)}
}

func pageableCopies(r *run) *document.Finding {
	large := func(shape string) func(work) float64 {
		return func(w work) float64 { return when(w.shape == shape && w.bytes >= largeCopy*w.calls, copyTime(w)) }
	}
	slow, fast := r.workBy(large(experiment.Pageable)), r.workBy(large(experiment.Pinned))
	if len(slow) == 0 || len(r.cards) == 0 {
		return nil
	}
	seconds := sum(slow, copyTime)
	rate, pinnedRate := ratio(sum(slow, bytesOf), seconds), ratio(sum(fast, bytesOf), sum(fast, copyTime))
	f := &document.Finding{Title: "Copies use pageable memory", Place: r.placeOfWait(slow[0].place),
		Text: sprintf("They take %s%s, at %s a second: %s.", duration(seconds), r.each(), size(rate),
			enumerate(foremost(slow, copyTime), r.describeCopy)),
		Advice: sentences("Allocate those host buffers pinned, once.", r.bySource(map[string]string{
			experiment.GroupCUDA:   "Use cudaMallocHost, or cudaHostRegister.",
			experiment.GroupOpenCL: "Map a buffer that was made with CL_MEM_ALLOC_HOST_PTR."})),
		Command: r.report("-O " + table.Accelerator)}
	switch {
	case pinnedRate >= pinnedFactor*rate:
		f.Seconds = r.exposed(seconds * (1 - rate/pinnedRate))
		f.Text += sprintf(" The run's pinned copies reach %s a second.", size(pinnedRate))
	case pinnedRate == 0 && !r.cards[0].SharesMemory:
		f.Seconds = min(r.exposed(seconds), sum(r.work, kernelTime))
		f.Text += " No pinned copy shows how much faster they could be, but only those can run beside kernels."
	}
	return f
}

func tinyKernels(r *run) *document.Finding {
	overhead := func(w work) float64 {
		return when(w.isKernel() && w.seconds < tinyKernel*r.stretch*w.calls, w.launch+w.wait-w.seconds)
	}
	kernels := r.workBy(overhead)
	launches := sum(kernels, callsOf)
	if launches < manyKernels {
		return nil
	}
	own := sum(kernels, kernelTime)
	return &document.Finding{Title: "Many tiny kernels", Seconds: sum(kernels, overhead), Place: r.placeOfWait(kernels[0].place),
		Text: sprintf("%s launches%s take %s each on the device, and cost the host %s each: %s.", count(launches), r.each(),
			duration(own/launches), duration((own+sum(kernels, overhead))/launches),
			enumerate(foremost(kernels, overhead), func(w work) string { return sprintf("%s %s times", w.name, count(w.calls)) })),
		Advice: sentences("Fuse them, or move the loop that launches them into the kernel.",
			r.bySource(map[string]string{experiment.GroupCUDA: "A CUDA graph launches many at once."})),
		Command: r.report("-T -O " + table.Accelerator)}
}

// syncGain is what the host could have done while the device worked: the shorter of its waits and the gaps after them.
func syncGain(w work) float64 { return when(w.needless >= manyRepeats, min(w.gap, w.inCall)) }

func needlessSync(r *run) *document.Finding {
	waits := r.workBy(syncGain)
	if len(waits) == 0 {
		return nil
	}
	return &document.Finding{Title: "Needless synchronisation", Seconds: sum(waits, syncGain), Place: r.placeOfWait(waits[0].place),
		Text: sprintf("The host waits for the device and then launches more, with nothing copied back: %s. After that the device is idle for %s%s.",
			enumerate(foremost(waits, syncGain), func(w work) string { return count(w.needless) + " times in " + r.describeWait(w.place) }),
			duration(sum(waits, func(w work) float64 { return w.gap })), r.each()),
		Advice: "Drop that wait, since a queue keeps its own order. Keep it only if the host, MPI or another queue then uses memory " +
			"that it shares with the device.",
		Command: r.report("-O " + table.DeviceSyncs)}
}

func sharedDevice(r *run) (worst *document.Finding) {
	type sort struct {
		node   *machine.Node
		source string
	}
	used := map[sort]int{}
	for _, d := range r.cards {
		used[sort{d.Node, d.Source}]++
	}
	for _, d := range r.cards {
		inUse := used[sort{d.Node, d.Source}]
		var pes []*pe
		for _, p := range d.PEs() {
			pes = append(pes, r.pes[p.Index])
		}
		if len(pes) < 2 || d.OnNode <= inUse {
			continue
		}
		ranks, busy := float64(len(pes)), d.BusyTime().Seconds()
		spread := min(ranks, float64(d.OnNode)/float64(inUse))
		gain := min(busy*(1-1/spread), sum(pes, func(p *pe) float64 { return p.device })/ranks-busy/ranks)
		if worst != nil && gain <= worst.Seconds {
			continue
		}
		worst = &document.Finding{Title: "Ranks share a device while others are free", Seconds: gain, PEs: numbers(pes),
			Text: sprintf("%s ranks on %s keep one %s busy for %s of the run, and the job uses %d of the node's %d devices.",
				count(ranks), d.Node.Host, d.Name, r.ofRun(busy), inUse, d.OnNode),
			Advice: "Choose each rank's device by its rank within the node, modulo the number of devices; " +
				"or have the launcher do so, as srun --gpus-per-task=1 does.",
			Command: r.report("-O " + table.Devices)}
	}
	return worst
}
