package object

// In machine code, leaving "while (a && b)" because b is false looks like a break at the start of the body.
// Only the first is no trip, and only the source tells them apart.

import (
	"slices"

	"pat/internal/object/flow"
	"pat/internal/object/statements"
)

// Tests returns the branches with which a loop decides, ahead of its body, whether to make a trip.
// It finds none without the source.
func (f *File) Tests(loop *Loop) (branches []Addr) {
	statement := f.onlyStatement(loop.Place)
	if statement == nil {
		return nil
	}
	g := loop.graph
	// within counts the instructions of a block that come from a range of the statement's lines, and those from other lines.
	within := func(block, first, last int) (inside, outside int) {
		for _, inst := range g.Code(block) {
			places := f.places(inst.Address)
			if slices.ContainsFunc(places, func(p Place) bool {
				return p.File == loop.Place.File && p.Line >= first && p.Line <= last
			}) {
				inside++
			} else if places != nil && !inst.IsPadding() {
				outside++
			}
		}
		return inside, outside
	}
	ahead, bodyFollows := map[int]bool{}, false
	for work := []int{g.Loops[loop.index].Header}; len(work) > 0; work = work[1:] {
		block := &g.Blocks[work[0]]
		afterBody := slices.ContainsFunc(block.Preds, func(e flow.Edge) bool { return g.Blocks[e.From].Reachable && !ahead[e.From] })
		if ahead[work[0]] || !g.InLoop(work[0], loop.index) {
			continue
		}
		if _, others := within(work[0], statement.Line, statement.HeaderEnd); others > 0 {
			ofBody, _ := within(work[0], statement.HeaderEnd+1, statement.End)
			bodyFollows = bodyFollows || ofBody > 0
		} else if block.Loop == loop.index && (len(ahead) == 0 || !afterBody) {
			ahead[work[0]], branches = true, append(branches, g.Insts[block.Limit-1].Address)
			for _, edge := range block.Succs {
				work = append(work, edge.To)
			}
		}
	}
	if !bodyFollows { // the compiler has given the body's instructions to the control's lines
		return nil
	}
	return branches
}

// onlyStatement returns the loop statement at a place, unless there are several.
func (f *File) onlyStatement(place Place) (found *statements.Loop) {
	all := f.loopStatements(place.File)
	for i := range all {
		if all[i].Line == place.Line && found != nil {
			return nil
		} else if all[i].Line == place.Line {
			found = &all[i]
		}
	}
	return found
}
