package experiment

import "slices"

// Assembly is the instructions of a loop as text, leaving out those of inner loops.
type Assembly struct {
	Instructions []Instruction `json:"Instructions"` // by address
}

// Instruction is one line of an Assembly.
type Instruction struct {
	Address uint64 `json:"Address"` // link-time
	Text    string `json:"Text"`
	Place   string `json:"Place,omitempty"`   // such as "heat.c:17"
	Samples int64  `json:"Samples,omitempty"` // of all threads and ranks
}

// Samples is those of all its instructions.
func (a *Assembly) Samples() (sum int64) {
	for i := range a.Instructions {
		sum += a.Instructions[i].Samples
	}
	return sum
}

// Plus adds up the samples of one loop in two parts of a run. Either may be nil.
func (a *Assembly) Plus(other *Assembly) *Assembly {
	if a == nil {
		return other
	}
	if other == nil || len(other.Instructions) != len(a.Instructions) {
		return a
	}
	sum := &Assembly{slices.Clone(a.Instructions)}
	for i := range sum.Instructions {
		sum.Instructions[i].Samples += other.Instructions[i].Samples
	}
	return sum
}

// HasText tells whether it holds any source or instructions.
func (e *Experiment) HasText() bool {
	return len(e.Sources) > 0 || slices.ContainsFunc(e.Loops, func(l Loop) bool { return l.Assembly != nil })
}

// DropText takes out the source and the instructions. A copy of the experiment keeps them.
func (e *Experiment) DropText() {
	e.Sources, e.Loops = nil, slices.Clone(e.Loops)
	for i := range e.Loops {
		e.Loops[i].Assembly = nil
	}
}
