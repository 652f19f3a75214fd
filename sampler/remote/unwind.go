package remote

import (
	"encoding/binary"
	"io"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/op"

	"pat/internal/object/flow"
)

// Registers are those of one frame, by their DWARF numbers.
type Registers [registerCount]uint64

// StackPointer returns where the frame's stack starts.
func (r *Registers) StackPointer() uint64 { return r[stackPointer] }

// Cut says why the callers of a stack's outermost frame are unknown.
type Cut int

// The reasons.
const (
	Whole      Cut = iota
	NoTable        // code with no unwind table, or outside every file
	BadTable       // the table led nowhere
	Unreadable     // the table led outside the memory at hand
	TooDeep
)

// Stack is the frames of one thread, innermost first.
type Stack struct {
	Frames []Frame
	Cut    Cut
}

// Unwind finds at most so many frames. Memory is read at the addresses of the process.
func (s *Space) Unwind(registers Registers, memory io.ReaderAt, limit int) (stack Stack) {
	for afterCall := uint64(0); ; {
		// A call that never returns may be the last instruction of its function.
		at := s.Locate(registers[counter] - afterCall)
		if at.Module == nil && afterCall != 0 {
			return Stack{stack.Frames, BadTable}
		}
		stack.Frames = append(stack.Frames, at)
		row := at.Module.rowAt(at.Address)
		switch {
		case row == nil:
			return Stack{stack.Frames, NoTable}
		case row.rules[counter].Rule == frame.RuleUndefined:
			return stack
		case row.cfa.Rule == frame.RuleCFA && row.cfa.Reg < uint64(registerCount) && registers[row.cfa.Reg] == 0 &&
			flow.IsGo(at.Module.File.Image.File): // the end of a chain of frame pointers
			return stack
		case len(stack.Frames) >= limit:
			return Stack{stack.Frames, TooDeep}
		}
		caller, isRead := row.step(&registers, memory)
		switch {
		case !isRead || caller[counter] == 0 && row.rules[counter].Rule == frame.RuleRegister: // of a sleeper, that is not shown
			return Stack{stack.Frames, Unreadable}
		case caller[counter] == 0 && !row.isSignalFrame:
			return stack
		case caller == registers:
			return Stack{stack.Frames, BadTable}
		}
		registers, afterCall = caller, 1
		if row.isSignalFrame {
			afterCall = 0
		}
	}
}

// step turns a frame's registers into its caller's.
func (r *row) step(registers *Registers, memory io.ReaderAt) (caller Registers, isRead bool) {
	cfaRule := r.cfa
	if cfaRule.Rule == frame.RuleExpression {
		cfaRule.Rule = frame.RuleValExpression
	}
	cfa, isRead := apply(cfaRule, registers, 0, memory)
	if !isRead {
		return caller, false
	}
	caller = *registers
	caller[stackPointer] = cfa
	for register, rule := range r.rules {
		// A register with no rule keeps its value.
		if value, isRead := apply(rule, registers, cfa, memory); isRead {
			caller[register] = value
		} else if register == int(counter) {
			return caller, false
		}
	}
	caller[counter] = stripSignature(caller[counter])
	return caller, true
}

func apply(rule frame.DWRule, registers *Registers, cfa uint64, memory io.ReaderAt) (value uint64, isKnown bool) {
	switch rule.Rule {
	case frame.RuleOffset:
		return readWord(memory, cfa+uint64(rule.Offset))
	case frame.RuleValOffset:
		return cfa + uint64(rule.Offset), true
	case frame.RuleCFA, frame.RuleRegister:
		if rule.Reg < uint64(registerCount) {
			return registers[rule.Reg] + uint64(rule.Offset), true
		}
	case frame.RuleValExpression:
		return evaluate(rule.Expression, registers, cfa, memory)
	case frame.RuleExpression:
		if address, isKnown := evaluate(rule.Expression, registers, cfa, memory); isKnown {
			return readWord(memory, address)
		}
	}
	return 0, false
}

func readWord(memory io.ReaderAt, address uint64) (uint64, bool) {
	var word [wordSize]byte
	count, _ := memory.ReadAt(word[:], int64(address))
	return binary.LittleEndian.Uint64(word[:]), count == wordSize
}

func evaluate(expression []byte, registers *Registers, cfa uint64, memory io.ReaderAt) (value uint64, isKnown bool) {
	state := op.DwarfRegisters{ByteOrder: binary.LittleEndian, CFA: int64(cfa)}
	for number, content := range registers {
		state.AddReg(uint64(number), op.DwarfRegisterFromUint64(content))
	}
	for number, content := range constantRegisters {
		state.AddReg(number, op.DwarfRegisterFromUint64(content))
	}
	if cfa != 0 {
		expression = append([]byte{byte(op.DW_OP_call_frame_cfa)}, expression...)
	}
	contain(func() {
		result, _, err := op.ExecuteStackProgram(state, expression, wordSize, func(data []byte, address uint64) (int, error) {
			return memory.ReadAt(data, int64(address))
		})
		value, isKnown = uint64(result), err == nil
	})
	return value, isKnown
}
