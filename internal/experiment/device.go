package experiment

// What a device did lies below the path that asked for it, and the call of the interface if there is one:
//
//	Function main > Line main.c:9 > Function clEnqueueNDRangeKernel > Kernel saxpy > Device 0 > Shape 4096 / 64
//
// The device's times have metrics of their own, since they pass beside the host's and add to no profile of it.

import (
	"fmt"
	"time"
)

// The groups of the interfaces to devices, and that of the work which devices do.
const (
	GroupCUDA    = "CUDA"
	GroupOpenCL  = "OPENCL"
	GroupOpenACC = "OACC"
	GroupTarget  = "OMP_TARGET"
	GroupKokkos  = "KOKKOS"
	GroupDevice  = "DEVICE"
)

// The steps of an operation: a kernel or a copy, then its device, then its shape if that is known.
var (
	KindKernel = NewKind(18, KindInfo{Table: LabelTable, Frame: true, Group: GroupDevice})
	KindCopy   = NewKind(19, KindInfo{Table: LabelTable, Frame: true, Group: GroupDevice})
	KindDevice = NewKind(20, KindInfo{Limit: MaxDevices}) // an index into Process.Devices
	KindShape  = NewKind(21, KindInfo{Table: LabelTable}) // a kernel's grid, in its interface's words; a copy's host memory
)

// KernelSuffix follows the name of a kernel in that of the function in which the host runs it.
const KernelSuffix = ".KERNEL"

// Labels of a KindCopy, and of its KindShape. They are stored, and readers compare them.
const (
	CopyToDevice   = "(copy to device)"
	CopyFromDevice = "(copy from device)"
	CopyOnDevice   = "(copy on device)" // or between two
	FillOnDevice   = "(fill on device)"

	Pageable = "pageable"
	Pinned   = "pinned"
)

// These lie on the last step of an operation, and belong to the thread that launched it.
var (
	DeviceCalls     = newDeviceMetric(140, "device_calls", Count, WhereMeasured, "Kernels launched and copies made")
	DeviceTime      = newDeviceMetric(141, "device", Nanoseconds, WhereMeasured, "Their time on the device")
	LaunchTime      = newDeviceMetric(142, "device_launch", Nanoseconds, 0, "The host's time in launching them, less its waiting")
	DeviceWait      = newDeviceMetric(143, "device_wait", Nanoseconds, WhereMeasured, "The host's time in waiting for them, in whichever call")
	BytesToDevice   = newDeviceMetric(144, "bytes_to_device", Bytes, WhereMeasured, "Bytes copied from the host")
	BytesFromDevice = newDeviceMetric(145, "bytes_from_device", Bytes, WhereMeasured, "Bytes copied to the host")
	BytesOnDevice   = newDeviceMetric(146, "bytes_on_device", Bytes, 0, "Bytes copied or filled with no part of the host's")
	// A copy is repeated when an earlier one had its direction, its address on the host and its size.
	RepeatedCopies = newDeviceMetric(147, "repeated_copies", Count, 0, "Copies of host memory that had been copied before")
	RepeatedBytes  = newDeviceMetric(148, "repeated_bytes", Bytes, 0, "Their bytes")
)

// These lie on calls that do nothing but wait for a device. A wait is needless when no copy to the host was launched
// since the thread's last wait, and the thread's next request is again a launch on that queue, or another wait.
var (
	Syncs         = newDeviceMetric(149, "syncs", Count, 0, "Calls that only wait for a device")
	NeedlessSyncs = newDeviceMetric(150, "needless_syncs", Count, 0, "Those that the order of a queue would have made up for")
	SyncGap       = newDeviceMetric(151, "sync_gap", Nanoseconds, 0, "The time from those to the start of the device's next work")
)

// DeviceIdle lies on what a process's first thread, or else the one that launches, did while none of its devices worked.
var DeviceIdle = newDeviceMetric(152, "device_idle", Nanoseconds, WhereMeasured, "Time in which no device of the process had work")

func newDeviceMetric(m Metric, name string, unit Unit, export Export, about string) Metric {
	info := MetricInfo{Name: name, Unit: unit, Export: export, About: about}
	if unit == Nanoseconds {
		info.Clock, info.Effort = WallClock, true
	}
	return NewMetric(m, info)
}

// MaxDevices bounds the devices of one process.
const MaxDevices = 1024

// Device is what one process knows of a device that it used.
type Device struct {
	Source string `json:"Source"` // the group of the interface that measured it
	Name   string `json:"Name"`
	ID     string `json:"ID"`     // equal in the processes of a node that use this very device
	OnNode int    `json:"OnNode"` // the devices of its sort that the node has, itself included; 0 if unknown
	// IsHost says that there was no device: the host's own threads ran the kernels, as under Kokkos's Serial.
	IsHost       bool `json:"IsHost,omitempty"`
	SharesMemory bool `json:"SharesMemory,omitempty"` // with the host, so that a copy crosses no bus

	// Of this process's operations alone. Busy counts once the time in which several ran.
	Busy  time.Duration `json:"Busy"`
	First time.Duration `json:"First"` // since Process.Start: the start of the first
	Last  time.Duration `json:"Last"`  // and the end of the last
	// The percentage of each time bin in which kernels ran, and in which only copies did. Bin 0 starts at Process.Start.
	BinWidth time.Duration `json:"BinWidth"`
	Kernels  []uint8       `json:"Kernels"`
	Copies   []uint8       `json:"Copies"`
}

// Stream is a queue of a device. An Event whose Thread is len(Process.Threads)+i ran on Process.Streams[i].
type Stream struct {
	Device int    `json:"Device"`
	Name   string `json:"Name"`
}

// IsOperation says whether the kind is that of a kernel or a copy.
func (k Kind) IsOperation() bool { return k == KindKernel || k == KindCopy }

// DeviceOf returns the device of an operation's last step, or None.
func (e *Experiment) DeviceOf(id ContextID) int32 {
	c := e.Contexts[id]
	if c.Kind == KindShape {
		c = e.Contexts[c.Parent]
	}
	if c.Kind != KindDevice {
		return None
	}
	return c.Ref
}

// UsesDevices says whether any process launched a kernel or made a copy.
func (e *Experiment) UsesDevices() bool {
	for i := range e.Processes {
		if len(e.Processes[i].Devices) > 0 {
			return true
		}
	}
	return false
}

func (e *Experiment) checkDevices() error {
	for i := range e.Processes {
		p := &e.Processes[i]
		if len(p.Devices) > MaxDevices {
			return fmt.Errorf("process %d has %d devices, over the limit of %d", i, len(p.Devices), MaxDevices)
		}
		for number, d := range p.Devices {
			bins := max(len(d.Kernels), len(d.Copies))
			if min(d.Busy, d.First, d.Last, d.BinWidth) < 0 || d.OnNode < 0 || bins > MaxBins || bins > 0 && d.BinWidth == 0 {
				return fmt.Errorf("device %d of process %d has impossible times or counts", number, i)
			}
		}
		for _, s := range p.Streams {
			if !within(s.Device, len(p.Devices)) {
				return fmt.Errorf("process %d has a stream on device %d of %d", i, s.Device, len(p.Devices))
			}
		}
	}
	return nil
}
