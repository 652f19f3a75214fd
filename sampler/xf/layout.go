// Package xf reads the raw file of one process. The runtime's xf.h and xf_slots.h define the
// format and explain it; this file repeats their layouts, and a test compares the two.
package xf

import "unsafe"

// The constants of the format.
const (
	Magic    = "Pat.xf\r\n"
	Version  = 1
	PageSize = 4096

	moduleShift      = 48
	samplesPerRecord = 510
	throttled        = 1 << 62
	CostScale        = 16
)

// ID is a record's offset in the file, divided by 8. Zero is none.
type ID uint32

// Code is a module's number together with a link-time address, or with the index of a site.
type Code uint64

// NewCode packs the two.
func NewCode(module uint32, offset uint64) Code { return Code(uint64(module)<<moduleShift | offset) }

// Module is 0 when Offset is an address as the process saw it.
func (c Code) Module() uint32 { return uint32(c >> moduleShift) }

// Offset is the address or the index.
func (c Code) Offset() uint64 { return uint64(c) & (1<<moduleShift - 1) }

// Header is struct xf_header.
type Header struct {
	Magic                           [8]byte
	Version, Control                uint32
	Job                             uint64
	PE, PECount, PID, Flags         uint32
	Pages, Ending                   uint32
	Status                          int32
	VectorBits                      uint32
	IntervalNs, StartUnixNs         uint64
	StartTicks, LastTicks           uint64
	ElapsedNs, UserNs, SystemNs     uint64
	HighWaterBytes                  uint64
	MinorFaults, MajorFaults        uint64
	Losses                          [16]uint64
	PackageMicrojoules              uint64
	MemoryMicrojoules               uint64
	Window                          Window
	ControlState                    ControlState
	Commands                        Commands
	Blocks, InnerPages              uint32
	DiskReadBytes, DiskWrittenBytes uint64
	ChildrenNs, EarlierChildrenNs   uint64
	LogStoppedTicks                 uint64
}

// Values of Header.Ending, Header.Flags and ThreadRecord.Flags.
const (
	Exited   = 1
	Child    = 1
	Traced   = 2
	Copied   = 4
	Whole    = 8
	Waits    = 16
	UsesRing = 64
	Worker   = 1
)

// UnknownStatus is the Header.Status of a process that was sampled from outside, unless pat-run started it.
const UnknownStatus = -1

// Indexes into Header.Losses.
const (
	LossNoSpace = iota
	LossReentered
	LossTooDeep
	LossNoTimer
	LossNoCounters
	LossDataLimit
	LossLogFull
)

type block struct {
	Used   uint32
	Thread ID
}

// record holds a type in its low byte, and above that a size in units of 8 bytes.
type record uint32

func (r record) recordType() uint32 { return uint32(r & 0xff) }
func (r record) size() int          { return int(r>>8) * 8 }

const (
	typeText = iota + 1
	typeModule
	typeThread
	typeTimeline
	typeNode
	typeSlots
	typeEvent
	typeLog
	typeBurst
)

// TextKey says what a text is.
type TextKey uint32

// The texts.
const (
	TextProgram TextKey = iota + 1
	TextArgument
	TextHost
	TextCPU
	TextLauncher
	TextSetting
	TextWarning
	TextLocalFile
	TextLabel
	TextArchitecture
	TextPageBytes
)

// keyed is struct xf_text, struct xf_event, struct xf_timeline and struct xf_log, less what follows them.
type keyed struct {
	Record record
	Key    uint32
}

// ModuleRecord is struct xf_module, less its path.
type ModuleRecord struct {
	Record           record
	Number           uint32
	Bias, Start, End uint64
	Plan             uint64
	Size, MtimeNs    uint64
	BuildIDSize      uint8
	BuildID          [39]byte
}

// ThreadRecord is struct xf_thread.
type ThreadRecord struct {
	Record                       record
	Number, TID, Flags, Lives    uint32
	TimedSampleCount             uint32
	ElapsedNs, CPUNs, RunnableNs uint64
	Cores                        [16]uint64
}

// TimedSample is struct xf_timed_sample.
type TimedSample uint64

// NewTimedSample packs a timed sample.
func NewTimedSample(node ID, level int, centisecond int64) TimedSample {
	return TimedSample(node) | TimedSample(level)<<28 | TimedSample(centisecond)<<33
}

// Node is where the samples fell.
func (m TimedSample) Node() ID { return ID(m & (1<<28 - 1)) }

// Samples is how many it stands for.
func (m TimedSample) Samples() int64 { return 1 << (m >> 28 & 31) }

// Centisecond counts from the start of the process.
func (m TimedSample) Centisecond() int64 { return int64(m >> 33) }

// Kind is the type of a node.
type Kind uint32

// The kinds of node.
const (
	KindRoot Kind = iota + 1
	KindFrame
	KindCut
	KindWithin
	KindTeam
	KindSite
	KindCall
	KindRegion
	KindFile
	KindMessages
	KindCommunicator
	KindParallel
	KindShare
	KindHeap
	KindCounts
	KindWait
	KindHolder
	KindPlace
	KindOverflow
)

// HoldsSamples says whether a node's one value is the samples whose path ends there.
func (k Kind) HoldsSamples() bool { return k >= KindRoot && k <= KindTeam }

// The keys of a KindCut node.
const (
	CutNoTable = iota + 1
	CutBadTable
	CutTooDeep
	CutUnloading
	CutByRequest
	CutThreadEnded
	CutDataLimit
)

// Indexes into the values of a site, a region, a wrapped call or a file, and those that follow in each.
const (
	Calls = 0
	Ticks = 1

	Trips         = 2
	MostTrips     = 3
	NotLeastTrips = 4

	Untimed = 2

	MessageCount = 0
	MessageBytes = 1

	FileBytesRead    = 2
	FileBytesWritten = 3
	FileBytesMapped  = 4

	HeapBytesAllocated = 0
	HeapBlocksHeld     = 1
	HeapBytesHeld      = 2
	HeapBytesAtPeak    = 3
	HeapPeakNumber     = 4

	WorkTicks       = 2
	QueueTicks      = 3
	BriefWaitTicks  = 4
	BriefQueueTicks = 5
	ParallelTicks   = 6
)

// The states of an event.
const (
	EventCounted = iota
	EventUnknown
	EventAbsent
	EventDenied
	EventTooMany
	EventSampled
	EventNotSampled
)

// Indexes into the values of a KindCounts node, and its flags.
const (
	CountFlags = 0
	FirstCount = 1

	CountsOpen   = 1
	CountsScaled = 2
	CountsClosed = 4
)

type nodeRecord struct {
	Record      record
	Parent      ID
	Key, Detail uint64
	Kind        Kind
	Children    ID
	Siblings    [2]ID
}

// Callers is XF_CALLERS.
const Callers uint64 = 1 << 63

// Count is xf_count.
type Count int64

// Calls is how many the count stands for, whether or not the site was throttled.
func (c Count) Calls() int64 { return int64(-c) & (throttled - 1) }

// LoopSlot is struct xf_loop_slot.
type LoopSlot struct {
	Hits                   Count
	Frame, Start, Progress uint64
	Trips, Most, NotLeast  uint64
	Node                   ID
	IsNested               uint32
}

// Cost is struct xf_cost.
type Cost struct{ Whole, Inside uint32 }

// SlotsRecord is struct xf_slots, less the slots.
type SlotsRecord struct {
	Record                           record
	Module, FunctionCount, LoopCount uint32
	CallCost, LoopCost               Cost
	UntimedCost, Unused              uint32
}

// The structs above hold no pointers, and lie in memory as they do in a file, on any little-endian CPU.

func bytesOf[T any](items ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*sizeOf[T]())
}

func sizeOf[T any]() int {
	var item T
	return int(unsafe.Sizeof(item))
}

// view reads bytes that are aligned to 8 as the whole items that they hold.
func view[T any](data []byte) []T {
	if len(data) < sizeOf[T]() {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), len(data)/sizeOf[T]())
}

// split returns the struct that data starts with, or nil when data is too short, and the rest.
func split[T any](data []byte) (*T, []byte) {
	if len(data) < sizeOf[T]() {
		return nil, nil
	}
	return (*T)(unsafe.Pointer(&data[0])), data[sizeOf[T]():]
}
