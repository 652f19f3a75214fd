package xf

import (
	"slices"
	"time"
)

// The types, losses and kinds of xf_devices.h.
const (
	typeDevice   = 40
	typeCoverage = 41

	LossUnreported = 14
	LossLate       = 15

	KindOperation Kind = 40
	KindShape     Kind = 41
	KindSync      Kind = 42
	KindBusy      Kind = 43
)

// Device is struct xf_device.
type Device struct {
	Record                 record
	Number                 uint32
	Source, Name, Identity ID
	OnNode, Flags, Unused  uint32
}

// The flags of a Device.
const (
	IsHost       = 1
	SharesMemory = 2
)

// Covered is enum xf_covered.
type Covered uint32

// What a Coverage is of.
const (
	ByOperations Covered = iota
	ByKernels
	ByAnyDevice
)

// FirstBin is the width of a Coverage's bins at level 0. At any level, it is what a full bin holds.
const FirstBin = 10 * time.Millisecond

// Coverage is struct xf_coverage.
type Coverage struct {
	Record                   record
	Device                   uint32
	Covered                  Covered
	Level                    uint32
	TotalNs, FirstNs, LastNs uint64
	Bins                     [512]uint32
}

// Sort is enum xf_sort.
type Sort uint8

// The sorts of operation.
const (
	Kernel Sort = iota
	ToDevice
	FromDevice
	OnDevice
	Fill
)

// What a copy's memory on the host is.
const (
	Pageable = 1
	Pinned   = 2
)

// Indexes into the values of a KindShape node.
const (
	Launches = iota
	DeviceNs
	HostNs
	AwaitedNs
	Bytes
	Repeats
	RepeatedBytes
	Memory
	Grid
	Block = Grid + 3
	Timed = Block + 3
)

// Indexes into the values of a KindSync node.
const (
	SyncAwaitedNs = iota
	Syncs
	NeedlessSyncs
	SyncGapNs
)

// Operation is what the key and the detail of a KindOperation node hold. Place is a node's ID; Name and Call are labels, or 0.
type Operation struct {
	Place, Name, Call uint64
	Device            uint32
	Sort              Sort
}

// Operation unpacks a KindOperation node.
func (n *Node) Operation() Operation {
	return Operation{n.Key >> 32, uint64(uint32(n.Key)), n.Detail >> 32, uint32(n.Detail) >> 8, Sort(n.Detail)}
}

// DeviceRecords is what a file holds of devices, apart from nodes.
type DeviceRecords struct {
	Devices   []Device
	coverages []*Coverage
}

func (d *DeviceRecords) read(recordType uint32, data []byte) bool {
	if recordType == typeDevice {
		device, _ := split[Device](data)
		if device != nil {
			d.Devices = append(d.Devices, *device)
		}
		return device != nil
	}
	const highestLevel = 30
	coverage, _ := split[Coverage](data)
	if coverage != nil && coverage.Level <= highestLevel {
		d.coverages = append(d.coverages, coverage)
	}
	return coverage != nil
}

// Coverage returns the latest of a device's, or an empty one.
func (d *DeviceRecords) Coverage(device uint32, covered Covered) *Coverage {
	for _, c := range slices.Backward(d.coverages) {
		if c.Device == device && c.Covered == covered {
			return c
		}
	}
	return new(Coverage)
}

// UntimedOperations counts the kernels and copies that have no time, whether or not they are among the launches.
func (f *File) UntimedOperations() uint64 {
	count := f.Losses[LossUnreported]
	for i := 0; len(f.Devices) > 0 && i < len(f.Nodes); i++ {
		if n := &f.Nodes[i]; n.Kind == KindShape {
			count += uint64(max(n.Value(Launches)-n.Value(Timed), 0))
		}
	}
	return count
}
