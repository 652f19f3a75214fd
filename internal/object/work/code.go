package work

import "pat/internal/object/dataflow"

// opAt gives what it cannot decode no work.
func opAt(p place, vectorBits int) dataflow.Op {
	i, err := p.file.Image.CPU.Decode(p.file.Image.From(p.address), p.address)
	if err != nil {
		return dataflow.Op{}
	}
	return i.Dataflow(vectorBits)
}
