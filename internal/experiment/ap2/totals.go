package ap2

// The profile and the plan need only the sums over all processes. Each part brings its own, so no one task reads every value.
// The few values that the whole job has a say in, which are pending, are kept apart as well, with their processes.

import (
	"fmt"
	"io"

	"pat/internal/experiment"
)

const totalsMember = "totals"

func pendingMember(i int) string { return fmt.Sprintf("pending/%d", i) }

// AddTotals stores the sums of all values but the pending.
func (w *Writer) AddTotals(totals []experiment.Value) error {
	var data []byte
	if len(totals) > 0 { // else there may be no process
		data = appendValues(nil, 0, totals)
	}
	return w.put(totalsMember, compress(data))
}

// ReadWithTotals is Read. It also returns blocks that add up to the same as the experiment's, and may be far smaller.
func ReadWithTotals(r io.ReaderAt, size int64, name string) (e *experiment.Experiment, brief []experiment.Block, err error) {
	e, a, err := read(r, size, name)
	if err != nil {
		return nil, nil, err
	}
	if a.members[totalsMember] == nil || len(e.Blocks) == 0 {
		return e, append(brief, e.Blocks...), nil
	}
	brief = append(brief, briefBlock{stored: e.Blocks[0].(block), member: totalsMember})
	for i, b := range e.Blocks {
		for _, name := range []string{pendingMember(i), replayedMember(i)} {
			if a.members[name] != nil {
				brief = append(brief, briefBlock{stored: b.(block), member: name, isRenumbered: name == pendingMember(i)})
			}
		}
	}
	return e, brief, nil
}

// briefBlock has the values of one member, and nothing else.
type briefBlock struct {
	experiment.MemoryBlock
	stored       block
	member       string
	isRenumbered bool
}

func (b briefBlock) Values(visit func(int, []experiment.Value) error) error {
	if !b.isRenumbered {
		return asStored{b.stored, b.member}.Values(visit)
	}
	measured, err := b.stored.measured(b.member)
	if err != nil {
		return err
	}
	return measured.Values(visit)
}
