package elffile

import "encoding/binary"

// The properties that list which protections of control flow a file is fit for, and their bits.
const (
	X86Features, BranchTracking, ShadowStack  = 0xc0000002, 1, 2
	ArmFeatures, BranchTargets, SignedReturns = 0xc0000000, 1, 2
)

// Property returns the value of one in the content of PT_GNU_PROPERTY, or 0.
func Property(note []byte, kind uint32) uint32 {
	word := func(at int) uint32 { return binary.LittleEndian.Uint32(note[at:]) }
	for at := NoteHeaderSize + len("GNU\x00"); at+12 <= len(note); at += 8 + (int(word(at+4))+7)&^7 {
		if word(at) == kind {
			return word(at + 8)
		}
	}
	return 0
}
