package probe

// What follows is the runtime's probe.h and xf_slots.h, as the rewriter needs them. A test compares the two.
//
// Instrumented programs outlive the release that made them, and load the runtime of whichever is installed. So none of
// this changes without a new Magic and a new ABI folder for the runtime.

// Magic starts a module's descriptor.
const Magic = "Pat.prb1"

// Offsets in the descriptor.
const (
	DescriptorPlan          = 8
	DescriptorFunctionCount = 16
	DescriptorLoopCount     = 20
	DescriptorSlotsOffset   = 24
	DescriptorLimitOffset   = 32
	DescriptorEnter         = 40
	DescriptorLeave         = 48
	DescriptorRequest       = 56
	DescriptorSwitchCount   = 68
	DescriptorSize          = 72

	// Those of later releases go on.
	DescriptorLogOffset = 72
	DescriptorPace      = 80
	DescriptorDoors     = 88
	DescriptorSwitches  = 112
)

// Offsets in a loop's slot. A function's slot is only a count.
const (
	LoopHits     = 0
	LoopFrame    = 8
	LoopStart    = 16
	LoopProgress = 24
	LoopTrips    = 32
	LoopMost     = 40
	LoopNotLeast = 48
	LoopNode     = 56 // with the word after it: not 0 when the runtime must see the hit end

	LoopSlotSize     = 64
	FunctionSlotSize = 8
)

// Event is what a probe asks of the runtime. A request holds one in its low EventBits, and the site's index above.
type Event int

// The events.
const (
	EventCount Event = iota
	EventCall
	EventLoopEntry
	EventLoopExit
	EventResync

	EventBits = 3
)

// UnboundOffset, on x86, leads from the thread pointer to a word that is always zero.
const UnboundOffset = 0x20

// EntryDepth, on x86, is how far a function's entry probe has lowered the stack when it calls the runtime.
const EntryDepth = 144

// SlotOffset is where a site's slot is among those of a module with so many traced functions.
func SlotOffset(site, functionCount int) int {
	return min(site, functionCount)*FunctionSlotSize + max(site-functionCount, 0)*LoopSlotSize
}

// LongestCounted is in instructions. A function that calls nothing, has no loop and is no longer than this ends before
// the clock can be read, so it is only counted.
const LongestCounted = 32
