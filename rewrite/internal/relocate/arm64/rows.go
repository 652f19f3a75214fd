package arm64

import (
	"cmp"
	"encoding/binary"
	"slices"

	"pat/internal/object/cpu"
	"pat/internal/object/flow"
	"pat/internal/object/unwind"
	"pat/rewrite/internal/relocate"
)

// DWARF numbers the general registers as instructions do.
const stackColumn, linkColumn, vectorGranules = unwind.Register(stack), unwind.Register(link), 46

// atEntry is how to unwind from a routine that has just been called.
var atEntry = unwind.Row{CFA: unwind.CFA{Register: stackColumn}}

var sharedCIE = unwind.CIE{
	CodeAlign: 4, DataAlign: -8, ReturnColumn: uint64(linkColumn),
	LSDAEncoding: unwind.Omit, PersonalityEncoding: unwind.Omit,
	Instructions: []byte{unwind.OpDefCFA, byte(stackColumn), 0},
}

func holdsLink(row *unwind.Row) bool {
	kind := row.Rule(linkColumn).Kind
	return kind == unwind.Unspecified || kind == unwind.SameValue
}

// Lowered knows that a probe pushes the link register first.
func (encoder) Lowered(row unwind.Row, depth int32) unwind.Row {
	row = relocate.LowerStack(row, stackColumn, depth)
	if depth == 0 || !holdsLink(&row) {
		return row
	}
	rule := unwind.Rule{Register: linkColumn, Kind: unwind.Offset, Offset: int64(depth-8) - row.CFA.Offset}
	if row.CFA.Expression != nil || row.CFA.Register != stackColumn {
		rule = unwind.Rule{Register: linkColumn, Kind: unwind.Expression, Expression: relocate.RegisterPlus(stackColumn, int64(depth-8))}
	}
	row.Rules = append(slices.DeleteFunc(slices.Clone(row.Rules), func(r unwind.Rule) bool { return r.Register == linkColumn }), rule)
	slices.SortFunc(row.Rules, func(a, b unwind.Rule) int { return cmp.Compare(a.Register, b.Register) })
	return row
}

// TrueRow mends those of clang before 15, which describe the whole of a function by its frame, even on the paths that
// never make one.
func (w *writer) TrueRow(address flow.Addr, row *unwind.Row) *unwind.Row {
	if row == nil || w.Image.CPU.AtEntry(row.CFA) {
		return row
	}
	if w.frameless == nil {
		w.findFrameless()
	}
	if w.frameless[address] {
		return &atEntry
	}
	return row
}

// findFrameless goes on from each entry and back from each way out, until the stack pointer or the link register changes.
func (w *writer) findFrameless() {
	g := w.Graph
	changesFrame := func(i *cpu.Inst) bool { return i.Effects().Writes&(stack.Set()|link.Set()) != 0 }
	w.frameless = map[flow.Addr]bool{}
	seen := map[int]bool{}
	var onwards, back func(block int)
	onwards = func(block int) {
		for inst := g.Blocks[block].First; inst < g.Blocks[block].Limit; inst++ {
			if w.frameless[g.Insts[inst].Address] = true; changesFrame(&g.Insts[inst]) {
				return
			}
		}
		for _, edge := range g.Blocks[block].Succs {
			if edge.Kind != flow.Guessed && !w.frameless[g.Blocks[edge.To].Start] {
				onwards(edge.To)
			}
		}
	}
	back = func(block int) {
		seen[block] = true
		for inst := g.Blocks[block].Limit - 1; inst >= g.Blocks[block].First; inst-- {
			if i := &g.Insts[inst]; (i.Flow == cpu.Next || i.IsCall()) && changesFrame(i) {
				return
			}
			w.frameless[g.Insts[inst].Address] = true
		}
		for _, edge := range g.Blocks[block].Preds {
			if edge.Kind != flow.Guessed && !seen[edge.From] {
				back(edge.From)
			}
		}
	}
	for _, address := range g.Entries {
		if row := w.RowAt(address); row != nil && w.Image.CPU.AtEntry(row.CFA) {
			onwards(g.BlockAt(address))
		}
	}
	for block, b := range g.Blocks {
		last := &g.Insts[b.Limit-1]
		if wordOf(last) == returnThrough|operands(0, link, 0) || b.Ending == flow.TailCall && last.Flow != cpu.Branch {
			back(block)
		}
	}
}

// A sum is a register, plus a constant, plus so many times the size of an SVE predicate.
type sum struct {
	base               cpu.Reg
	offset, predicates int64
}

// sumOf reads a CFA, which in a frame that holds SVE vectors is an expression.
func sumOf(cfa unwind.CFA) (s sum, ok bool) {
	const opConstU, opConstS, opMinus, opMul, opPlus, opPlusUConst, opLit0, opBaseRegX = 0x10, 0x11, 0x1c, 0x1e, 0x22, 0x23, 0x30, 0x92
	const opConst1U, opConst2U, opConst4U = 0x08, 0x0a, 0x0c
	if cfa.Expression == nil {
		return sum{base: cpu.Reg(cfa.Register), offset: cfa.Offset}, cfa.Register <= stackColumn
	}
	base, offset, code, ok := relocate.SplitExpression(cfa.Expression)
	values := []sum{{base: cpu.Reg(base), offset: offset}}
	number := func(signed bool) int64 {
		bits, size := binary.Uvarint(code)
		if ok = ok && size > 0 && size < 9; !ok {
			return 0
		}
		if code = code[size:]; signed {
			return int64(bits) << (64 - 7*size) >> (64 - 7*size)
		}
		return int64(bits)
	}
	for ok && len(code) > 0 {
		op, top := code[0], len(values)-1
		switch code = code[1:]; {
		case op >= opLit0 && op < opLit0+32:
			values = append(values, sum{offset: int64(op - opLit0)})
		case op == opConstU || op == opConstS:
			values = append(values, sum{offset: number(op == opConstS)})
		case op == opConst1U || op == opConst2U || op == opConst4U:
			var bytes [4]byte
			code = code[copy(bytes[:1<<((op-opConst1U)/2)], code):]
			values = append(values, sum{offset: int64(binary.LittleEndian.Uint32(bytes[:]))})
		case op == opPlusUConst:
			values[top].offset += number(false)
		case op == opBaseRegX:
			isLength := number(false) == vectorGranules
			values, ok = append(values, sum{offset: number(true), predicates: 1}), ok && isLength
		case op == opMul && top >= 2:
			a, b := values[top-1], values[top]
			values = append(values[:top-1], sum{offset: a.offset * b.offset, predicates: a.offset*b.predicates + a.predicates*b.offset})
			ok = a.predicates == 0 || b.predicates == 0
		case op == opMinus && top >= 1:
			values[top].offset, values[top].predicates = -values[top].offset, -values[top].predicates
			fallthrough
		case op == opPlus && top >= 1:
			values[top-1].offset += values[top].offset
			values[top-1].predicates += values[top].predicates
			values = values[:top]
		default:
			ok = false
		}
	}
	const mostPredicates = 1 << 14
	return values[0], ok && len(values) == 1 && max(values[0].predicates, -values[0].predicates) < mostPredicates
}

// loadInFrame loads an address that is relative to the CFA, while the four registers are saved, if the row tells how.
func (w *writer) loadInFrame(to cpu.Reg, offset int64) bool {
	const largestFrame = 1 << 32
	if w.Row == nil {
		return false
	}
	cfa, ok := sumOf(w.Row.CFA)
	if offset += cfa.offset; !ok || max(offset, -offset) > largestFrame {
		return false
	}
	w.programValue(to, cfa.base, offset)
	w.addPredicates(to, cfa.predicates)
	return true
}

// loadFrame loads the address that names the running call. If the row does not say where that is, the stack pointer
// stands in: hits then still count, and the runtime closes them later.
func (w *writer) loadFrame(to cpu.Reg) {
	if !w.loadInFrame(to, -8) {
		w.programValue(to, stack, 0)
	}
}

// loadReturnSlot loads the address of the return address, or 0. The runtime makes sure that it can be read.
func (w *writer) loadReturnSlot(to cpu.Reg) {
	switch {
	case w.Row != nil && holdsLink(w.Row):
		w.programValue(to, stack, -int64(savedAt[link]))
	case w.Row == nil || w.Row.Rule(linkColumn).Kind != unwind.Offset || !w.loadInFrame(to, w.Row.Rule(linkColumn).Offset):
		w.move(to, zero)
	}
}
