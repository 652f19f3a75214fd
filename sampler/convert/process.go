package convert

import (
	"cmp"
	"math/bits"
	"strconv"
	"time"

	"pat/internal/arch"
	"pat/internal/experiment"
	"pat/internal/text"
	"pat/internal/version"
	"pat/sampler/xf"
)

var lossReasons = map[int]string{
	xf.LossNoSpace:   "samples and calls charged to a caller, because the raw file could not grow",
	xf.LossReentered: "calls not timed, because they came from a signal handler that interrupted Pat",
	xf.LossTooDeep:   "calls not timed, because too many traced calls were open",
	xf.LossLogFull: "at least so many calls that -f trace lacks, though the tables count them, because their log " +
		"had filled its share of PAT_RT_DATA_LIMIT",
	xf.LossNoTimer:    "threads not sampled, for want of a timer or of memory",
	xf.LossDataLimit:  "callers of new stacks and calls, because the raw file was near PAT_RT_DATA_LIMIT; the totals are right",
	xf.LossPython:     "stacks with no Python frames, because the interpreter was in the middle of changing them",
	xf.LossNoCounters: "threads with no counters, for want of file descriptors",
	xf.LossUnreported: "kernels and copies with no time on the device, because they had not ended, had failed, or their " +
		"records were dropped; the device was busier than it seems",
	xf.LossLate: "kernels and copies that were reported so late that the host's waiting for them may be missing, and " +
		"the device's busy time is an estimate; their own counts and times are right",
}

// amount keeps a damaged number in range.
func amount(raw uint64) int64 { return int64(min(raw, largestAmount)) }

func describeProcess(raw *xf.File) experiment.Process {
	p := experiment.Process{
		PE: int(raw.PE), PID: int(raw.PID), Child: raw.Flags&xf.Child != 0, Host: raw.Text(xf.TextHost),
		Program: raw.Text(xf.TextProgram),
		Start:   time.Unix(0, int64(raw.StartUnixNs)).UTC(), Elapsed: time.Duration(amount(raw.ElapsedNs)),
		Ending: experiment.CutShort,
		User:   time.Duration(amount(raw.UserNs)), System: time.Duration(amount(raw.SystemNs)),
		HighWater:   amount(raw.HighWaterBytes),
		MinorFaults: amount(raw.MinorFaults), MajorFaults: amount(raw.MajorFaults), Window: windowOf(raw),
	}
	if raw.Ending == xf.Exited && raw.Status == xf.UnknownStatus {
		p.Ending = experiment.Detached
	} else if raw.Ending == xf.Exited {
		p.Ending, p.Status = experiment.Exited, int(raw.Status)
	} else if raw.IsAlive() {
		p.Ending = experiment.Running
	}
	if !p.Child {
		p.PackageEnergy, p.MemoryEnergy = amount(raw.PackageMicrojoules), amount(raw.MemoryMicrojoules)
	}
	losses := raw.Losses
	losses[xf.LossUnreported] = raw.UntimedOperations()
	for i, count := range losses {
		if count == 0 {
			continue
		}
		if p.Losses == nil {
			p.Losses = map[string]int64{}
		}
		p.Losses[cmp.Or(lossReasons[i], "things that a newer Pat could name")] += amount(count)
	}
	for i := range raw.Threads {
		t := &raw.Threads[i]
		p.Threads = append(p.Threads, experiment.Thread{
			TID: int(t.TID), Worker: t.Flags&xf.Worker != 0, Lives: int(t.Lives), Elapsed: time.Duration(amount(t.ElapsedNs)),
			CPU: time.Duration(amount(t.CPUNs)), Runnable: time.Duration(amount(t.RunnableNs)), Cores: coreList(t.Cores[:]),
		})
	}
	return p
}

// coreList writes a mask as in "0-3,8".
func coreList(mask []uint64) string {
	var cores []int
	for i, word := range mask {
		for ; word != 0; word &= word - 1 {
			cores = append(cores, 64*i+bits.TrailingZeros64(word))
		}
	}
	return text.Ranges(cores)
}

func (r *recording) describeRun() experiment.Run {
	raw := r.raw
	run := experiment.Run{Mode: experiment.Sampled, Start: r.process.Start, PEs: max(r.pes, r.pe+1), Overflow: overflowOf(raw)}
	if r.isTraced {
		run.Mode = experiment.Traced
	}
	for _, b := range r.modules {
		run.UsesMPI = run.UsesMPI || b != nil && b.isMPI
	}
	if len(r.Processes) > 0 {
		return run // the batch's first PE has told the rest
	}
	run.Program, run.Original, run.Command = r.process.Program, r.process.Program, raw.TextsOf(xf.TextArgument)
	if executable := r.modules[1]; executable != nil {
		executable.open()
		run.Program, run.Original = executable.path, executable.module.Path
		if executable.manifest != nil && executable.manifest.Original == "" {
			run.Program = run.Original // it is plain, though it may have moved
		}
	}
	run.Interval, run.Launcher, run.PatVersion = time.Duration(amount(raw.IntervalNs)), raw.Text(xf.TextLauncher), version.Number
	run.CPU = experiment.CPU{Model: arch.ModelName(raw.Text(xf.TextCPU)), VectorBits: int(raw.VectorBits),
		IsArm: raw.Text(xf.TextArchitecture) == string(arch.Arm64)}
	run.CPU.PageBytes, _ = strconv.Atoi(raw.Text(xf.TextPageBytes)) // most runs have none
	if r.process.Elapsed > 0 && raw.LastTicks > raw.StartTicks && !run.CPU.IsArm {
		// On x86 the counter of ticks runs at the CPU's nominal rate.
		run.CPU.MHz = int(min(float64(raw.LastTicks-raw.StartTicks)/float64(r.process.Elapsed)*1000+0.5, 1e6))
	}
	run.Settings = raw.Settings()
	return run
}

// windowOf returns nil for a process that was never paused.
func windowOf(raw *xf.File) *experiment.Window {
	w := raw.Window
	if w.LastClock == 0 {
		return nil
	}
	window := &experiment.Window{
		From: time.Duration(amount(w.OpenedNs)), To: time.Duration(amount(w.ClosedNs)), Parts: int(w.Closings),
		Lifetime: time.Duration(amount(raw.LifetimeNs)),
	}
	if w.IsClosed == 0 {
		window.To, window.Parts = window.Lifetime, window.Parts+1
	}
	return window
}
