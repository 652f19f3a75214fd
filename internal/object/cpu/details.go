package cpu

// Details says what kind of work an instruction does, and on what memory.
type Details struct {
	Opcode        uint32 // the same for instructions that differ only in their operands
	Work          Work
	Vector        uint8 // bytes, where the work is packed
	IsScalable    bool  // its vectors are as long as the core's, and the sizes here are for one granule
	Divides       bool
	MovesVector   bool // it copies all or part of a vector register, to or from anywhere
	ReleasesStack bool // it is what an epilogue is made of
	IsBarrier     bool // to speculation, as hardened code has after each return and jump
	Condition     Condition

	Touches        bool  // it uses the memory at Mem
	Mem            Mem   // with Disp in bytes
	DispScales     bool  // with the vector
	Bytes, Repeats uint8 // where a CPU moves several registers at once: the size of one, and how many more follow it
	Stores         bool  // surely
	Prefetches     bool
	Gathers        bool // or scatters
}

// Work is the kind of numeric work that an instruction does.
type Work uint8

// The kinds of work. Bitwise logic and shuffles count as none: scalar code uses them too, for signs and copies.
const (
	NoWork     Work = iota
	Scalar          // floating-point arithmetic on one value
	Packed          // arithmetic on a vector of Details.Vector bytes
	PackedMove      // a load or store of such a vector
)

// Condition is the test that a branch makes. Flipping bit 0 negates it.
type Condition uint8

// The unsigned comparisons. Any other test is below these.
const (
	Below Condition = 2 + iota
	AboveOrEqual
	BelowOrEqual
	Above
)
