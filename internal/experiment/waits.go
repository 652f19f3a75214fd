package experiment

// A collective takes every rank the time of the transfer, and the early ones a wait as well. The rank that
// spent least in it waited least, so its time stands for the transfer and the others' excess for waiting.
// That needs no message, and errs on one side: a wait that falls on each rank in turn is missed in part.
//
// Conversion writes each rank's values before it has seen the other ranks, perhaps in another task. So it
// keeps only the quickest time of each collective, which merges in any order, and readers do the subtraction.

import (
	"fmt"
	"slices"
)

// Pace is the least time that any PE spent in a collective, at one call site and among one set of ranks.
type Pace struct {
	Context ContextID // of KindParty, which holds the Calls and Time of each PE
	Size    int       // the ranks in the set
	PEs     int       // those that recorded these calls
	Calls   int64     // of the quickest
	Time    int64     // of the quickest
}

func (p Pace) perCall() float64 { return float64(p.Time) / float64(p.Calls) }

func (p Pace) join(other Pace) Pace {
	pes := p.PEs + other.PEs
	if other.perCall() < p.perCall() || other.perCall() == p.perCall() && other.Calls < p.Calls {
		p = other
	}
	p.PEs = pes
	return p
}

// Pace takes in the pace of further PEs.
func (b *Builder) Pace(pace Pace) {
	known := len(b.Paces)
	if index := intern(b.paces, &b.Paces, pace.Context, pace); index < known {
		b.Paces[index] = b.Paces[index].join(pace)
	}
}

func (e *Experiment) checkPaces() error {
	for _, pace := range e.Paces {
		if !within(pace.Context, len(e.Contexts)) || e.Contexts[pace.Context].Kind != KindParty ||
			e.Contexts[e.Contexts[pace.Context].Parent].Kind != KindFunction || pace.Calls < 1 || pace.Time < 0 {
			return fmt.Errorf("the pace of a collective is impossible: %+v", pace)
		}
	}
	return nil
}

// SplitWaits moves the waiting in collectives to functions of the group MPI_SYNC, such as MPI_Allreduce(sync),
// beside them. Call it on a whole job, after any merging. A second call does nothing.
func (e *Experiment) SplitWaits() {
	splits := map[ContextID]split{}
	functions, contexts := map[int32]int32{}, map[ContextID]ContextID{}
	for i, pace := range e.sharedPaces() {
		if pace.PEs < 2 {
			continue
		}
		party := e.Paces[i].Context
		call := e.Contexts[party].Parent
		wait := e.Contexts[call]
		function := e.Functions[wait.Ref]
		function.Name, function.Group = function.Name+"(sync)", GroupMPISync
		wait.Ref = intern(functions, &e.Functions, wait.Ref, function)
		splits[party] = split{intern(contexts, &e.Contexts, call, wait), pace.perCall()}
	}
	e.Paces = nil
	for i := 0; len(splits) > 0 && i < len(e.Blocks); i++ {
		e.Blocks[i] = splitBlock{e.Blocks[i], splits}
	}
}

// sharedPaces gives each pace as all of its ranks set it. Ranks may meet in one collective from different
// lines, as a root and the rest often do. So sites that lack some ranks are pooled if they agree in the number of calls.
func (e *Experiment) sharedPaces() []Pace {
	type meeting struct {
		function, digest int32
		calls            int64
		site             ContextID
	}
	recorded := len(slices.CompactFunc(slices.Clone(e.Processes), func(a, b Process) bool { return a.PE == b.PE }))
	meetings := make([]meeting, len(e.Paces))
	pooled := map[meeting]Pace{}
	for i, pace := range e.Paces {
		party := e.Contexts[pace.Context]
		meetings[i] = meeting{e.Contexts[party.Parent].Ref, party.Ref, pace.Calls, None}
		if pace.PEs >= min(pace.Size, recorded) {
			meetings[i].site = pace.Context
		}
		if other, found := pooled[meetings[i]]; found {
			pace = pace.join(other)
		}
		pooled[meetings[i]] = pace
	}
	paces := make([]Pace, len(meetings))
	for i, m := range meetings {
		paces[i] = pooled[m]
	}
	return paces
}

type split struct {
	wait     ContextID
	transfer float64 // nanoseconds a call
}

type splitBlock struct {
	Block
	splits map[ContextID]split
}

func (b splitBlock) Values(visit func(int, []Value) error) error {
	type place struct {
		context ContextID
		thread  int32
	}
	var result []Value
	transfers := map[place]int64{}
	return b.Block.Values(func(process int, values []Value) error {
		result = append(result[:0], values...)
		clear(transfers)
		for _, v := range values {
			if s, found := b.split(v, Calls); found {
				transfers[place{v.Context, v.Thread}] += int64(s.transfer*float64(v.Amount) + 0.5)
				v.Context = s.wait
				result = append(result, v)
			}
		}
		for i, v := range values {
			if s, found := b.split(v, Time); found {
				at := place{v.Context, v.Thread}
				transfer := min(v.Amount, transfers[at])
				transfers[at] -= transfer
				result[i].Amount, result[i].Estimated = transfer, true
				result = append(result, Value{Amount: v.Amount - transfer, Context: s.wait, Thread: v.Thread, Metric: Time, Estimated: true})
			}
		}
		return visit(process, result)
	})
}

func (b splitBlock) split(v Value, metric Metric) (s split, found bool) {
	if v.Metric == metric {
		s, found = b.splits[v.Context]
	}
	return s, found
}
