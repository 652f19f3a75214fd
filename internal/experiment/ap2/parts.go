package ap2

// A large run is converted in parts, each an index of some ranks. A part's blocks go into the whole as they are, beside
// a member that says what their numbers stand for there. So a join costs little more than a copy.

import (
	"errors"
	"fmt"
	"io"
	"os"

	"pat/internal/experiment"
)

const samplesMember = "samples"

func numbersMember(i int) string { return fmt.Sprintf("numbers/%d", i) }

// Part is the experiment of some ranks, ready to be joined.
type Part struct {
	*experiment.Experiment
	Samples []int64 // by context
	// Each visits the blocks.
	Each func(visit func(Packed) error) error
}

// AddSamples makes the file a part.
func (w *Writer) AddSamples(byContext []int64) error {
	return w.put(samplesMember, compress(appendNumbers(nil, byContext...)))
}

// ReadPart reads a file, which must stay open for as long as the blocks are in use.
func ReadPart(file *os.File) (*Part, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	e, a, err := read(file, size, file.Name())
	if err != nil {
		return nil, err
	}
	p := &Part{e, make([]int64, len(e.Contexts)), func(visit func(Packed) error) error {
		for _, b := range e.Blocks {
			packed, err := b.(block).packed()
			if err == nil {
				err = visit(packed)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
	return p, a.with(samplesMember, func(data []byte) error {
		d := decoder{data: data}
		for i := range p.Samples {
			p.Samples[i] = d.number()
		}
		if d.failed {
			return errNumbers
		}
		return nil
	})
}

func (b block) packed() (p Packed, err error) {
	if p.numbering, err = b.numbering(); err == nil {
		p.Logs, err = b.Logs()
	}
	var valuesErr, timelinesErr error
	p.values, valuesErr = b.archive.stored(valuesMember(b.number))
	p.timelines, timelinesErr = b.archive.stored(timelinesMember(b.number))
	return p, errors.Join(err, valuesErr, timelinesErr)
}

// stored returns a member as it is packed.
func (a *archive) stored(name string) (member, error) {
	file := a.members[name]
	if file == nil {
		return member{}, a.damaged(fmt.Errorf("%s is missing", name))
	}
	m := member{make([]byte, file.CompressedSize64), int(min(file.UncompressedSize64, maxMember+1)), file.CRC32}
	content, err := file.OpenRaw()
	if err == nil {
		_, err = io.ReadFull(content, m.compressed)
	}
	return m, err
}

// In returns a part's block as the whole is to store it.
func (p Packed) In(whole experiment.Numbering) Packed {
	numbering := whole
	if p.numbering != nil {
		numbering = p.numbering.Then(whole)
	}
	logs := make([]experiment.Log, len(p.Logs))
	for i, l := range p.Logs {
		logs[i] = whole.Log(l)
	}
	return Packed{p.values, p.timelines, &numbering, logs}
}

func encodeNumbering(n *experiment.Numbering) []byte {
	data := appendNumbers(nil, int64(n.FirstProcess), int64(len(n.Counters)))
	for _, counter := range n.Counters {
		data = appendNumbers(data, int64(counter-experiment.FirstCounter))
	}
	var last experiment.ContextID
	for _, context := range n.Contexts {
		data, last = appendNumbers(data, int64(context-last)), context
	}
	return data
}

// numbering is nil for a block that has the numbers of the whole.
func (b block) numbering() (n *experiment.Numbering, err error) {
	if b.archive.members[numbersMember(b.number)] == nil {
		return nil, nil
	}
	e := b.tables
	err = b.archive.with(numbersMember(b.number), func(data []byte) error {
		d := decoder{data: data}
		n = &experiment.Numbering{FirstProcess: int(d.index(len(e.Processes)))}
		for range d.index(len(e.Run.Counters)) {
			n.Counters = append(n.Counters, experiment.FirstCounter+experiment.Metric(d.index(len(e.Run.Counters)-1)))
		}
		// Two contexts of a part seldom become one.
		n.Contexts = make([]experiment.ContextID, 0, min(len(data), 2*len(e.Contexts)))
		for context := int64(0); d.more(); n.Contexts = append(n.Contexts, experiment.ContextID(context)) {
			if context += d.number(); context < 0 || context >= int64(len(e.Contexts)) || len(n.Contexts) == cap(n.Contexts) {
				return errNumbers
			}
		}
		if d.failed {
			return errNumbers
		}
		return nil
	})
	if err != nil {
		return nil, b.archive.damaged(err)
	}
	return n, nil
}

// measured returns the block's own values and timelines, in the numbers of the whole.
func (b block) measured() (experiment.Block, error) {
	n, err := b.numbering()
	if n == nil {
		return asStored{b}, err
	}
	b.tables = &experiment.Experiment{Contexts: make([]experiment.Context, len(n.Contexts)), Processes: b.tables.Processes[n.FirstProcess:],
		Run: experiment.Run{Counters: make([]string, len(n.Counters))}}
	return n.Of(asStored{b}), nil
}

type asStored struct{ block }

func (b asStored) Values(visit func(int, []experiment.Value) error) error {
	return each(b.block, valuesMember(b.number), (*decoder).values, b.tables.CheckValues, visit)
}

func (b asStored) Timelines(visit func(int, experiment.Timeline) error) error {
	return each(b.block, timelinesMember(b.number), (*decoder).timeline, b.tables.CheckTimeline, visit)
}
