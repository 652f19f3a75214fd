package remote

import (
	"encoding/binary"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"pat/internal/object"
	"pat/internal/object/unwind"
)

// row says how to find the caller from one address.
type row struct {
	cfa           frame.DWRule
	rules         [registerCount]frame.DWRule
	isSignalFrame bool
}

// entries are a file's unwind records. Compilers write .eh_frame, of which a file that pat-build rewrote has a second,
// and Go writes .debug_frame.
type entries struct {
	eh    []unwind.Table
	debug frame.FrameDescriptionEntries
}

func (m *Module) readEntries() (e entries) {
	for _, section := range m.File.Image.File.Sections {
		contain(func() {
			if start := object.Addr(section.Addr); strings.HasSuffix(section.Name, "eh_frame") && start != 0 {
				table, _ := unwind.Parse(m.File.Image.Bytes(start, start+object.Addr(section.Size)), start) // as far as it is whole
				e.eh = append(e.eh, table)
			} else if section.Name == ".debug_frame" {
				data, _ := section.Data()
				parsed, _ := frame.Parse(data, binary.LittleEndian, 0, wordSize, 0)
				e.debug = e.debug.Append(parsed) // this sorts them, which Parse does not
			}
		})
	}
	return e
}

// rowAt returns nil for a damaged record.
func (e entries) rowAt(address object.Addr) (r *row, isCovered bool) {
	for _, table := range e.eh {
		if i := table.Find(address); i >= 0 {
			return rowOf(&table[i], address), true
		}
	}
	entry, err := e.debug.FDEForPC(uint64(address))
	if err != nil {
		return nil, false
	}
	context, err := entry.EstablishFrame(uint64(address))
	if err != nil {
		return nil, true
	}
	r = &row{cfa: context.CFA}
	for register := range r.rules {
		r.rules[register] = context.Regs[uint64(register)]
	}
	_, hasRule := context.Regs[context.RetAddrReg]
	return r.returningBy(context.RetAddrReg, hasRule && context.Regs[context.RetAddrReg].Rule != frame.RuleSameVal), true
}

var ruleKinds = map[unwind.RuleKind]frame.Rule{unwind.Offset: frame.RuleOffset, unwind.ValOffset: frame.RuleValOffset,
	unwind.InRegister: frame.RuleRegister, unwind.Expression: frame.RuleExpression, unwind.ValExpression: frame.RuleValExpression}

func rowOf(entry *unwind.FDE, address object.Addr) *row {
	found, err := entry.RowAt(address)
	if err != nil {
		return nil
	}
	r := &row{isSignalFrame: entry.CIE.SignalFrame,
		cfa: frame.DWRule{Rule: frame.RuleCFA, Reg: uint64(found.CFA.Register), Offset: found.CFA.Offset}}
	if found.CFA.Expression != nil {
		r.cfa = frame.DWRule{Rule: frame.RuleExpression, Expression: found.CFA.Expression}
	}
	for _, rule := range found.Rules {
		if rule.Register < registerCount {
			r.rules[rule.Register] = frame.DWRule{Rule: ruleKinds[rule.Kind], Offset: rule.Offset, Reg: uint64(rule.Other), Expression: rule.Expression}
		}
	}
	kind := found.Rule(unwind.Register(entry.CIE.ReturnColumn)).Kind
	return r.returningBy(entry.CIE.ReturnColumn, kind != unwind.Unspecified && kind != unwind.SameValue)
}

// returningBy gives the counter its rule where a call leaves its return address in a register. A leaf has no rule for that.
func (r *row) returningBy(column uint64, hasRule bool) *row {
	switch {
	case column >= uint64(counter):
	case hasRule:
		r.rules[counter] = r.rules[column]
	default:
		r.rules[counter] = frame.DWRule{Rule: frame.RuleRegister, Reg: column}
	}
	return r
}
