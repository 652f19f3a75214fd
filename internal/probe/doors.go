package probe

// Door is a place where a thread may be moved into a twin, and the runtime's probe_door.
type Door struct {
	From   uint32 // an instruction, or the last byte of a call; it counts from the base of its table
	To     uint32 // from the start of the new code
	Events uint16 // how long a burst should be there
	Loop   uint16 // a number for the innermost loop around it, or 0
	After  uint32 // unless 0, it is open only once the switch before this one has stopped its site
}

// LogSize is the bytes in each of the two arrays of a thread's log: places, then values.
const LogSize = 1 << 16

// LogTripsLeft is how far the count of a pacer lies from the cursor of the log, both being thread-local.
const LogTripsLeft = 8
