package ap2

// A large run is converted in parts, each an index of some ranks. A part's blocks go into the whole as they are, beside
// a member that says what their numbers stand for there. So a join costs little more than a copy.

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"pat/internal/experiment"
)

func numbersMember(i int) string { return fmt.Sprintf("numbers/%d", i) }

// Part is the experiment of some ranks, ready to be joined.
type Part struct {
	*experiment.Experiment
	Totals []experiment.Value // as for AddTotals
	// Each visits the blocks, which are valid only during the visit.
	Each func(visit func(Packed) error) error
}

// WritePart has write store an experiment with its totals, and adds a checksum of it all, since a join copies blocks unread.
func WritePart(w io.Writer, write func(io.Writer) error) error {
	checksum := crc32.NewIEEE()
	if err := write(io.MultiWriter(w, checksum)); err != nil {
		return err
	}
	_, err := w.Write(checksum.Sum(nil))
	return err
}

// checkPart returns the size of the archive in a part.
func checkPart(file *os.File) (int64, error) {
	size, err := file.Seek(-crc32.Size, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	checksum, stored := crc32.NewIEEE(), make([]byte, crc32.Size)
	if _, err = io.CopyBuffer(checksum, io.NewSectionReader(file, 0, size), make([]byte, 256<<10)); err == nil {
		_, err = file.ReadAt(stored, size)
	}
	if err == nil && !bytes.Equal(stored, checksum.Sum(nil)) {
		err = fmt.Errorf("%s is damaged: its checksum is wrong", file.Name())
	}
	return size, err
}

// ReadPart reads a file, which must stay open for as long as the blocks are in use.
func ReadPart(file *os.File) (*Part, error) {
	size, err := checkPart(file)
	if err != nil {
		return nil, err
	}
	e, a, err := read(file, size, file.Name())
	if err != nil {
		return nil, err
	}
	p := &Part{Experiment: e, Each: func(visit func(Packed) error) error {
		var room []byte
		for _, b := range e.Blocks {
			packed, err := b.(block).packed(&room)
			if err == nil {
				err = visit(packed)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}}
	return p, asStored{block{archive: a, tables: e}, totalsMember}.Values(func(_ int, totals []experiment.Value) error {
		p.Totals = totals // it is the only process, so its memory is not used again
		return nil
	})
}

// packed is valid until the room is used again.
func (b block) packed(room *[]byte) (p Packed, err error) {
	if p.numbering, err = b.numbering(); err == nil {
		p.Logs, err = b.Logs()
	}
	var valuesErr, timelinesErr, pendingErr error
	*room = (*room)[:0]
	p.values, valuesErr = b.archive.stored(valuesMember(b.number), room)
	p.timelines, timelinesErr = b.archive.stored(timelinesMember(b.number), room)
	if name := pendingMember(b.number); b.archive.members[name] != nil {
		p.pending, pendingErr = b.archive.stored(name, room)
	}
	return p, errors.Join(err, valuesErr, timelinesErr, pendingErr)
}

// stored returns a member as it is packed.
func (a *archive) stored(name string, room *[]byte) (member, error) {
	file := a.members[name]
	if file == nil {
		return member{}, a.damaged(fmt.Errorf("%s is missing", name))
	}
	used, size := len(*room), int(file.CompressedSize64)
	*room = slices.Grow(*room, size)[:used+size]
	m := member{(*room)[used:], int(min(file.UncompressedSize64, maxMember+1)), file.CRC32}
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
	p.numbering, p.Logs = &numbering, logs
	return p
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

// measured returns the block's timelines and the values of one of its members, in the numbers of the whole.
func (b block) measured(values string) (experiment.Block, error) {
	n, err := b.numbering()
	if n == nil {
		return asStored{b, values}, err
	}
	b.tables = &experiment.Experiment{Contexts: make([]experiment.Context, len(n.Contexts)), Processes: b.tables.Processes[n.FirstProcess:],
		Run: experiment.Run{Counters: make([]string, len(n.Counters))}}
	return n.Of(asStored{b, values}), nil
}

type asStored struct {
	block
	values string
}

func (b asStored) Values(visit func(int, []experiment.Value) error) error {
	return each(b.block, b.values, (*decoder).values, b.tables.CheckValues, visit)
}

func (b asStored) Timelines(visit func(int, experiment.Timeline) error) error {
	return each(b.block, timelinesMember(b.number), (*decoder).timeline, b.tables.CheckTimeline, visit)
}
