package work

import (
	"pat/internal/object/dataflow"
	"pat/internal/object/x86"
)

// What a call that was not followed is taken to read, and to change.
const arguments, volatile = x86.Arguments, x86.Volatile

// opAt gives what it cannot decode no work.
func opAt(p place) dataflow.Op {
	i, err := x86.Decode(p.file.Image.From(p.address), p.address)
	if err != nil {
		return dataflow.Op{}
	}
	return i.Op()
}
