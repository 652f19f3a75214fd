// Package unwind reads the tables that exceptions and stack walks rely on: .eh_frame, with its rows of
// call-frame rules, and the language-specific data areas (LSDAs) that name landing pads.
//
// It keeps all that is needed to write the tables again for code that has moved, and it returns an error,
// never a panic, for damaged input.
package unwind

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
)

// Addr is a link-time address: one that an ELF file's own headers and symbols use.
type Addr uint64

func (a Addr) String() string { return fmt.Sprintf("%#x", uint64(a)) }

// Encoding is a DW_EH_PE_ byte: a format in the low four bits, what it is relative to in the next three.
type Encoding uint8

// The parts of an encoding.
const (
	Absolute Encoding = 0x00
	ULEB128  Encoding = 0x01
	UData2   Encoding = 0x02
	UData4   Encoding = 0x03
	UData8   Encoding = 0x04
	SLEB128  Encoding = 0x09
	SData2   Encoding = 0x0a
	SData4   Encoding = 0x0b
	SData8   Encoding = 0x0c

	PCRelative   Encoding = 0x10
	DataRelative Encoding = 0x30
	Indirect     Encoding = 0x80 // the pointer is to a slot that holds the value
	Omit         Encoding = 0xff

	formatBits Encoding = 0x0f
	baseBits   Encoding = 0x70
)

// Size is the number of bytes that a value takes, or 0 when that varies.
func (e Encoding) Size() int {
	switch e & formatBits {
	case UData2, SData2:
		return 2
	case UData4, SData4:
		return 4
	case Absolute, UData8, SData8:
		return 8
	}
	return 0
}

var errShort = errors.New("it ends too soon")

// reader walks bytes that lie at a known address. After its first error it yields zeros.
type reader struct {
	data []byte
	base Addr
	at   int
	err  error
}

func (r *reader) address() Addr { return r.base + Addr(r.at) }
func (r *reader) more() bool    { return r.err == nil && r.at < len(r.data) }

func (r *reader) fail(err error) {
	r.err = cmp.Or(r.err, err)
}

func (r *reader) bytes(count uint64) []byte {
	if r.err != nil || count > uint64(len(r.data)-r.at) {
		r.fail(errShort)
		return nil
	}
	start := r.at
	r.at += int(count)
	return r.data[start:r.at:r.at]
}

// part splits off the next count bytes.
func (r *reader) part(count uint64) reader {
	base := r.address()
	data := r.bytes(count)
	return reader{data: data, base: base, err: r.err}
}

func (r *reader) rest() []byte { return r.bytes(uint64(len(r.data) - r.at)) }

func (r *reader) seek(offset int64) {
	if offset < 0 || offset > int64(len(r.data)) {
		r.fail(errors.New("an offset points outside it"))
		return
	}
	r.at = int(offset)
}

func (r *reader) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], r.bytes(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (r *reader) byte() byte { return byte(r.fixed(1)) }

func (r *reader) leb() (value uint64, bits uint) {
	for r.more() {
		b := r.data[r.at]
		r.at++
		value |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return value, bits
		}
	}
	r.fail(errShort)
	return 0, 64
}

func (r *reader) uleb() uint64 {
	value, _ := r.leb()
	return value
}

func (r *reader) sleb() int64 {
	value, bits := r.leb()
	unused := 64 - min(bits, 64)
	return int64(value) << unused >> unused
}

// number reads a value in the encoding's format, ignoring what it is relative to.
func (r *reader) number(e Encoding) uint64 {
	switch e & formatBits {
	case ULEB128:
		return r.uleb()
	case SLEB128:
		return uint64(r.sleb())
	case SData2:
		return uint64(int16(r.fixed(2)))
	case SData4:
		return uint64(int32(r.fixed(4)))
	}
	if e.Size() == 0 {
		r.fail(fmt.Errorf("the pointer encoding %#x is unknown", uint8(e)))
	}
	return r.fixed(uint64(e.Size()))
}

// pointer reads an address. A stored zero means none, whatever it is relative to.
func (r *reader) pointer(e Encoding) Addr {
	if e == Omit {
		return 0
	}
	here := r.address()
	value := Addr(r.number(e))
	switch base := e & baseBits; {
	case base == PCRelative && value != 0:
		value += here
	case base != PCRelative && base != Absolute:
		r.fail(fmt.Errorf("the pointer encoding %#x is not supported", uint8(e)))
	}
	return value
}
