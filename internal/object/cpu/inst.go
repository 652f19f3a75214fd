package cpu

import (
	"fmt"

	"pat/internal/object/dataflow"
)

// Inst is one instruction: as much as following control takes. The rest is read from its bytes on demand.
type Inst struct {
	Address Addr
	Operand Addr // see Target and Relative
	Code    Code
	Len     uint8
	Flow    Flow
	Traits  Traits
	cpu     uint8
}

// Code starts with the bytes of an instruction.
type Code [16]byte

// Flow is where control goes after an instruction.
type Flow uint8

// The classes of control flow.
const (
	Next   Flow = iota
	Jump        // to Target
	Branch      // to Target, or on
	Call        // of Target
	IndirectJump
	IndirectCall
	Return
	Trap
)

// Traits is a set of plain facts about an instruction.
type Traits uint8

// The traits.
const (
	Padding    Traits = 1 << iota // assemblers and linkers fill gaps with it
	Landing                       // it marks a target of indirect jumps or calls
	SystemCall                    // it enters the kernel
	PCRelative                    // Operand is an address that it computes or uses
	Paged                         // and that is only a page, to which another instruction adds the rest
	Data                          // it is a word of a literal pool, and never runs
)

// Decode decodes the instruction at the start of code, which lies at the given address.
func (c *CPU) Decode(code []byte, address Addr) (Inst, error) {
	var i Inst
	err := c.DecodeTo(&i, code, address)
	return i, err
}

// DecodeTo is like Decode, but saves a copy.
func (c *CPU) DecodeTo(i *Inst, code []byte, address Addr) error {
	if i.Address, i.cpu = address, c.number; len(code) >= len(i.Code) {
		i.Code = Code(code)
	} else {
		clear(i.Code[copy(i.Code[:], code):])
	}
	if i.Len, i.Flow, i.Traits, i.Operand = c.Classify(code, address); i.Len == 0 {
		return fmt.Errorf("the instruction at %v is unknown (% x)", address, code[:min(len(code), 6)])
	}
	if int(i.Len) > len(code) {
		return fmt.Errorf("the instruction at %v is cut short", address)
	}
	return nil
}

// DecodeAll appends all the instructions of code. On an error it returns those before it.
func (c *CPU) DecodeAll(insts []Inst, code []byte, address Addr) ([]Inst, error) {
	for at := 0; at < len(code); {
		insts = append(insts, Inst{})
		i := &insts[len(insts)-1]
		if err := c.DecodeTo(i, code[at:], address+Addr(at)); err != nil {
			return insts[:len(insts)-1], err
		}
		at += int(i.Len)
	}
	return insts, nil
}

// CPU is the one that it is for.
func (i *Inst) CPU() *CPU { return all[i.cpu] }

// End is the address of the next instruction.
func (i *Inst) End() Addr { return i.Address + Addr(i.Len) }

// Bytes returns its encoding.
func (i *Inst) Bytes() []byte { return i.Code[:i.Len] }

// IsDirect reports whether the instruction has a Target.
func (i *Inst) IsDirect() bool { return i.Flow == Jump || i.Flow == Branch || i.Flow == Call }

// IsCall reports whether it is a call of either kind.
func (i *Inst) IsCall() bool { return i.Flow == Call || i.Flow == IndirectCall }

// Target is where a direct jump, branch or call goes.
func (i *Inst) Target() Addr { return i.Operand }

// Relative returns the address that an operand names by its distance from the instruction, other than a Target.
func (i *Inst) Relative() (Addr, bool) { return i.Operand, i.Traits&PCRelative != 0 }

// IsPadding reports whether it has that trait.
func (i *Inst) IsPadding() bool { return i.Traits&Padding != 0 }

// IsLanding reports whether it has that trait.
func (i *Inst) IsLanding() bool { return i.Traits&Landing != 0 }

// IsSystemCall reports whether it has that trait.
func (i *Inst) IsSystemCall() bool { return i.Traits&SystemCall != 0 }

// IsData reports whether it has that trait.
func (i *Inst) IsData() bool { return i.Traits&Data != 0 }

// Effects returns what the instruction may read and write.
func (i *Inst) Effects() Effects { return i.CPU().Effects(i.Code) }

// Operation returns what it computes. Its Op is Other for all but the simplest.
func (i *Inst) Operation() Operation { return i.CPU().Operation(i.Code) }

// Details returns what kind of work it does, and on what memory.
func (i *Inst) Details() Details { return i.CPU().Details(i.Code) }

// Dataflow describes it for a model of a core whose widest vectors have so many bits.
func (i *Inst) Dataflow(vectorBits int) dataflow.Op { return i.CPU().Dataflow(i.Code, vectorBits) }

// Text gives it in the GNU assembler's syntax.
func (i *Inst) Text() string { return i.CPU().Text(i.Code, i.Address) }

var transfers = [...]dataflow.Transfer{Jump: dataflow.Jump, Branch: dataflow.Branch, IndirectJump: dataflow.Branch,
	Call: dataflow.Call, IndirectCall: dataflow.Call, Return: dataflow.Return, Trap: dataflow.NoTransfer}

// Transfer is the flow as a core sees it.
func (f Flow) Transfer() dataflow.Transfer { return transfers[f] }
