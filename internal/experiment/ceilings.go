package experiment

// Ceilings is what one type of node can do, as measured there. A cost or rate of 0 was not measured.
type Ceilings struct {
	Model  string        `json:"Model"`  // of the CPU
	Cores  int           `json:"Cores"`  // that the figures for all cores used
	GHz    float64       `json:"GHz"`    // the clock of a busy core
	Levels []MemoryLevel `json:"Levels"` // the data caches, nearest first, and then memory
	Widths []Width       `json:"Widths"` // scalars first, and then each width of vector

	Issue float64 `json:"Issue"` // instructions a cycle, of a mix of simple integer and floating-point ones and loads

	// The cycles until the result can be used, on scalar doubles.
	AddLatency      float64 `json:"AddLatency"`
	MultiplyLatency float64 `json:"MultiplyLatency"`
	FMALatency      float64 `json:"FMALatency"`
	DivideLatency   float64 `json:"DivideLatency"`
	RootLatency     float64 `json:"RootLatency"`
	ForwardLatency  float64 `json:"ForwardLatency"` // of a store and a load of the same place

	IntegerDivide        float64 `json:"IntegerDivide"`        // cycles for each of many independent ones, of 32 bits
	IntegerDivideLatency float64 `json:"IntegerDivideLatency"` // and for each of a chain
	Mispredict           float64 `json:"Mispredict"`           // cycles that a mispredicted branch loses

	// Doubts are clauses that say why figures may be too low, such as "other work kept 1.9 of 2 cores busy".
	Doubts []string `json:"Doubts,omitempty"`
}

// MemoryLevel is a cache, or memory. Bandwidths are in GB/s, and all is measured on ordinary pages.
type MemoryLevel struct {
	Name     string `json:"Name"`     // "L1", "L2", "L3" or "memory"
	Bytes    int64  `json:"Bytes"`    // of one such cache; 0 for memory
	SharedBy int    `json:"SharedBy"` // the cores that use one such cache

	Bandwidth    float64 `json:"Bandwidth"`    // of one core in a triad, at 24 bytes an element as STREAM counts
	AllBandwidth float64 `json:"AllBandwidth"` // the same, of all cores together
	Read         float64 `json:"Read"`         // of one core that only loads, from two arrays
	Latency      float64 `json:"Latency"`      // ns for a load of a random line whose address the last one gave
	Scattered    float64 `json:"Scattered"`    // ns for each load of a random line, when they do not depend on one another
}

// Width is what one core does with values of one size. Rates are in instructions a cycle.
type Width struct {
	Bits   int     `json:"Bits"`   // 64 for scalars
	GFLOPS float64 `json:"GFLOPS"` // the peak in doubles, with FMA if there is any

	Multiplies float64 `json:"Multiplies"` // or FMAs
	Arithmetic float64 `json:"Arithmetic"` // of an even mix of adds and multiplies
	Loads      float64 `json:"Loads"`      // from L1
	Stores     float64 `json:"Stores"`

	// The cycles for each of many independent instructions.
	Divide       float64 `json:"Divide"`
	Root         float64 `json:"Root"`
	SingleDivide float64 `json:"SingleDivide"`
	SingleRoot   float64 `json:"SingleRoot"`
}

// IsUsable says whether there is enough to judge a loop by. Ceilings may be nil.
func (c *Ceilings) IsUsable() bool {
	return c != nil && c.GHz > 0 && c.Issue > 0 && len(c.Levels) > 0 && len(c.Widths) > 0
}

// Memory is the last of the levels.
func (c *Ceilings) Memory() *MemoryLevel { return &c.Levels[len(c.Levels)-1] }

// WidthOf returns the widest entry that is no wider than so many bits, or else that of scalars.
func (c *Ceilings) WidthOf(bits int) *Width {
	found := &c.Widths[0]
	for i := range c.Widths {
		if c.Widths[i].Bits <= bits {
			found = &c.Widths[i]
		}
	}
	return found
}
