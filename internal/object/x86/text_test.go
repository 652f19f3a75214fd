package x86

import (
	"encoding/hex"
	"testing"
)

// The texts are objdump's, but for spacing and the form of constants.
func TestText(t *testing.T) {
	for bytes, want := range map[string]string{
		"f20f59c1":             "mulsd %xmm1,%xmm0",
		"75f2":                 "jne 0xff4",
		"49890424":             "mov %rax,(%r12)",
		"f30f1efa":             "endbr64",
		"c5f877":               "vzeroupper",
		"c4e27d191db41e0000":   "vbroadcastsd 0x1eb4(%rip),%ymm3",
		"62f2fd48191db71e0000": "vbroadcastsd 0x1eb7(%rip),%zmm3",
		"c4a365184406a001":     "vinsertf128 $0x1,-0x60(%rsi,%r8),%ymm3,%ymm0", // 65 is no gs here
		"62f16448580c07":       "vaddps (%rdi,%rax),%zmm3,%zmm1",
		"62f2fd4a9214c6":       "vgatherdpd (%rsi,%ymm0,8),%zmm2 {%k2}",
		"c4e3f96bc210":         ".byte 0xc4,0xe3,0xf9,0x6b,0xc2,0x10", // of AMD's FMA4
	} {
		code, _ := hex.DecodeString(bytes)
		inst, err := Decode(code, 0x1000)
		if got := inst.Text(code); err != nil || got != want {
			t.Errorf("%s is %q, not %q; error: %v", bytes, got, want, err)
		}
	}
}

// x86asm must not panic on anything that Decode takes for an instruction.
func TestTextOfAnyVectorOpcode(t *testing.T) {
	for _, prefix := range []string{"c5f8", "c5fd", "c4e2fd", "c4e379", "62f1fd48", "62f27d5a", "62f37d18", "62f57c48", "8fe878"} {
		for opcode := range 256 {
			for _, operands := range []string{"c0", "04c6", "0500000000", "44c601"} {
				code, _ := hex.DecodeString(prefix + hex.EncodeToString([]byte{byte(opcode)}) + operands + "01020304")
				if inst, err := Decode(code, 0); err == nil && inst.Text(code[:inst.Len]) == "" {
					t.Errorf("%x has no text", code)
				}
			}
		}
	}
}
