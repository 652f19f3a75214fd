package otf2

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
)

// The records of a file of events. Those that hold a single number have no length.
const (
	timestamp          = 5
	enter              = 12
	leave              = 13
	mpiSend            = 14
	mpiIsend           = 15
	mpiIsendComplete   = 16
	mpiIrecvRequest    = 17
	mpiRecv            = 18
	mpiIrecv           = 19
	mpiCancelled       = 21
	mpiCollectiveBegin = 22
	mpiCollectiveEnd   = 23
	unsignedParameter  = 34
	threadFork         = 53
	threadJoin         = 54
	teamBegin          = 55
	teamEnd            = 56
	ioBegin            = 75
	ioComplete         = 78
	collectiveRequest  = 85
	collectiveComplete = 86
)

// The records of the file of definitions.
const (
	defClock          = 5
	defParadigm       = 6
	defIOParadigm     = 8
	defString         = 10
	defSystemNode     = 12
	defLocationGroup  = 13
	defLocation       = 14
	defRegion         = 15
	defGroup          = 18
	defCommunicator   = 22
	defParameter      = 23
	defFile           = 38
	defHandle         = 40
	defHandleIsOpened = 41
)

// fields is the content of a record.
type fields []byte

// undefined refers to nothing, in a field of any width.
const undefined = math.MaxUint64

// numbers adds each as a count of bytes, and then those, from the lowest.
func (f fields) numbers(numbers ...uint64) fields {
	for _, n := range numbers {
		if size := (bits.Len64(n) + 7) / 8; n == undefined {
			f = append(f, 0xff)
		} else {
			f = binary.LittleEndian.AppendUint64(append(f, byte(size)), n)[:len(f)+1+size]
		}
	}
	return f
}

func (f fields) bytes(bytes ...byte) fields { return append(f, bytes...) }
func (f fields) word(n uint64) fields       { return binary.LittleEndian.AppendUint64(f, n) }

// text ends at a zero byte, so it can hold none.
func (f fields) text(text string) fields {
	for i := range len(text) {
		f = append(f, max(text[i], 1))
	}
	return append(f, 0)
}

// chunks writes a file as chunks of one size, each of which can be read alone. It keeps the first error.
type chunks struct {
	w      io.Writer
	size   int
	chunk  fields
	first  uint64 // the events before this chunk
	events uint64
	time   uint64 // that the chunk has last stated
	err    error
}

const (
	chunkHeader, littleEndian = 3, 0x42
	headerSize                = 18
	endOfFile, endOfBuffer    = 2, 1
	longLength                = 0xff
)

func newChunks(w io.Writer, size int, spare fields) *chunks {
	return &chunks{w: w, size: size, chunk: append(spare[:0], make(fields, headerSize)...), time: undefined}
}

// makeRoom starts another chunk unless this one can take a record's fields. Zeros end a chunk.
func (c *chunks) makeRoom(size int) {
	const mostAround = 9 + 10 + 2 // a time, a type and a length, and the end of the file
	if len(c.chunk)+size+mostAround > c.size {
		c.chunk = append(c.chunk, make(fields, c.size-len(c.chunk))...)
		c.flush()
	}
}

func (c *chunks) flush() {
	c.chunk[:0].bytes(chunkHeader, littleEndian).word(c.first + 1).word(c.events)
	if c.err == nil {
		_, c.err = c.w.Write(c.chunk)
	}
	c.chunk, c.first, c.time = c.chunk[:headerSize], c.events, undefined
}

func (c *chunks) record(kind byte, f fields) {
	if c.makeRoom(len(f)); len(f) < longLength {
		c.chunk = c.chunk.bytes(kind, byte(len(f))).bytes(f...)
	} else {
		c.chunk = c.chunk.bytes(kind, longLength).word(uint64(len(f))).bytes(f...)
	}
}

func (c *chunks) event(time uint64, kind byte, f fields) {
	if c.makeRoom(len(f)); time != c.time {
		c.chunk, c.time = c.chunk.bytes(timestamp).word(time), time
	}
	switch c.events++; kind {
	case enter, leave, mpiIsendComplete, mpiIrecvRequest, mpiCancelled:
		c.chunk = c.chunk.bytes(kind).bytes(f...)
	default:
		c.chunk = c.chunk.bytes(kind, byte(len(f))).bytes(f...)
	}
}

func (c *chunks) close() error {
	c.chunk = c.chunk.bytes(endOfFile, endOfBuffer)
	c.flush()
	return c.err
}
