package advice

// A driver may spin, yield, sleep or run threads of its own while its device works. None of that is the program's to tune,
// so it is kept from the rules for the CPU, and the lead's part of it is one share of the verdict.

import (
	"cmp"
	"maps"
	"slices"

	"pat/internal/experiment"
)

// deviceSums is what a context has of the work of devices. Kernels that the host's threads ran have no part in it.
type deviceSums struct {
	calls, seconds, launch, wait, bytes, repeats, repeatedBytes float64 // of a kernel or a copy
	needless, gap, inCall                                       float64 // of a call that waits
	idle                                                        float64 // of the host's code
}

func (d *deviceSums) add(other deviceSums, weight float64) {
	d.calls += weight * other.calls
	d.seconds += weight * other.seconds
	d.launch += weight * other.launch
	d.wait += weight * other.wait
	d.bytes += weight * other.bytes
	d.repeats += weight * other.repeats
	d.repeatedBytes += weight * other.repeatedBytes
	d.needless += weight * other.needless
	d.gap += weight * other.gap
	d.inCall += weight * other.inCall
	d.idle += weight * other.idle
}

// deviceUse is what a PE's threads spent on its devices.
type deviceUse struct {
	measured    float64 // by the lead, in launching and waiting
	spun, slept float64 // by the lead, in drivers
	others      float64 // the CPU time of other threads in drivers
}

// deviceReader takes the values of devices and their drivers, and hands on the rest.
type deviceReader struct {
	*waitReader
	rest     []experiment.Value
	ofDriver []bool // for each thread of the process at hand
}

// Take implements scan.Reader.
func (rd *deviceReader) Take(block, process int, values []experiment.Value) {
	p := rd.r.peOf(process)
	if process == p.process {
		p.followLauncher(&rd.r.Processes[process], values)
	}
	rd.findDriversThreads(process, values)
	rd.rest = rd.rest[:0]
	for _, v := range values {
		if !rd.takeDevice(p, process, v) {
			rd.rest = append(rd.rest, v)
		}
	}
	rd.waitReader.Take(block, process, rd.rest)
}

// findDriversThreads knows those by a stack that has a driver and no caller of the user's. All that they run is the
// driver's, even the kernels that it compiled for the CPU, whose stacks are cut.
func (rd *deviceReader) findDriversThreads(process int, values []experiment.Value) {
	r, p := rd.r, rd.r.peOf(process)
	rd.ofDriver = make([]bool, len(r.Processes[process].Threads))
	for _, v := range values {
		s := &r.sites[v.Context]
		if v.Thread > 0 && int(v.Thread) < len(rd.ofDriver) && r.drivers[v.Context] != none && s.function == none && !s.cut {
			rd.ofDriver[v.Thread] = len(r.cards) > 0 && (process != p.process || v.Thread != p.thread)
		}
	}
}

// followLauncher makes the thread that launched the most the lead, since the busiest may be a driver's.
func (p *pe) followLauncher(process *experiment.Process, values []experiment.Value) {
	launches := make([]int64, len(process.Threads))
	for _, v := range values {
		if v.Metric == experiment.DeviceCalls && int(v.Thread) < len(launches) && !process.Threads[v.Thread].Worker {
			launches[v.Thread] += v.Amount
		}
	}
	if len(launches) > 0 && slices.Max(launches) > 0 {
		p.thread = int32(slices.Index(launches, slices.Max(launches)))
		p.cpu, p.lag = process.Threads[p.thread].CPU.Seconds(), process.Threads[p.thread].Runnable.Seconds()
	}
}

func (rd *deviceReader) takeDevice(p *pe, process int, v experiment.Value) (isTaken bool) {
	r, amount := rd.r, float64(v.Amount)
	seconds, leads := amount*r.secondsOf[min(v.Metric, experiment.MaxMetrics)], process == p.process && v.Thread == p.thread
	devices := r.Processes[process].Devices
	if number := r.DeviceOf(v.Context); number != none && (int(number) >= len(devices) || devices[number].IsHost) {
		return true
	}
	var d deviceSums
	switch v.Metric {
	case experiment.DeviceCalls:
		d.calls = amount
	case experiment.DeviceTime:
		d.seconds = seconds
	case experiment.LaunchTime:
		d.launch = seconds
	case experiment.DeviceWait:
		d.wait = seconds
	case experiment.BytesToDevice, experiment.BytesFromDevice, experiment.BytesOnDevice:
		d.bytes = amount
	case experiment.RepeatedCopies:
		d.repeats = amount
	case experiment.RepeatedBytes:
		d.repeatedBytes = amount
	case experiment.NeedlessSyncs:
		d.needless = amount
	case experiment.SyncGap:
		d.gap = seconds
	case experiment.DeviceIdle:
		d.idle = seconds
	default:
		isDrivers := r.drivers[v.Context] != none || int(v.Thread) < len(rd.ofDriver) && rd.ofDriver[v.Thread]
		if !isDrivers || v.Metric == experiment.OpenWaits || isOfTeams(v.Metric) {
			return false
		}
		if p.use.takeDriver(v.Metric, seconds, leads); v.Metric != experiment.Time {
			return true
		}
		d.inCall = seconds
	}
	if leads {
		p.use.measured += d.launch + d.wait
	}
	d.add(rd.devices[v.Context], 1)
	rd.devices[v.Context] = d
	return true
}

func (u *deviceUse) takeDriver(metric experiment.Metric, seconds float64, leads bool) {
	switch {
	case metric == experiment.Samples && leads:
		u.spun += seconds
	case metric == experiment.Samples:
		u.others += seconds
	case leads && (metric.IsCause() || metric == experiment.IdleTime) && metric != experiment.CoreWait:
		u.slept += seconds
	}
}

// locateDrivers marks what lies inside a call of a driver. Where no device was measured, user code below one is a callback,
// or a kernel that the host ran.
func (r *run) locateDrivers() {
	if !r.UsesDevices() && !slices.ContainsFunc(r.sites, func(s site) bool { return s.activity == experiment.InDevice }) {
		return
	}
	r.cards, r.drivers = r.machine.Devices(), slices.Repeat([]int32{none}, len(r.Contexts))
	for id, context := range r.Contexts {
		switch s := &r.sites[id]; {
		case context.Parent == none:
		case r.drivers[context.Parent] != none && (len(r.cards) > 0 || s.activity != experiment.InUserCode):
			r.drivers[id] = r.drivers[context.Parent]
		case s.activity == experiment.InDevice:
			r.drivers[id] = s.routine
		}
	}
}

// work is the sums of one kernel, copy or call at one place in the user's code.
type work struct {
	workKey
	deviceSums
}

type workKey struct {
	place       experiment.Place
	kind        experiment.Kind // of the operation, if it is one
	name, shape string
	activity    experiment.Activity
}

// listWork adds up the contexts of each place. Only copies are told apart by their shapes.
func (r *run) listWork() {
	if len(r.devices) == 0 {
		return
	}
	attribution, indexes := r.Attribute(true), map[workKey]int{}
	for _, id := range slices.Sorted(maps.Keys(r.devices)) {
		frame := attribution.Frame(id)
		key := workKey{place: r.PlaceOf(&attribution, id), activity: r.sites[id].activity}
		if r.drivers[id] != none {
			key.place.Routine, key.activity = r.drivers[id], experiment.InDevice
		}
		if frame.Kind.IsOperation() {
			key.kind, key.name = frame.Kind, r.Name(frame)
		}
		if last := r.Contexts[id]; last.Kind == experiment.KindShape && key.kind == experiment.KindCopy {
			key.shape = r.Name(last)
		}
		r.work[experiment.Intern(indexes, &r.work, key, work{workKey: key})].add(r.devices[id], 1)
	}
}

// workBy lists the work that has some of an amount, with the most first.
func (r *run) workBy(amount func(work) float64) []work {
	list := filter(r.work, func(w work) bool { return amount(w) > 0 })
	slices.SortStableFunc(list, func(a, b work) int { return cmp.Compare(amount(b), amount(a)) })
	return list
}
