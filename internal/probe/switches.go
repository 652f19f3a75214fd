package probe

// Switch says what counting a site costs and, if it has patches, how to take its probes out. It is the runtime's probe_switch.
// A module's switches follow its descriptor, and their patches follow them.
type Switch struct {
	Site                   uint32
	FirstPatch, PatchCount uint32
	// Kin is how many of the switches after this one go with it.
	Kin                     uint32
	EntryWeight, TripWeight uint32
	Stride                  uint64
	Function                uint32   // the site of the function that it lies in, or else its own
	_                       [12]byte // the runtime's
}

// Patch is a change to the code, and the runtime's probe_patch. Its address counts from the patch.
type Patch struct {
	At    int32
	Size  uint8
	Was   uint8 // the first byte, until then
	Bytes [6]byte
}

// WeightUnit is the weight of an empty function that is no longer timed, whose cost each process measures.
const WeightUnit = 16

// Weights gives the cost of counting one entry to a site, and one trip.
func (s Site) Weights() (entry, trip int) {
	switch {
	case s.Lookups:
		return WeightUnit * 3 / 2, 0
	case s.Loop:
		return 2 * WeightUnit, s.TripProbes * WeightUnit / 4
	case s.Counted:
		return WeightUnit / 3, 0
	}
	return WeightUnit, 0
}
