package convert

import (
	"fmt"

	"pat/internal/experiment"
	"pat/internal/object"
)

// asCalled gives code that several functions were folded into the name of the one that a caller called, where its debug
// information tells. Probes count the code as a whole, so in a traced file the functions keep their one row.
func (b *batch) asCalled(p *instruction, caller *frame) *instruction {
	whole := p.function
	if whole == nil || whole.folded == nil || len(whole.binary.sites) > 0 || p.body != nil || caller == nil ||
		caller.function.binary.file == nil || caller.function.folded != nil || caller.function.isTwin {
		return p
	}
	symbol := whole.binary.file.CalledAs(whole.folded, caller.function.binary.file, caller.address)
	if symbol == "" {
		return p
	}
	b.Note(experiment.FoldedFunctions, fmt.Sprintf("The linker folded %s into one piece of code. Their rows go by "+
		"what was called, but have the lines and loops of just one of them.", whole.Name))
	type twinKey struct {
		whole  *function
		symbol string
	}
	named := *p
	named.function = once(&whole.binary.functions, twinKey{whole, symbol}, func() *function {
		twin := *whole
		twin.Name, twin.folded, twin.isTwin = object.DisplayName(symbol), nil, true
		return &twin
	})
	return &named
}
