// Package burst holds what a traced program's hot code really ran, in the short stretches that its twins have logged.
package burst

import "pat/internal/object"

// Burst is an unbroken run of instructions of one thread, in one file. It starts in a loop, or as a call returns to one,
// and so bursts fall where the time goes. It follows calls of functions that have twins, and their returns. Any other call
// is one step, and the next is the instruction after it.
type Burst struct {
	Thread int32
	File   *object.File // the original code
	Weight int64        // how many samples it stands for
	// TripTime is the nanoseconds from the header of one loop to that of the next, whichever loops they are, over some
	// thousands of trips that came next and ran at nearly full speed. It is 0 where that was not measured.
	TripTime float64
	Steps    []Step // the next burst may reuse their memory
}

// Step is one run of one instruction. A branch was taken if the next step is not the instruction after it.
type Step struct {
	Address object.Addr // at link time, in the original code
	// Data is the address of its memory operand in the process, or 0 when it names none. For a gather or a scatter it is
	// that of the first lane, and for thread-local data the offset from the thread pointer.
	Data uint64
	// Depth is that of calls, from 0 at the burst's first step. It is negative once that function has returned.
	Depth int32
}

// Event is what a twin logs: that it has come to the first instruction of a block or back from a call, which is a mark,
// or else that it is about to use a memory operand.
type Event struct {
	Address object.Addr
	IsMark  bool
	Value   uint64 // the part of the operand's address that comes from registers
}
