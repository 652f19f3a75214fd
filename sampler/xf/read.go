package xf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"pat/internal/paths"
)

// maxSize bounds what is read of a file. The runtime stops there too.
const maxSize = 256 << 20

// maxEvents is above what the runtime counts or refuses.
const maxEvents = 256

// errForeign is the error for a file that does not start as a raw file does.
var errForeign = errors.New("it is not a raw file of Pat's, or its start is damaged; Pat does not read CrayPat's own .xf files")

// Reader reads one file after another in the same memory: a File is valid until the next read.
type Reader struct {
	// KeepsOpen has it open a node's file once for the members that are read in a row. It must then be closed.
	KeepsOpen bool

	node  *nodeFile
	words []uint64
	pages []int
	timed []TimedSample
	file  File
}

// Close closes the node's file that was kept open. The reader may be used again.
func (r *Reader) Close() {
	if r.node != nil {
		_ = r.node.Close() // it was only read
		r.node = nil
	}
}

// Read reads a file that may be cut short, damaged or growing. Where a node-local file holds a
// later state of the same process, that is read instead. Errors are clauses about the file.
func (r *Reader) Read(path string) (*File, error) {
	f, err := r.ReadStart(path, maxSize)
	if err != nil || f.Ending == Exited || f.LocalFile() == "" {
		return f, err
	}
	local, err := new(Reader).ReadStart(f.LocalFile(), maxSize)
	if err != nil || local.Job != f.Job || local.PID != f.PID || local.PE != f.PE || local.LifetimeNs < f.LifetimeNs {
		return f, nil
	}
	return local, nil
}

// ReadStart reads at most some bytes of a file. They are copied, not mapped: a mapping could change
// between a check and a use, or be cut.
func (r *Reader) ReadStart(path string, size int64) (*File, error) {
	var c *content
	var err error
	if r.node != nil && r.node.Name() == filepath.Dir(path) {
		c, err = r.node.find(filepath.Base(path))
	} else {
		r.Close()
		c, r.node, err = openEither(path, os.O_RDONLY)
	}
	if !r.KeepsOpen {
		defer r.Close()
	}
	if err != nil {
		return nil, unreadable(err)
	}
	if r.node == nil {
		defer c.file.Close()
	}
	f, err := r.parse(c, min(size, c.size))
	if err != nil {
		return nil, err
	}
	f.DeviceLog.place = c.place
	for i := range f.Threads {
		f.Threads[i].Log.place, f.Threads[i].Log.startTicks = c.place, f.StartTicks
	}
	return f, nil
}

func unreadable(err error) error { return fmt.Errorf("it cannot be read: %w", paths.Cause(err)) }

func (r *Reader) parse(source io.ReaderAt, size int64) (*File, error) {
	data, err := r.fill(source, min(size, PageSize))
	if err != nil {
		return nil, err
	}
	header, _ := split[Header](data)
	switch {
	case size == 0:
		return nil, errors.New("it is empty, as when a process is killed at its very start")
	case !bytes.HasPrefix([]byte(Magic), data[:min(len(data), len(Magic))]):
		return nil, errForeign
	case header == nil:
		return nil, fmt.Errorf("it is cut short inside its header, after %d bytes", size)
	case header.Version > Version:
		return nil, fmt.Errorf("it was written by a newer Pat (its format is version %d; this Pat reads up to %d); "+
			"report it with that one", header.Version, Version)
	case header.Version == 0:
		return nil, errForeign
	}
	f := &r.file
	r.timed = r.timed[:0]
	*f = File{Header: *header, Size: size, Nodes: f.Nodes[:0], Modules: f.Modules[:0], Texts: f.Texts[:0], hints: f.hints[:0], generated: map[uint64]ID{}}
	claimed := int64(f.Pages) * PageSize
	if claimed == 0 {
		f.Damaged("its header claims no pages")
		claimed = size
	}
	p := parser{File: f, timelines: map[ID][][]TimedSample{}, timed: &r.timed, logs: map[ID]Log{}}
	data, read, err := r.fillWithoutLogs(&p, source, min(size, claimed, maxSize))
	if err != nil {
		return nil, err
	}
	if read < claimed {
		f.Damaged("it is cut short, at %d of its %d bytes", read, claimed)
	}
	p.census.blankInner = map[int]bool{}
	p.readBlocks(data)
	p.link()
	if read == claimed {
		p.findHoles()
	}
	f.applyWindow()
	return f, nil
}

func (r *Reader) fill(source io.ReaderAt, size int64) ([]byte, error) {
	words := int(size+7) / 8
	r.words = slices.Grow(r.words[:0], words)[:words]
	data := bytesOf(r.words...)[:size]
	count, err := source.ReadAt(data, 0)
	if err != nil && err != io.EOF {
		return nil, unreadable(err)
	}
	return data[:count], nil
}

// Damaged notes what is wrong, unless something else was found first.
func (f *File) Damaged(format string, arguments ...any) {
	if f.Damage == "" {
		f.Damage = fmt.Sprintf(format, arguments...)
	}
}

// Until link runs, the Parent and Thread fields hold IDs.
type parser struct {
	*File
	timelines map[ID][][]TimedSample
	timed     *[]TimedSample // room for all of them
	logs      map[ID]Log
	pages     []int // the number in the file of each page that was kept
	census    census
}

func (p *parser) readBlocks(data []byte) {
	for at := PageSize; at < len(data); at += PageSize {
		b, _ := split[block](data[at:])
		if b == nil || b.Used == 0 {
			p.census.skipped = append(p.census.skipped, p.pages[at/PageSize])
			continue
		}
		end := at + int(b.Used)
		if b.Used%8 != 0 || int64(end) > max(int64(p.Pages)*PageSize, int64(len(data))) {
			p.Damaged("the block at byte %d claims %d bytes", p.offsetOf(at), b.Used)
			continue
		}
		// Only a single large record makes a block span pages; a false size must not hide the blocks that follow.
		first, _ := split[record](data[at+sizeOf[block]():])
		if b.Used > PageSize && (first == nil || first.size()+sizeOf[block]() != int(b.Used)) {
			p.Damaged("the block at byte %d claims %d bytes", p.offsetOf(at), b.Used)
			end = at + PageSize
		}
		p.countBlock(data, at, end)
		p.readRecords(data[:min(end, len(data))], at+sizeOf[block](), b.Thread)
		at = (end - 1) / PageSize * PageSize
	}
}

func (p *parser) readRecords(data []byte, at int, thread ID) {
	for at < len(data) {
		r, _ := split[record](data[at:])
		if r == nil || r.size() == 0 || at+r.size() > len(data) {
			p.Damaged("the record at byte %d does not fit its block", p.offsetOf(at))
			return
		}
		if !p.readRecord(r.recordType(), data[at:at+r.size()], ID(p.offsetOf(at)/8), thread) {
			p.Damaged("the record at byte %d is too short for its type", p.offsetOf(at))
		}
		at += r.size()
	}
}

func (p *parser) readRecord(recordType uint32, data []byte, id, thread ID) bool {
	head, rest := split[keyed](data)
	switch recordType {
	case typeNode:
		n, values := split[nodeRecord](data)
		if n == nil {
			return false
		}
		p.Nodes = append(p.Nodes, Node{id, n.Kind, int32(n.Parent), int32(thread), n.Key, n.Detail, view[int64](values)})
	case typeText:
		p.Texts = append(p.Texts, Text{id, TextKey(head.Key), textOf(rest)})
	case typeGenerated:
		p.generated[uint64(id)] = ID(head.Key)
	case typeEvent:
		if len(p.Events) < maxEvents {
			p.Events = append(p.Events, Event{head.Key, textOf(rest)})
		} else {
			p.Damaged("it names more than %d events", maxEvents)
		}
	case typeTimeline:
		p.timelines[thread] = append(p.timelines[thread], view[TimedSample](rest))
	case typeModule:
		m, path := split[ModuleRecord](data)
		if m == nil || int(m.BuildIDSize) > len(m.BuildID) {
			return false
		}
		p.Modules = append(p.Modules, Module{*m, textOf(path)})
	case typeDevice, typeCoverage:
		return p.DeviceRecords.read(recordType, data)
	case typeThread:
		t, _ := split[ThreadRecord](data)
		if t == nil {
			return false
		}
		p.Threads = append(p.Threads, Thread{ThreadRecord: *t, ID: id})
	case typeInterpreter:
		return p.readInterpreter(data)
	case typePythonCode:
		return p.readPythonCode(data)
	case typeBurst:
		b, bytes := split[BurstRecord](data)
		if b == nil {
			return false
		}
		p.Bursts = append(p.Bursts, Burst{*b, int32(thread), bytes})
	case typeSlots:
		s, slots := split[SlotsRecord](data)
		if s == nil {
			return false
		}
		calls, loops := int(s.FunctionCount)*sizeOf[Count](), int(s.LoopCount)*sizeOf[LoopSlot]()
		if calls+loops > len(slots) {
			return false
		}
		p.Slots = append(p.Slots, Slots{
			SlotsRecord: *s, Thread: int32(thread), id: id,
			Calls: view[Count](slots[:calls]), Loops: view[LoopSlot](slots[calls:][:loops]),
		})
		p.Slots[len(p.Slots)-1].readBaselines(slots[calls+loops:])
	}
	return true
}

func textOf(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

func (p *parser) link() {
	slices.SortStableFunc(p.Threads, func(a, b Thread) int { return cmp.Compare(a.Number, b.Number) })
	indexes := make(map[int32]int32, len(p.Threads))
	for i := range p.Threads {
		t := &p.Threads[i]
		indexes[int32(t.ID)] = int32(i)
		t.Log = p.logs[t.ID]
		first := len(*p.timed)
		for _, some := range p.timelines[t.ID] {
			*p.timed = append(*p.timed, some...)
		}
		t.Timeline = slices.Clip(withoutStale((*p.timed)[first:min(first+int(t.TimedSampleCount), len(*p.timed))]))
	}
	if p.DeviceLog = p.logs[0]; len(p.Threads) == 0 {
		p.Threads = []Thread{{ThreadRecord: ThreadRecord{TID: p.PID, Lives: 1}}}
	}
	threadOf := func(id int32) int32 {
		index, found := indexes[id]
		if !found {
			p.Damaged("the record of a thread is lost")
		}
		return index
	}
	for i := range p.Slots {
		p.Slots[i].Thread = threadOf(p.Slots[i].Thread)
	}
	for i := range p.Bursts {
		p.Bursts[i].Thread = threadOf(p.Bursts[i].Thread)
	}
	p.makeHints()
	for i := range p.Nodes {
		n := &p.Nodes[i]
		if n.Parent = p.parentOf(i); n.Parent != None {
			n.Thread = p.Nodes[n.Parent].Thread
		} else {
			n.Thread = threadOf(n.Thread)
		}
	}
}

func (p *parser) parentOf(i int) int32 {
	id := ID(p.Nodes[i].Parent)
	if p.Nodes[i].Kind == KindRoot {
		return None
	}
	if i > 0 && p.Nodes[i-1].ID == id {
		return int32(i - 1)
	}
	parent := p.NodeAt(uint64(id))
	if parent == None || int(parent) >= i {
		p.Damaged("the node at byte %d has lost its parent", int(p.Nodes[i].ID)*8)
		return None
	}
	return parent
}

// withoutStale drops what a kill left behind while the timeline was being thinned.
func withoutStale(timeline []TimedSample) []TimedSample {
	kept := timeline[:0]
	for _, m := range timeline {
		if last := len(kept) - 1; last < 0 || m.Samples() >= kept[last].Samples() || m.Centisecond() > kept[last].Centisecond() {
			kept = append(kept, m)
		}
	}
	return kept
}
