package unwind

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Register is a DWARF register number.
type Register uint8

// Row says how to find the caller's frame from any address in [Start, End).
type Row struct {
	Start, End Addr
	CFA        CFA
	Rules      []Rule // by register, for those that have a rule; rows share it, so do not change it
	ArgsSize   uint64 // bytes of arguments pushed for a call
	// SignedReturn is set while the return address bears a signature, under AArch64's pointer authentication.
	SignedReturn bool
}

// CFA is the rule for the canonical frame address: Expression when it is not nil, else Register + Offset.
type CFA struct {
	Register   Register
	Offset     int64
	Expression []byte
}

// Rule says where the caller's value of a register is.
type Rule struct {
	Register   Register
	Kind       RuleKind
	Offset     int64
	Other      Register
	Expression []byte
}

// RuleKind is the form of a rule.
type RuleKind uint8

// The forms of rule, each with the caller's value under it.
const (
	Unspecified   RuleKind = iota // whatever the ABI says
	Undefined                     // lost
	SameValue                     // unchanged
	Offset                        // *(CFA + Offset)
	ValOffset                     // CFA + Offset
	InRegister                    // Other
	Expression                    // *Expression
	ValExpression                 // Expression
)

// Rule returns the rule for a register.
func (row *Row) Rule(register Register) Rule {
	if i, found := row.find(register); found {
		return row.Rules[i]
	}
	return Rule{Register: register}
}

func (row *Row) find(register Register) (int, bool) {
	return slices.BinarySearchFunc(row.Rules, register, func(r Rule, want Register) int { return cmp.Compare(r.Register, want) })
}

func (row *Row) set(rule Rule) {
	i, found := row.find(rule.Register)
	rules := append(make([]Rule, 0, len(row.Rules)+1), row.Rules[:i]...)
	if rule.Kind != Unspecified {
		rules = append(rules, rule)
	}
	if found {
		i++
	}
	row.Rules = append(rules, row.Rules[i:]...)
}

// Rows returns the FDE's rows in order. They cover its range with no gap, and none is empty.
func (f *FDE) Rows() ([]Row, error) {
	var rows []Row
	err := f.EachRow(func(row Row) bool {
		rows = append(rows, row)
		return true
	})
	return rows, err
}

// RowAt returns the row that covers an address of the FDE.
func (f *FDE) RowAt(address Addr) (found Row, err error) {
	err = f.EachRow(func(row Row) bool {
		found = row
		return row.End <= address
	})
	return found, err
}

// EachRow visits the FDE's rows in order, until visit returns false.
func (f *FDE) EachRow(visit func(Row) bool) error {
	m := machine{cie: f.CIE, row: Row{Start: f.Start}}
	r := reader{data: f.CIE.Instructions}
	for r.more() {
		m.step(&r)
	}
	m.initial = m.row
	r = reader{data: f.Instructions, err: r.err}
	for m.row.Start < f.End {
		m.row.End = f.End
		if r.more() {
			m.row.End = m.row.Start + Addr(min(m.step(&r)*f.CIE.CodeAlign, uint64(f.End-m.row.Start)))
		}
		if r.err != nil {
			return fmt.Errorf("the unwind rules for %v are damaged: %w", f.Start, r.err)
		}
		if m.row.End > m.row.Start && !visit(m.row) {
			break
		}
		m.row.Start = m.row.End
	}
	return nil
}

var errSetLoc = errors.New("they use DW_CFA_set_loc, which is not supported")

// CanMove reports whether the instructions mean the same wherever they lie, which they do unless one holds an address.
func (f *FDE) CanMove() bool {
	return !slices.Contains(f.Instructions, OpSetLoc) || !errors.Is(f.EachRow(func(Row) bool { return true }), errSetLoc)
}

// The DW_CFA_ opcodes. The first three hold an operand in their low six bits.
const (
	OpAdvanceLoc = 0x40
	OpOffset     = 0x80
	OpRestore    = 0xc0

	OpNop                    = 0x00
	OpSetLoc                 = 0x01
	OpAdvanceLoc1            = 0x02
	OpAdvanceLoc2            = 0x03
	OpAdvanceLoc4            = 0x04
	OpOffsetExtended         = 0x05
	OpRestoreExtended        = 0x06
	OpUndefined              = 0x07
	OpSameValue              = 0x08
	OpRegister               = 0x09
	OpRememberState          = 0x0a
	OpRestoreState           = 0x0b
	OpDefCFA                 = 0x0c
	OpDefCFARegister         = 0x0d
	OpDefCFAOffset           = 0x0e
	OpDefCFAExpression       = 0x0f
	OpExpression             = 0x10
	OpOffsetExtendedSF       = 0x11
	OpDefCFASF               = 0x12
	OpDefCFAOffsetSF         = 0x13
	OpValOffset              = 0x14
	OpValOffsetSF            = 0x15
	OpValExpression          = 0x16
	OpNegateRAState          = 0x2d
	OpArgsSize               = 0x2e
	OpNegativeOffsetExtended = 0x2f
)

// machine runs call-frame instructions.
type machine struct {
	cie          *CIE
	row, initial Row
	remembered   []Row
}

// step runs one instruction, and returns how far it advances the location.
func (m *machine) step(r *reader) (advance uint64) {
	switch op := r.byte(); {
	case op >= OpRestore:
		m.row.set(m.initial.Rule(Register(op - OpRestore)))
	case op >= OpOffset:
		m.row.set(Rule{Register: Register(op - OpOffset), Kind: Offset, Offset: int64(r.uleb()) * m.cie.DataAlign})
	case op >= OpAdvanceLoc:
		return uint64(op - OpAdvanceLoc)
	case op >= OpAdvanceLoc1 && op <= OpAdvanceLoc4:
		return r.fixed(1 << (op - OpAdvanceLoc1))
	case op == OpNop:
	case op == OpSetLoc:
		r.fail(errSetLoc)
	case op == OpNegateRAState:
		m.row.SignedReturn = !m.row.SignedReturn
	case op == OpArgsSize:
		m.row.ArgsSize = r.uleb()
	case op == OpRememberState:
		m.remembered = append(m.remembered, m.row)
	case op == OpRestoreState:
		last := len(m.remembered) - 1
		if last < 0 {
			r.fail(errors.New("they restore a state that was not saved"))
			break
		}
		saved := &m.remembered[last]
		m.row.CFA, m.row.Rules, m.row.SignedReturn = saved.CFA, saved.Rules, saved.SignedReturn
		m.remembered = m.remembered[:last]
	case !m.defineCFA(op, r):
		m.row.set(m.rule(op, r))
	}
	return 0
}

func (m *machine) defineCFA(op byte, r *reader) bool {
	switch cfa := &m.row.CFA; op {
	case OpDefCFA:
		*cfa = CFA{Register: r.register(), Offset: int64(r.uleb())}
	case OpDefCFASF:
		*cfa = CFA{Register: r.register(), Offset: r.sleb() * m.cie.DataAlign}
	case OpDefCFARegister:
		cfa.Register, cfa.Expression = r.register(), nil
	case OpDefCFAOffset:
		cfa.Offset = int64(r.uleb())
	case OpDefCFAOffsetSF:
		cfa.Offset = r.sleb() * m.cie.DataAlign
	case OpDefCFAExpression:
		cfa.Expression = r.bytes(r.uleb())
	default:
		return false
	}
	return true
}

func (m *machine) rule(op byte, r *reader) Rule {
	switch scale := m.cie.DataAlign; op {
	case OpOffsetExtended:
		return Rule{Register: r.register(), Kind: Offset, Offset: int64(r.uleb()) * scale}
	case OpOffsetExtendedSF:
		return Rule{Register: r.register(), Kind: Offset, Offset: r.sleb() * scale}
	case OpNegativeOffsetExtended:
		return Rule{Register: r.register(), Kind: Offset, Offset: -int64(r.uleb()) * scale}
	case OpValOffset:
		return Rule{Register: r.register(), Kind: ValOffset, Offset: int64(r.uleb()) * scale}
	case OpValOffsetSF:
		return Rule{Register: r.register(), Kind: ValOffset, Offset: r.sleb() * scale}
	case OpRestoreExtended:
		return m.initial.Rule(r.register())
	case OpUndefined:
		return Rule{Register: r.register(), Kind: Undefined}
	case OpSameValue:
		return Rule{Register: r.register(), Kind: SameValue}
	case OpRegister:
		return Rule{Register: r.register(), Kind: InRegister, Other: r.register()}
	case OpExpression:
		return Rule{Register: r.register(), Kind: Expression, Expression: r.bytes(r.uleb())}
	case OpValExpression:
		return Rule{Register: r.register(), Kind: ValExpression, Expression: r.bytes(r.uleb())}
	}
	r.fail(fmt.Errorf("the instruction %#x is unknown", op))
	return Rule{}
}

func (r *reader) register() Register {
	number := r.uleb()
	if number > 127 {
		r.fail(fmt.Errorf("there is no register %d", number))
	}
	return Register(number)
}
