package x86

import (
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// Text gives the instruction in the GNU assembler's syntax. Code is its bytes, which stand for one that x86asm does not know.
func (i *Inst) Text(code []byte) string {
	if i.IsEndBranch() {
		return "endbr64"
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Len != len(code) || inst.Op == 0 {
		return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ",")
	}
	if i.Encoding != Legacy {
		dropVectorPrefix(&inst)
	}
	for at, operand := range inst.Args {
		if memory, isMemory := operand.(x86asm.Mem); isMemory {
			inst.Args[at] = i.mendMemory(memory)
		}
	}
	return x86asm.GNUSyntax(inst, uint64(i.Address), nil)
}

// dropVectorPrefix keeps x86asm from printing the bytes of a VEX or EVEX prefix as if they were prefixes themselves.
func dropVectorPrefix(inst *x86asm.Inst) {
	for at, prefix := range inst.Prefix {
		if first := byte(prefix); first == 0xc4 || first == 0xc5 || first == 0x62 {
			clear(inst.Prefix[at+1:])
			break
		}
	}
}

// mendMemory puts back the %rip that x86asm loses under those prefixes, and leaves out an index that is none.
func (i *Inst) mendMemory(memory x86asm.Mem) x86asm.Mem {
	if i.RIPAt != 0 && memory.Base == 0 {
		memory.Base = x86asm.RIP
	}
	if memory.Index == 0 {
		memory.Scale = 0
	}
	return memory
}
