package x86

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pat/internal/object/cpu"
	"pat/internal/object/unwind"
	"pat/internal/testkit"
)

// listed is an instruction as objdump shows it, in Intel's syntax.
type listed struct {
	address  unwind.Addr
	code     []byte
	mnemonic string
	operands string
}

var prefixWords = regexp.MustCompile(`^((rep\w*|lock|notrack|bnd|data16|addr32|[c-gs]s|rex\S*|\{\w+\}) +)+`)

func disassemble(t *testing.T, file string) (all []listed) {
	for line := range strings.Lines(testkit.Run(t, "", "objdump", "-d", "-Mintel", "--insn-width=16", file)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			continue
		}
		address, _ := strconv.ParseUint(strings.TrimSuffix(fields[0], ":"), 16, 64)
		code, _ := hex.DecodeString(strings.ReplaceAll(fields[1], " ", ""))
		mnemonic, operands, _ := strings.Cut(prefixWords.ReplaceAllString(fields[2], ""), " ")
		if code[0] == 0x9b && len(code) > 1 { // objdump joins fwait to what follows
			address, code = address+1, code[1:]
		}
		all = append(all, listed{unwind.Addr(address), code, mnemonic, strings.TrimSpace(operands)})
	}
	return all
}

func assemble(t *testing.T, lines ...string) []listed {
	dir := t.TempDir()
	source := ".intel_syntax noprefix\n" + strings.Join(lines, "\n") + "\n"
	if err := os.WriteFile(filepath.Join(dir, "a.s"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, dir, "gcc", "-c", "a.s")
	return disassemble(t, filepath.Join(dir, "a.o"))
}

func registerNames() map[string]Reg {
	names := map[string]Reg{}
	for r, list := range []string{"rax eax ax al ah", "rcx ecx cx cl ch", "rdx edx dx dl dh", "rbx ebx bx bl bh",
		"rsp esp sp spl", "rbp ebp bp bpl", "rsi esi si sil", "rdi edi di dil"} {
		for name := range strings.FieldsSeq(list) {
			names[name] = Reg(r)
		}
		for _, suffix := range []string{"", "d", "w", "b"} {
			names["r"+strconv.Itoa(r+8)+suffix] = Reg(r + 8)
		}
	}
	return names
}

var (
	registers     = registerNames()
	onlyReads     = regexp.MustCompile(`^(cmp|test|push|bt|jmp|call|i?div|i?mul|nop|xchg|wr\w+|incssp.)$`)
	testsFlags    = regexp.MustCompile(`^(j[^mre]\w*|je|set\w+|f?cmov\w+|adc|sbb|ad[co]x|rc[lr]|pushf|lahf|cmc)$`)
	killsAllFlags = regexp.MustCompile(`^(add|or|adc|sbb|and|sub|xor|cmp|test|neg|i?mul|i?div|sh[lr]|sar|bs[fr]|[lt]zcnt|popcnt|` +
		`xadd|cmpxchg|call|v?u?comis[sdh]|fu?comip?|v?ptest|vtestp.|k(or)?test.|v?pcmp[ei]str[im])$`)
	divides = regexp.MustCompile(`^(i?div|v?div[sp][sdh]|fi?divr?p?)$`)
)

// disagreement says how the decoder differs from objdump, if it does.
func disagreement(want listed) string {
	i, err := Decode(append(want.code[:len(want.code):len(want.code)], 0x90, 0x90), want.address)
	if err != nil {
		return err.Error()
	}
	first, _, _ := strings.Cut(want.operands, ",")
	written, isRegister := registers[first]
	transfers := want.mnemonic[0] == 'j' || strings.HasPrefix(want.mnemonic, "loop") ||
		want.mnemonic == "call" || want.mnemonic == "ret" || want.mnemonic == "xbegin"
	e := i.Effects()
	switch {
	case int(i.Len) != len(want.code):
		return "length"
	case (i.RIPAt != 0) != strings.Contains(want.operands, "[rip"):
		return "relative to rip"
	case i.RIPAt != 0 && !strings.Contains(want.operands, "# "+i.RIPTarget().String()[2:]):
		return "address of the operand"
	case transfers != (i.Flow != cpu.Next && i.Flow != cpu.Trap):
		return "flow"
	case i.IsDirect() && !strings.HasPrefix(want.operands, i.Target().String()[2:]):
		return "target"
	case isRegister && !e.Writes.Has(written) && !onlyReads.MatchString(want.mnemonic):
		return "registers written"
	case e.FlagsRead == 0 && testsFlags.MatchString(want.mnemonic):
		return "flags read"
	case e.FlagsKilled == cpu.AllFlags && !killsAllFlags.MatchString(want.mnemonic):
		return "flags killed"
	case i.IsDivision() != divides.MatchString(want.mnemonic):
		return "division"
	}
	return ""
}

func compare(t *testing.T, all []listed) {
	failures, forms := 0, map[string]bool{}
	for _, want := range all {
		what := disagreement(want)
		if i, _ := Decode(want.code, want.address); what == "" && !forms[string(want.code[:max(i.OpcodeAt, i.ModRMAt)+1])] {
			what, forms[string(want.code[:max(i.OpcodeAt, i.ModRMAt)+1])] = opDisagreement(&i, want), true
		}
		if what != "" {
			t.Errorf("%v: % x (%s %s): %s", want.address, want.code, want.mnemonic, want.operands, what)
			if failures++; failures == 20 {
				t.FailNow()
			}
		}
	}
}

// PAT_TEST_BINARIES may name more files to check.
func TestAgreesWithObjdump(t *testing.T) {
	testkit.Slow(t, "it disassembles whole libraries")
	files := strings.Fields(os.Getenv("PAT_TEST_BINARIES"))
	for _, library := range []string{"libc.so.6", "libm.so.6", "libmvec.so.1"} {
		files = append(files, strings.TrimSpace(testkit.Run(t, "", "gcc", "-print-file-name="+library)))
	}
	for _, file := range files {
		all := disassemble(t, file)
		if len(all) < 1000 {
			t.Fatalf("objdump found only %d instructions in %s", len(all), file)
		}
		compare(t, all)
	}
}

func TestRareEncodings(t *testing.T) {
	compare(t, assemble(t, "a: vzeroupper", "vzeroall", "endbr64", "enter 8, 1", "ret 8", "movabs rax, [0x1122334455667788]",
		"test byte ptr [rip+9], 1", "test word ptr [rip+9], 300", "imul ax, [rip+9], 300", "extrq xmm1, 2, 3",
		"insertq xmm1, xmm2, 2, 3", "vpcmov xmm1, xmm2, [rip+9], xmm3", "vfrczpd xmm1, [rip+9]", "bextr eax, [rip+9], 77",
		"vfmaddpd ymm1, ymm2, [rip+9], ymm3", "vaddph zmm1, zmm2, [rip+9]", "vcvtsh2si r9, xmm1", "vpternlogd zmm1, zmm2, [rip+9], 1",
		"vgatherdpd zmm1{k1}, [rax+ymm2*8]", "kmovq r10, k1", "pfadd mm1, [rip+9]", "fld tbyte ptr [rip+9]", "xbegin a",
		"xabort 1", "b: loop b", "jrcxz b", "mulx r8, r9, r10", "blsr r11, rax", "crc32 esi, ah", "mov bh, 1", "sete ch",
		"rdrand r9", "rdpid rax", "pop qword ptr [rip+9]", "notrack jmp rax", "adox rax, rbx", "fidiv dword ptr [rax]"))
}

func TestRefusesWhatItDoesNotKnow(t *testing.T) {
	for _, text := range []string{"", "06", "d5 10 01 c0", "62 f4 7c 08 01 c0", "66 e9 00 00 00 00", "ff 28", "cb", "48 8b",
		"e8 00 00", strings.Repeat("66 ", 15) + "90"} {
		code, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
		if i, err := Decode(code, 0); err == nil {
			t.Errorf("%q decodes as %+v", text, i)
		}
	}
}

func TestWork(t *testing.T) {
	for _, c := range []struct {
		text  string
		work  cpu.Work
		bytes uint8
	}{
		{"addsd xmm0, xmm1", cpu.Scalar, 16}, {"mulpd xmm0, xmm1", cpu.Packed, 16}, {"vfmadd231sd xmm0, xmm1, xmm2", cpu.Scalar, 16},
		{"vfmadd231pd ymm0, ymm1, ymm2", cpu.Packed, 32}, {"vaddpd zmm0, zmm1, zmm2, {rn-sae}", cpu.Packed, 64},
		{"vpaddd ymm0, ymm1, ymm2", cpu.Packed, 32}, {"xorpd xmm0, xmm0", cpu.NoWork, 16}, {"movapd xmm0, xmm1", cpu.NoWork, 16},
		{"vmovdqu [rax], ymm1", cpu.PackedMove, 32}, {"movsd [rax], xmm1", cpu.NoWork, 16}, {"fmulp", cpu.Scalar, 16},
	} {
		if i, _ := Decode(assemble(t, c.text)[0].code, 0); i.Work() != c.work || i.Vector != c.bytes {
			t.Errorf("%s: work %d on %d bytes", c.text, i.Work(), i.Vector)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0x62, 0xf1, 0xed, 0x48, 0x58, 0x0d, 1, 0, 0, 0})
	f.Add([]byte{0x66, 0x48, 0x81, 0x84, 0x24, 1, 2, 3, 4, 5, 6, 7, 8})
	f.Fuzz(func(t *testing.T, code []byte) {
		i, err := Decode(code, 0x1000)
		if err != nil {
			return
		}
		if again, err := Decode(code[:i.Len], 0x1000); err != nil || again != i {
			t.Errorf("it depends on the bytes after it: %+v, %+v, %v", i, again, err)
		}
		if e := i.Effects(); e.FlagsKilled&^e.FlagsWritten != 0 || i.RIPAt != 0 && i.RIPAt+4 > i.Len {
			t.Errorf("inconsistent: %+v, %+v", i, e)
		}
		if o := i.Operation(); o.Op != cpu.Other && o.Op != cpu.Compare && o.To.Kind != cpu.InMemory && !i.Effects().Writes.Has(o.To.Reg) {
			t.Errorf("%+v writes a register that its effects leave out", o)
		}
	})
}
