package burst

import (
	"pat/internal/object"
	"pat/internal/object/cpu"
)

// A Replayer fills in the instructions between the events of one file.
type Replayer struct {
	File       *object.File
	VectorBits int // of the core, on which scalable instructions depend
	decoded    map[object.Addr]*instruction
	steps      []Step
}

type instruction struct {
	cpu.Inst
	isLogged bool
	operand  operand
	next     *instruction    // once it has been needed
	went     [2]*instruction // where the latest two marks after it were
}

func (r *Replayer) at(address object.Addr) *instruction {
	i, known := r.decoded[address]
	if known {
		return i
	}
	if inst, err := r.File.Image.CPU.Decode(r.File.Image.From(address), address); err == nil {
		i = &instruction{Inst: inst, isLogged: IsLogged(&inst), operand: operandOf(&inst, r.VectorBits)}
	}
	if r.decoded == nil {
		r.decoded = map[object.Addr]*instruction{}
	}
	r.decoded[address] = i
	return i
}

// after is like at, but quicker for where control usually goes from an instruction, which may be nil.
func (r *Replayer) after(last *instruction, address object.Addr) *instruction {
	if last == nil {
		return r.at(address)
	}
	for _, i := range last.went {
		if i != nil && i.Address == address {
			return i
		}
	}
	last.went = [2]*instruction{r.at(address), last.went[0]}
	return last.went[0]
}

// mostSteps bounds what one log can come to, be it damaged.
const mostSteps = 1 << 18

// Replay returns the unbroken runs among some events. A run breaks where control came by code that logs nothing, as after
// an exception or a jump through a pointer. The runs are valid until the next call.
func (r *Replayer) Replay(events []Event, bias uint64) (runs [][]Step) {
	steps, start := r.steps[:0], 0
	var calls callStack
	var last *instruction
	for len(events) > 0 && len(steps) < mostSteps {
		mark := events[0]
		if events = events[1:]; !mark.IsMark {
			continue
		}
		if last == nil || !calls.follow(&last.Inst, mark.Address) {
			runs, start, calls = appendRun(runs, steps[start:]), len(steps), callStack{}
		}
		i := r.after(last, mark.Address)
		for last = nil; i != nil && len(steps) < mostSteps; i = i.next {
			var logged uint64
			if i.isLogged {
				if len(events) == 0 || events[0].IsMark || events[0].Address != i.Address {
					last = nil
					break
				}
				logged, events = events[0].Value, events[1:]
			}
			steps, last = append(steps, Step{i.Address, i.operand.complete(logged, bias), calls.depth}), i
			if i.Flow != cpu.Next || len(events) > 0 && events[0].IsMark && events[0].Address == i.End() {
				break
			}
			if i.next == nil {
				i.next = r.at(i.End())
			}
		}
	}
	r.steps = steps
	return appendRun(runs, steps[start:])
}

func appendRun(runs [][]Step, run []Step) [][]Step {
	if len(run) == 0 {
		return runs
	}
	return append(runs, run[:len(run):len(run)])
}

type callStack struct {
	depth   int32
	returns []object.Addr
}

// follow reports whether control can have come from an instruction to an address, with no logged code between them.
func (c *callStack) follow(from *cpu.Inst, to object.Addr) bool {
	top := len(c.returns) - 1
	switch {
	case to == from.End() && (from.Flow == cpu.Next || from.Flow == cpu.Branch || from.IsCall()):
	case from.IsDirect() && to == from.Target():
		if from.IsCall() {
			c.depth, c.returns = c.depth+1, append(c.returns, from.End())
		}
	case from.IsCall() || from.Flow == cpu.Next:
		return false
	case top >= 0 && to == c.returns[top]: // perhaps by way of a tail call
		c.depth, c.returns = c.depth-1, c.returns[:top]
	case from.Flow == cpu.Return && top < 0:
		c.depth--
	default:
		return from.Flow == cpu.IndirectJump
	}
	return true
}
