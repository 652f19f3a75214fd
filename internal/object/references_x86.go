package object

import (
	"bytes"
	"encoding/binary"
	"iter"
)

// references yields where code may take an address, and that address; with calls, also where it may call or jump.
// It matches bytes without decoding, so only a target that is known to be the start of a function means anything.
func references(code []byte, start Addr, calls bool) iter.Seq2[Addr, Addr] {
	const (
		lea, ripRelative, modeAndBase = 0x8d, 0x05, 0xc7
		moveImmediate, register       = 0xb8, 0x07
		moveWide, toRegister          = 0xc7, 0xc0
		call, jump                    = 0xe8, 0xe9
	)
	return func(yield func(Addr, Addr) bool) {
		for i := 0; i+5 <= len(code); i++ {
			at, operand := start+Addr(i), Addr(int32(binary.LittleEndian.Uint32(code[i+1:])))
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

// isProgramStart knows glibc's _start by its first act, which is to clear the frame pointer.
func isProgramStart(code []byte) bool {
	endBranch, clearFramePointer := []byte{0xf3, 0x0f, 0x1e, 0xfa}, []byte{0x31, 0xed}
	return bytes.HasPrefix(bytes.TrimPrefix(code, endBranch), clearFramePointer)
}
