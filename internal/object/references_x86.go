package object

import (
	"bytes"
	"encoding/binary"
	"iter"

	"pat/internal/elffile"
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
	clearFramePointer := []byte{0x31, 0xed}
	return bytes.HasPrefix(bytes.TrimPrefix(code, endBranch), clearFramePointer)
}

var endBranch = []byte{0xf3, 0x0f, 0x1e, 0xfa}

// longestJump is the size of a function that only jumps.
const longestJump = 9

// jumpTarget decodes code that is one jump, given where it ends.
func jumpTarget(code []byte, end Addr) (target Addr, isJump bool) {
	const near, short = 0xe9, 0xeb
	switch code = bytes.TrimPrefix(code, endBranch); {
	case len(code) == 5 && code[0] == near:
		return end + Addr(int32(binary.LittleEndian.Uint32(code[1:]))), true
	case len(code) == 2 && code[0] == short:
		return end + Addr(int8(code[1])), true
	}
	return 0, false
}

// FollowsSystemCall says whether the instruction before an address enters the kernel.
func (f *File) FollowsSystemCall(address Addr) (follows bool) {
	_ = elffile.Contain(func() error { // a file that is overwritten meanwhile has no code
		follows = address >= 2 && bytes.Equal(f.Image.Bytes(address-2, address), []byte{0x0f, 0x05})
		return nil
	})
	return follows
}
