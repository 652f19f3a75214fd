package experiment

// Module is an executable or a shared library. A traced copy goes by its original's path.
type Module struct {
	Path       string `json:"Path"`
	BuildID    string `json:"BuildID"` // hexadecimal; empty when the linker wrote none
	Executable bool   `json:"Executable"`
	DebugInfo  bool   `json:"DebugInfo"`
	Static     int64  `json:"Static,omitempty"` // the bytes of its variables that start as zeros

	Python PythonRole `json:"Python,omitempty"`
	Serves string     `json:"Serves,omitempty"` // the group of the driver whose compiler it is
}

// Function is one row of a profile: a function together with its cold part, its clones and its
// OpenMP bodies. One that was only ever inlined has no address.
type Function struct {
	Name    string `json:"Name"`   // for people: "grid::relax<>", "solver::step", "hpcc+0x1a2b0"
	Symbol  string `json:"Symbol"` // for pat-build -T: the link name, with no clone suffix
	Module  int    `json:"Module"`
	Address uint64 `json:"Address"` // link-time address of the entry, or of the first part when the entry is gone
	Size    uint64 `json:"Size"`    // bytes of machine code in all its parts
	Line    int    `json:"Line"`    // where it is declared, or None
	// Group is set for calls that the runtime wraps, such as "MPI". Otherwise it follows from
	// the module, at the time of the report.
	Group string `json:"Group"`
	// Producer is the compiler and its flags, as the debug information gives them.
	Producer string `json:"Producer"`
	Shape    Shape  `json:"Shape"`
	Traced   bool   `json:"Traced,omitempty"` // it or one of its loops has probes that ran
}

// Shape is what a function's machine code says about the length of a call to it.
// It is filled in for functions that hold samples of their own.
type Shape struct {
	Instructions int    `json:"Instructions"`
	ShortestPath int    `json:"ShortestPath"` // instructions on the shortest way from the entry to a return
	Loops        int    `json:"Loops"`
	Calls        int    `json:"Calls"`
	Untraceable  string `json:"Untraceable"` // why it cannot be traced, if that is known
}

// Line is a place in the source.
type Line struct {
	File   string `json:"File"`
	Number int    `json:"Number"`
}

// Loop is a natural loop of the machine code.
type Loop struct {
	Name     string `json:"Name"` // "fn.LOOP.2.li.340", or "fn.LOOP.2.at.0x1a2b0" with no line
	Function int    `json:"Function"`
	Parent   int    `json:"Parent"`  // the loop around it, or None
	Address  uint64 `json:"Address"` // link-time address of its header
	Line     int    `json:"Line"`    // or None

	// The rest describes the instructions of this loop, leaving out those of inner loops.
	Innermost    bool `json:"Innermost"`
	Instructions int  `json:"Instructions"`
	VectorBits   int  `json:"VectorBits"` // width of its packed arithmetic; 0 when scalar
	Unrolled     bool `json:"Unrolled"`   // one trip does the work of several in the source
	HasCalls     bool `json:"HasCalls"`
	HasDivisions bool `json:"HasDivisions"`
	// HasFloatingPoint is set for a scalar loop with floating-point arithmetic.
	HasFloatingPoint bool `json:"HasFloatingPoint"`
	LongStride       int  `json:"LongStride"` // the most bytes by which an access moves on each trip, if that is a constant of 1 KiB or more

	Work     *Work     `json:"Work,omitempty"`     // nil unless some of its trips were logged
	Assembly *Assembly `json:"Assembly,omitempty"` // nil unless it is hot
}

// Parallel is an OpenMP parallel region, or another construct that the compiler outlined.
type Parallel struct {
	Function int    `json:"Function"` // the function that it is written in
	Address  uint64 `json:"Address"`  // link-time address of its body
	Line     int    `json:"Line"`     // or None
}
