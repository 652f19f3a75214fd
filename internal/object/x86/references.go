package x86

import (
	"bytes"
	"encoding/binary"
	"iter"

	"pat/internal/object/cpu"
)

// References matches bytes without decoding.
func (reader) References(code []byte, start cpu.Addr, calls bool) iter.Seq2[cpu.Addr, cpu.Addr] {
	const (
		lea, ripRelative, modeAndBase = 0x8d, 0x05, 0xc7
		moveImmediate, register       = 0xb8, 0x07
		moveWide, toRegister          = 0xc7, 0xc0
		call, jump                    = 0xe8, 0xe9
	)
	return func(yield func(cpu.Addr, cpu.Addr) bool) {
		for i := 0; i+5 <= len(code); i++ {
			at, operand := start+cpu.Addr(i), cpu.Addr(int32(binary.LittleEndian.Uint32(code[i+1:])))
			switch b := code[i]; {
			case i > 0 && code[i-1] == lea && b&modeAndBase == ripRelative, calls && (b == call || b == jump):
				operand += at + 5
			case i > 0 && code[i-1] == moveWide && b&^register == toRegister:
			case b&^register != moveImmediate:
				continue
			}
			if !yield(at, operand) {
				return
			}
		}
	}
}

func (reader) IsProgramStart(code []byte) bool {
	clearFramePointer := []byte{0x31, 0xed}
	return bytes.HasPrefix(bytes.TrimPrefix(code, endBranch), clearFramePointer)
}

var endBranch = []byte{0xf3, 0x0f, 0x1e, 0xfa}

func (reader) Stub(whole []byte, start cpu.Addr) (slot cpu.Addr, isStub bool) {
	var (
		moveToR11   = []byte{0x41, 0xbb} // mold passes the stub's index there
		bndPrefix   = []byte{0xf2}
		jumpThrough = []byte{0xff, 0x25}
	)
	code := bytes.TrimPrefix(whole, endBranch)
	if bytes.HasPrefix(code, moveToR11) && len(code) >= 6 {
		code = code[6:]
	}
	code, found := bytes.CutPrefix(bytes.TrimPrefix(code, bndPrefix), jumpThrough)
	if !found || len(code) < 4 {
		return 0, false
	}
	next := start + cpu.Addr(len(whole)-len(code)+4)
	return next + cpu.Addr(int32(binary.LittleEndian.Uint32(code))), true
}

func (reader) Veneer([]byte, cpu.Addr) (cpu.Addr, bool) { return 0, false }

func (reader) Refers(_ []byte, i cpu.Inst) (cpu.Addr, bool) { return i.Relative() }
