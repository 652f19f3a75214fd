package ap2

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"pat/internal/experiment"
)

// Write stores a whole experiment.
func Write(w io.Writer, e *experiment.Experiment) error {
	writer := NewWriter(w)
	for _, block := range e.Blocks {
		packed, err := pack(block)
		if err != nil {
			return err
		}
		if err := writer.Add(packed); err != nil {
			return err
		}
	}
	return writer.Finish(e)
}

// Writer stores an experiment as it is being made: the blocks first, and the tables at the end.
// The same experiment always gives the same bytes.
type Writer struct {
	archive  *zip.Writer
	blocks   int
	streamer *flate.Writer
	blockOf  map[int]int // each process that has logs
}

// NewWriter starts a file.
func NewWriter(w io.Writer) *Writer {
	return &Writer{archive: zip.NewWriter(w), blockOf: map[int]int{}}
}

// Packed is a block that is ready to be added.
type Packed struct {
	values, timelines member
	pending           member                // a copy of some of the values; mostly empty
	numbering         *experiment.Numbering // of those three; nil where they have the numbers of the whole
	Logs              []experiment.Log      // are read only then
}

// Packer makes a block of one process after another, and holds them only in their few bytes.
type Packer struct {
	values, timelines, pending []byte
	logs                       []experiment.Log
}

// Add takes the next process, and keeps none of its values.
func (p *Packer) Add(m experiment.Measurements) {
	p.values, p.timelines = appendValues(p.values, m.Process, m.Values), appendTimeline(p.timelines, m.Process, m.Timeline)
	for _, l := range m.Logs {
		l.Process = m.Process
		p.logs = append(p.logs, l)
	}
}

// AddPending takes a copy of a process's pending values, for a file that is to have totals.
func (p *Packer) AddPending(process int, values []experiment.Value) {
	if len(values) > 0 {
		p.pending = appendValues(p.pending, process, values)
	}
}

// Size is the bytes so far.
func (p *Packer) Size() int { return len(p.values) + len(p.timelines) }

// Pack compresses the block, and begins the next.
func (p *Packer) Pack() Packed {
	packed := Packed{values: compress(p.values), timelines: compress(p.timelines), Logs: p.logs}
	if len(p.pending) > 0 {
		packed.pending = compress(p.pending)
	}
	*p = Packer{values: p.values[:0], timelines: p.timelines[:0], pending: p.pending[:0]}
	return packed
}

func pack(block experiment.Block) (_ Packed, err error) {
	var p Packer
	p.logs, err = block.Logs()
	err = cmp.Or(err,
		block.Values(appendTo(&p.values, appendValues)),
		block.Timelines(appendTo(&p.timelines, appendTimeline)))
	return p.Pack(), err
}

// appendTo returns a visitor that encodes each process.
func appendTo[T any](data *[]byte, encode func([]byte, int, T) []byte) func(int, T) error {
	return func(process int, content T) error {
		*data = encode(*data, process, content)
		return nil
	}
}

// Add writes the next block.
func (w *Writer) Add(block Packed) error {
	w.blocks++
	if err := w.put(valuesMember(w.blocks-1), block.values); err != nil {
		return err
	}
	if block.pending.size > 0 {
		if err := w.put(pendingMember(w.blocks-1), block.pending); err != nil {
			return err
		}
	}
	if block.numbering != nil {
		if err := w.put(numbersMember(w.blocks-1), compress(encodeNumbering(block.numbering))); err != nil {
			return err
		}
	}
	for _, l := range block.Logs {
		w.blockOf[l.Process] = w.blocks - 1
		if err := w.putLog(w.blocks-1, l); err != nil {
			return err
		}
	}
	return w.put(timelinesMember(w.blocks-1), block.timelines)
}

// AddReplayed adds to the values of processes that have logs, once all blocks are there.
func (w *Writer) AddReplayed(block experiment.MemoryBlock) error {
	members := make([][]byte, w.blocks)
	for _, m := range block {
		members[w.blockOf[m.Process]] = appendValues(members[w.blockOf[m.Process]], m.Process, m.Values)
	}
	for i, data := range members {
		if len(data) == 0 {
			continue
		}
		if err := w.put(replayedMember(i), compress(data)); err != nil {
			return err
		}
	}
	return nil
}

// Finish writes all of the experiment but its blocks, and ends the file.
func (w *Writer) Finish(e *experiment.Experiment) error {
	if err := e.Check(); err != nil {
		return fmt.Errorf("the experiment is not valid: %w", err)
	}
	if err := w.put(contextsMember, compress(encodeContexts(e.Contexts))); err != nil {
		return err
	}
	type document struct {
		name    string
		content any
	}
	var documents []document
	lists := slices.Collect(slices.Chunk(e.Processes, processesPerMember))
	if len(lists) == 1 {
		documents = append(documents, document{processesMember(0), e.Processes})
	} else if err := w.putColumns(lists); err != nil {
		return err
	}
	documents = append(documents, document{codeMember, codeOf(e)}, document{runMember, runOf(e)},
		document{formatMember, format{formatName, Version, len(lists), w.blocks}})
	if len(e.Sources) > 0 {
		documents = append(documents, document{sourceMember, e.Sources})
	}
	for _, d := range documents {
		data, err := json.Marshal(d.content)
		if err != nil {
			return err
		}
		if err := w.put(d.name, compressDocument(data, 0)); err != nil {
			return err
		}
	}
	return w.archive.Close()
}

func (w *Writer) putColumns(lists [][]experiment.Process) error {
	var data []byte
	for i, processes := range lists {
		var encoder tableEncoder
		data = encoder.table(data[:0], reflect.ValueOf(processes))
		if err := cmp.Or(encoder.err, w.put(columnsMember(i), compressDocument(data, encoder.rows))); err != nil {
			return err
		}
	}
	return nil
}

type member struct {
	compressed []byte
	size       int
	checksum   uint32
}

type compressor struct{ matching, plain *flate.Writer }

var compressors = sync.Pool{New: func() any {
	matching, _ := flate.NewWriter(nil, 2) // these fail only for a bad level
	plain, _ := flate.NewWriter(nil, flate.HuffmanOnly)
	return &compressor{matching, plain}
}}

func compress(data []byte) member {
	c := compressors.Get().(*compressor)
	defer compressors.Put(c)
	var compressed []byte
	if c.gainsByMatches(data) {
		compressed = deflate(c.matching, data)
	}
	// Readers refuse what shrinks too well. Huffman codes alone take a bit for each byte, at least.
	if compressed == nil || len(data) > maxRatio*len(compressed) {
		compressed = deflate(c.plain, data)
	}
	return member{compressed, len(data), crc32.ChecksumIEEE(data)}
}

// gainsByMatches tries the start of a large member. Samples fall by chance, so often the search for repeats, which is
// most of the work, saves next to nothing.
func (c *compressor) gainsByMatches(data []byte) bool {
	const trial = 48 << 10
	return len(data) < 4*trial || len(deflate(c.matching, data[:trial]))*5 < len(deflate(c.plain, data[:trial]))*4
}

func compressDocument(data []byte, rows int) member {
	m := compress(data)
	if itemsLeft(data, uint64(len(m.compressed))) < rows {
		stored, _ := flate.NewWriter(nil, flate.NoCompression) // fails only for a bad level
		m.compressed = deflate(stored, data)
	}
	return m
}

func deflate(compressor *flate.Writer, data []byte) []byte {
	var compressed bytes.Buffer // writing to it cannot fail
	compressed.Grow(len(data) / 2)
	compressor.Reset(&compressed)
	_, _ = compressor.Write(data)
	_ = compressor.Close()
	return compressed.Bytes()
}

func (w *Writer) put(name string, m member) error {
	if m.size > maxMember {
		return fmt.Errorf("%s takes %d bytes, and the format allows %d; record fewer ranks or threads", name, m.size, maxMember)
	}
	const deflateVersion = 20
	content, err := w.archive.CreateRaw(&zip.FileHeader{
		Name: name, Method: zip.Deflate, ReaderVersion: deflateVersion,
		CRC32: m.checksum, CompressedSize64: uint64(len(m.compressed)), UncompressedSize64: uint64(m.size),
	})
	if err != nil {
		return err
	}
	_, err = content.Write(m.compressed)
	return err
}
