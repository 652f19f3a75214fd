package experiment

// A collective takes every rank the time of the transfer, and the early ones a wait as well. The rank that
// spent least in it waited least, so its time stands for the transfer and the others' excess for waiting.
// That needs no message, and errs on one side: a wait that falls on each rank in turn is missed in part.
//
// Conversion writes each rank's values before it has seen the other ranks, perhaps in another task. So it
// keeps only the quickest time of each collective, which merges in any order, and readers do the subtraction.

import "fmt"

// Rate is the least time that any PE spent in a collective, at one call site and among one set of ranks.
// One on a KindTransfer context has the quickest calls of that, and no Size.
type Rate struct {
	Context ContextID `json:"Context"` // of KindCommunicator, which holds the Calls and Time of each PE
	Size    int       `json:"Size"`    // the ranks in the set
	PEs     int       `json:"PEs"`     // those that recorded these calls
	Calls   int64     `json:"Calls"`   // of the quickest
	Time    int64     `json:"Time"`    // of the quickest
}

func (p Rate) perCall() float64 { return float64(p.Time) / float64(p.Calls) }

func (p Rate) join(other Rate) Rate {
	pes := p.PEs + other.PEs
	if other.perCall() < p.perCall() || other.perCall() == p.perCall() && other.Calls < p.Calls {
		p = other
	}
	p.PEs = pes
	return p
}

// Rate takes in the rate of further PEs.
func (b *Builder) Rate(rate Rate) {
	known := len(b.Rates)
	if index := Intern(b.rates, &b.Rates, rate.Context, rate); index < known {
		b.Rates[index] = b.Rates[index].join(rate)
	}
}

func (e *Experiment) checkRates() error {
	for _, rate := range e.Rates {
		if !within(rate.Context, len(e.Contexts)) || !e.canHaveRate(e.Contexts[rate.Context]) || rate.Calls < 1 || rate.Time < 0 {
			return fmt.Errorf("the rate of a collective or a transfer is impossible: %+v", rate)
		}
	}
	return nil
}

func (e *Experiment) canHaveRate(c Context) bool {
	return c.Kind == KindTransfer || c.Kind == KindCommunicator && e.Contexts[c.Parent].Kind == KindFunction
}

// syncSuffix turns a group into that of its waits.
const syncSuffix = "_SYNC"

// SplitWaits moves the waiting in collectives to functions of the group MPI_SYNC, such as MPI_Allreduce(sync),
// beside them, and completes the waits for messages. Call it on a whole job, after any merging. A second call does nothing.
func (e *Experiment) SplitWaits() {
	e.splitTransfers()
	splits := map[ContextID]split{}
	functions, contexts := map[int32]int32{}, map[ContextID]ContextID{}
	for i, rate := range e.sharedRates() {
		if rate.PEs < 2 {
			continue
		}
		communicator := e.Rates[i].Context
		call := e.Contexts[communicator].Parent
		wait := e.Contexts[call]
		function := e.Functions[wait.Ref]
		function.Name, function.Group = function.Name+"(sync)", function.Group+syncSuffix
		wait.Ref = Intern(functions, &e.Functions, wait.Ref, function)
		splits[communicator] = split{Intern(contexts, &e.Contexts, call, wait), rate.perCall()}
	}
	e.Rates = nil
	for i := 0; len(splits) > 0 && i < len(e.Blocks); i++ {
		e.Blocks[i] = splitBlock{e.Blocks[i], splits}
	}
}

// sharedRates gives each rate as all of its ranks set it. Ranks may meet in one collective from different
// lines, as a root and the rest often do. So sites that lack some ranks are pooled if they agree in the number of calls.
func (e *Experiment) sharedRates() []Rate {
	type meeting struct {
		function, digest int32
		calls            int64
		site             ContextID
	}
	recorded := 0
	for i := range e.Processes {
		if i == 0 || e.Processes[i].PE != e.Processes[i-1].PE {
			recorded++
		}
	}
	meetings := make([]meeting, len(e.Rates))
	pooled := map[meeting]Rate{}
	for i, rate := range e.Rates {
		communicator := e.Contexts[rate.Context]
		meetings[i] = meeting{e.Contexts[communicator.Parent].Ref, communicator.Ref, rate.Calls, None}
		if rate.PEs >= min(rate.Size, recorded) {
			meetings[i].site = rate.Context
		}
		if other, found := pooled[meetings[i]]; found {
			rate = rate.join(other)
		}
		pooled[meetings[i]] = rate
	}
	rates := make([]Rate, len(meetings))
	for i, m := range meetings {
		rates[i] = pooled[m]
	}
	return rates
}

type split struct {
	wait     ContextID
	transfer float64 // nanoseconds a call
}

type place struct {
	context ContextID
	thread  int32
}

type splitBlock struct {
	Block
	splits map[ContextID]split
}

func (b splitBlock) Values(visit func(int, []Value) error) error {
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
