// An operation's node lies in a tree of the whole process, and names the place in a thread's tree that asked for it.

package convert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/internal/object/names"
	"pat/sampler/xf"
)

var copies = map[xf.Sort]struct {
	label string
	bytes experiment.Metric
}{
	xf.ToDevice:   {experiment.CopyToDevice, experiment.BytesToDevice},
	xf.FromDevice: {experiment.CopyFromDevice, experiment.BytesFromDevice},
	xf.OnDevice:   {experiment.CopyOnDevice, experiment.BytesOnDevice},
	xf.Fill:       {experiment.FillOnDevice, experiment.BytesOnDevice},
}

// shape is the operations of one name and shape that one place launched on one device.
type shape struct {
	*xf.Node
	xf.Operation
	place  int32
	thread int32
	device int // index into Process.Devices
}

// addDevices follows addMeasurements, since it needs the paths.
func (r *recording) addDevices() {
	r.noteUnmeasuredDevices()
	if len(r.raw.Devices) == 0 {
		return
	}
	indexes := map[uint32]int{}
	for _, d := range r.raw.Devices[:min(len(r.raw.Devices), experiment.MaxDevices)] {
		indexes[d.Number] = len(r.process.Devices)
		r.process.Devices = append(r.process.Devices, r.describeDevice(d))
	}
	shapes := r.findShapes(indexes)
	inCalls, awaited := map[int32]float64{}, r.addSyncs()
	for _, s := range shapes {
		inCalls[s.place] += float64(s.Value(xf.HostNs))
	}
	for _, s := range shapes {
		// A call that blocks has waited for whatever came before its own operation too.
		r.addShape(s, max(1-awaited[s.place]/max(inCalls[s.place], 1), 0))
	}
	r.addDeviceIdle(shapes)
}

func (r *recording) describeDevice(d xf.Device) experiment.Device {
	all, kernels := r.raw.Coverage(d.Number, xf.ByOperations), r.raw.Coverage(d.Number, xf.ByKernels)
	device := experiment.Device{
		Source: r.raw.Label(uint64(d.Source)), Name: strings.TrimSpace(r.raw.Label(uint64(d.Name))), ID: r.raw.Label(uint64(d.Identity)),
		OnNode: int(d.OnNode), IsHost: d.Flags&xf.IsHost != 0, SharesMemory: d.Flags&xf.SharesMemory != 0,
		Busy: time.Duration(amount(all.TotalNs)), First: time.Duration(amount(min(all.FirstNs, all.LastNs))),
		Last: time.Duration(amount(all.LastNs)), BinWidth: xf.FirstBin << all.Level,
	}
	bins := min(int(device.Last/device.BinWidth)+1, len(all.Bins), experiment.MaxBins)
	// The kernels' bins are narrower if the last of the operations were copies.
	ofKernels, finer := make([]float64, bins), all.Level-min(kernels.Level, all.Level)
	for i, filled := range kernels.Bins {
		if i>>finer < bins {
			ofKernels[i>>finer] += float64(filled) / float64(int64(1)<<finer)
		}
	}
	percent := func(filled float64) uint8 { return uint8(min(100*filled/float64(xf.FirstBin)+0.5, 100)) }
	for i, filled := range ofKernels {
		device.Kernels = append(device.Kernels, percent(filled))
		device.Copies = append(device.Copies, max(percent(float64(all.Bins[i])), percent(filled))-percent(filled))
	}
	return device
}

func (r *recording) findShapes(devices map[uint32]int) (shapes []shape) {
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind != xf.KindShape || n.Value(xf.Launches) == 0 || !r.isKind(n.Parent, xf.KindOperation) {
			continue
		}
		s := shape{Node: n, Operation: r.raw.Nodes[n.Parent].Operation()}
		var isKnown bool
		if s.device, isKnown = devices[s.Device]; !isKnown || s.Sort > xf.Fill {
			r.raw.Damaged("it holds operations of sort %d on device %d", s.Sort, s.Device)
			continue
		}
		s.place, s.thread = r.placeOfRequest(s.Place)
		shapes = append(shapes, s)
	}
	return shapes
}

func (r *recording) placeOfRequest(id uint64) (place, thread int32) {
	if place = r.raw.NodeAt(id); place == xf.None {
		r.raw.Damaged("it has lost the stack of a request to a device")
		return place, 0
	}
	return place, r.raw.Nodes[place].Thread
}

// requestContext is that of a wrapped call, or else the stack of a callback with a routine in the place of the runtime's frames.
func (r *recording) requestContext(place int32, routine uint64, group string) experiment.ContextID {
	switch {
	case place == xf.None:
		return r.cutStack(cutByDamage).context
	case routine == 0:
		return r.contextOf(place)
	}
	for r.isKind(place, xf.KindFrame) && r.isOfInterface(xf.Code(r.raw.Nodes[place].Key)) {
		place = r.raw.Nodes[place].Parent
	}
	return r.belowFunction(r.pathOf(place).callee, r.binaries.wrapped.namedFunction(r.raw.Label(routine), group, 0))
}

// isOfInterface holds for the frames between a program and a callback. Kokkos is compiled into the program.
func (r *recording) isOfInterface(code xf.Code) bool {
	if r.keyOf(code).binary.group != experiment.GroupUser {
		return true
	}
	function := r.instructionOf(code).function
	return function != nil && strings.HasPrefix(function.Name, "Kokkos::")
}

// addSyncs returns the nanoseconds that the requests of each place have waited for operations.
func (r *recording) addSyncs() map[int32]float64 {
	awaited := map[int32]float64{}
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind != xf.KindSync {
			continue
		}
		place, thread := r.placeOfRequest(n.Key)
		routine, group := halves(n.Detail)
		context := r.requestContext(place, uint64(routine), r.raw.Label(uint64(group)))
		awaited[place] += float64(n.Value(xf.SyncAwaitedNs))
		if routine != 0 {
			r.add(thread, context, experiment.Calls, n.Value(xf.Syncs))
		}
		r.add(thread, context, experiment.Syncs, n.Value(xf.Syncs))
		r.add(thread, context, experiment.NeedlessSyncs, n.Value(xf.NeedlessSyncs))
		r.add(thread, context, experiment.SyncGap, n.Value(xf.SyncGapNs))
	}
	return awaited
}

func (r *recording) shapeContext(s shape) experiment.ContextID {
	source := r.process.Devices[s.device].Source
	context := r.requestContext(s.place, s.Call, source)
	if s.Sort == xf.Kernel {
		context = r.Context(context, experiment.KindKernel, r.Label(r.kernelName(s, context)))
	} else {
		context = r.Context(context, experiment.KindCopy, r.Label(copies[s.Sort].label))
	}
	context = r.Context(context, experiment.KindDevice, s.device)
	if words := shapeInWords(s, source); words != "" {
		context = r.Context(context, experiment.KindShape, r.Label(words))
	}
	return context
}

// addShape takes the share of its requests' time that was not spent waiting.
func (r *recording) addShape(s shape, launching float64) {
	context := r.shapeContext(s)
	add := func(metric experiment.Metric, value int) { r.add(s.thread, context, metric, s.Value(value)) }
	add(experiment.DeviceCalls, xf.Launches)
	add(experiment.DeviceTime, xf.DeviceNs)
	if !r.process.Devices[s.device].IsHost {
		add(experiment.DeviceWait, xf.AwaitedNs)
	}
	r.add(s.thread, context, experiment.LaunchTime, int64(float64(s.Value(xf.HostNs))*launching))
	if s.Sort != xf.Kernel {
		add(copies[s.Sort].bytes, xf.Bytes)
		add(experiment.RepeatedCopies, xf.Repeats)
		add(experiment.RepeatedBytes, xf.RepeatedBytes)
	}
	if s.Call != 0 {
		r.add(s.thread, r.requestContext(s.place, s.Call, r.process.Devices[s.device].Source), experiment.Calls, s.Value(xf.Launches))
	}
}

// Kokkos labels a kernel that has no label with the mangled name of its functor's type.
var typeName = regexp.MustCompile(`^(Z?N?K?\d+[A-Za-z_]\w*)$`)

// kernelName names one that has no name after the function and the line above the call that launched it.
func (r *recording) kernelName(s shape, call experiment.ContextID) string {
	if name := r.raw.Label(s.Name); s.Name != 0 && names.IsMangled(name) {
		return names.Display(name)
	} else if s.Name != 0 && typeName.MatchString(name) {
		return cmp.Or(names.Type(name), name)
	} else if s.Name != 0 {
		return name
	}
	line := ""
	for at := r.Contexts[call].Parent; at != experiment.None; at = r.Contexts[at].Parent {
		if c := r.Contexts[at]; c.Kind == experiment.KindLine && line == "" {
			line = fmt.Sprintf("@li.%d", r.Lines[c.Ref].Number)
		} else if c.Kind.Info().Table == experiment.FunctionTable {
			return r.Name(c) + ".KERNEL" + line
		}
	}
	return "(unnamed kernel)"
}

// shapeInWords gives a kernel's grid and block as in "1024x768 / 16x16", or a copy's memory. It is "" where that is unknown.
func shapeInWords(s shape, source string) string {
	switch {
	case s.Key == 0:
		return "(other shapes)"
	case s.Sort != xf.Kernel:
		return map[int64]string{xf.Pageable: experiment.Pageable, xf.Pinned: experiment.Pinned}[s.Value(xf.Memory)]
	}
	sizes := func(first int) string {
		var words []string
		for i := range 3 {
			if size := s.Value(first + i); size > 0 {
				words = append(words, strconv.FormatInt(size, 10))
			}
		}
		// CUDA's always have three dimensions.
		for source == experiment.GroupCUDA && len(words) > 1 && words[len(words)-1] == "1" {
			words = words[:len(words)-1]
		}
		return strings.Join(words, "x")
	}
	return strings.Join(slices.DeleteFunc([]string{sizes(xf.Grid), sizes(xf.Block)}, func(w string) bool { return w == "" }), " / ")
}
