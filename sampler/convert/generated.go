package convert

import (
	"cmp"
	"strings"
	"sync/atomic"

	"pat/internal/experiment"
	"pat/internal/object"
	"pat/internal/object/names"
)

// generated is the code that processes made as they ran. Its addresses mean nothing in another process, so it goes by name.
type generated struct {
	*binary
	count atomic.Uint64
}

// keyOf gives each symbol a number, which stands for an address.
func (g *generated) keyOf(symbol string) codeKey {
	type symbolKey string
	return codeKey{g.binary, once(&g.instructions, symbolKey(symbol), func() uint64 {
		number := g.count.Add(1)
		once(&g.instructions, number, func() *instruction { return g.describe(symbol) })
		return number
	})}
}

func (g *generated) describe(symbol string) *instruction {
	if strings.HasPrefix(symbol, "py::") { // python -X perf runs each function through a stub, and Pat reads the frames themselves
		return &instruction{}
	}
	name, isShared := names.Generated(cmp.Or(symbol, experiment.NamelessCode))
	p := &instruction{function: once(&g.functions, name, func() *function {
		return g.newFunction(experiment.Function{Name: name, Symbol: name, Shape: experiment.Shape{Untraceable: "it is made at run time"}})
	})}
	if isShared {
		p.part = object.Split
	}
	return p
}
