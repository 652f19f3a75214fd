package xf

import "slices"

// Writer makes a raw file as the runtime would, for sampling from outside and for tests.
type Writer struct {
	Header
	data   []byte
	blocks map[ID]int // where each thread's last block is
}

// NewWriter starts a file. The header may be changed until Bytes is called.
func NewWriter(header Header) *Writer {
	header.Magic, header.Version = [8]byte([]byte(Magic)), Version
	return &Writer{Header: header, data: make([]byte, PageSize), blocks: map[ID]int{}}
}

// Bytes returns the file as it is now.
func (w *Writer) Bytes() []byte {
	w.Pages = uint32(len(w.data) / PageSize)
	copy(w.data, bytesOf(w.Header))
	return slices.Clone(w.data)
}

func (w *Writer) add(thread ID, recordType uint32, parts ...[]byte) ID {
	content := slices.Concat(parts...)
	size := (len(content) + 7) / 8 * 8
	at := w.blocks[thread]
	if b, _ := split[block](w.data[at:]); at == 0 || int(b.Used)+size > PageSize {
		at = len(w.data)
		w.data = append(w.data, make([]byte, (sizeOf[block]()+size+PageSize-1)/PageSize*PageSize)...)
		copy(w.data[at:], bytesOf(block{uint32(sizeOf[block]()), thread}))
		w.blocks[thread] = at
		w.Blocks++
	}
	b, _ := split[block](w.data[at:])
	at += int(b.Used)
	b.Used += uint32(size)
	copy(w.data[at:], content)
	copy(w.data[at:], bytesOf(record(recordType)|record(size/8)<<8))
	return ID(at / 8)
}

// Text adds a text.
func (w *Writer) Text(key TextKey, text string) ID {
	return w.add(0, typeText, bytesOf(keyed{Key: uint32(key)}), []byte(text+"\x00"))
}

// Event adds a counter.
func (w *Writer) Event(state uint32, name string) {
	w.add(0, typeEvent, bytesOf(keyed{Key: state}), []byte(name+"\x00"))
}

// Module adds a module.
func (w *Writer) Module(m Module) {
	w.add(0, typeModule, bytesOf(m.ModuleRecord), []byte(m.Path+"\x00"))
}

// Thread adds a thread.
func (w *Writer) Thread(t ThreadRecord) ID {
	return w.add(0, typeThread, bytesOf(t))
}

// Node adds a node to one of a thread's trees. A root's parent is 0.
func (w *Writer) Node(thread, parent ID, kind Kind, key, detail uint64, values ...int64) ID {
	return w.add(thread, typeNode, bytesOf(nodeRecord{Parent: parent, Key: key, Detail: detail, Kind: kind}), bytesOf(values...))
}

// Timeline adds a thread's whole timeline.
func (w *Writer) Timeline(thread ID, timeline []TimedSample) {
	for some := range slices.Chunk(timeline, samplesPerRecord) {
		w.add(thread, typeTimeline, bytesOf(keyed{}), bytesOf(some...), make([]byte, 8*(samplesPerRecord-len(some))))
	}
	t, _ := split[ThreadRecord](w.data[int(thread)*8:])
	t.TimedSampleCount = uint32(len(timeline))
}

// Slots adds a thread's counts in one module.
func (w *Writer) Slots(thread ID, s Slots) {
	s.FunctionCount, s.LoopCount = uint32(len(s.Calls)), uint32(len(s.Loops))
	w.add(thread, typeSlots, bytesOf(s.SlotsRecord), bytesOf(s.Calls...), bytesOf(s.Loops...))
}
