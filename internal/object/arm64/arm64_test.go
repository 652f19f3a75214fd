package arm64

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
	"pat/internal/testkit"
)

const tools = "aarch64-linux-gnu-"

// listed is an instruction as objdump shows it.
type listed struct {
	cpu.Inst
	err                error
	mnemonic, operands string
}

func (l *listed) String() string {
	return fmt.Sprintf("%08x (%s %s)", uint32(Of(&l.Inst)), l.mnemonic, l.operands)
}

func disassemble(t *testing.T, file string) (all []listed) {
	for line := range strings.Lines(testkit.Run(t, "", tools+"objdump", "-dz", file)) {
		line, _, _ = strings.Cut(line, "//")
		fields := append(strings.Split(strings.TrimSpace(line), "\t"), "")
		if len(fields) < 4 || fields[2][0] == '.' {
			continue
		}
		address, _ := strconv.ParseUint(strings.TrimSuffix(fields[0], ":"), 16, 64)
		word, _ := strconv.ParseUint(strings.TrimSpace(fields[1]), 16, 32)
		inst, err := CPU.Decode([]byte{byte(word), byte(word >> 8), byte(word >> 16), byte(word >> 24)}, cpu.Addr(address))
		operands, _, _ := strings.Cut(fields[3], " <")
		all = append(all, listed{inst, err, fields[2], operands})
	}
	return all
}

func assemble(t *testing.T, lines ...string) []listed {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.s"), []byte(strings.Join(lines, "\n")+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, dir, tools+"as", "-W", "-march=armv9-a+sve2+f64mm", "a.s", "-o", "a.o")
	return disassemble(t, filepath.Join(dir, "a.o"))
}

var (
	flowsOf = map[cpu.Flow]*regexp.Regexp{
		cpu.Jump: regexp.MustCompile(`^(b|bc?\.(al|nv))$`), cpu.Branch: regexp.MustCompile(`^(bc?\.([^an].|ne)|[ct]bn?z)$`),
		cpu.Call: regexp.MustCompile(`^bl$`), cpu.IndirectJump: regexp.MustCompile(`^br(a[ab]z?)?$`),
		cpu.IndirectCall: regexp.MustCompile(`^blr`), cpu.Return: regexp.MustCompile(`^ret`),
	}
	endsInAddress = regexp.MustCompile(`^(adrp?|ldr|ldrsw|prfm) [^\[]*$`)
	generalName   = regexp.MustCompile(`\b([xw]\d+|w?sp)\b`)
	onlyReads     = regexp.MustCompile(`^(st|c?cm[pn]$|tst|[ct]bn?z|b[lr]|ret|sys$|cterm|ld(add|clr|eor|set|[su]m..)|swp|wf.t|rmif|setf)`)
	onlyWrites    = regexp.MustCompile(`^(ld|stl?x|swp|mov[zn]?$|adrp?$|mrs|cset|cnt|rdvl|last|fcvt|fjcvt|[su]mov|fmov)`)
	killsFlags    = regexp.MustCompile(`^(adds|subs|negs|adcs|sbcs|ngcs|cm[pn]|ccm[pn]|tst|fc?cmpe?|fjcvtzs|bl.*|msr|` +
		`while..|cmp..|ptest|(ptrue|n?and|bic|eor|or[rn]|nor|mov|not)s)$`)
	testsFlags   = regexp.MustCompile(`^(b\.([^an].|ne)|f?csel|csinc|csinv|csneg|csetm?|cinc|cinv|cneg|f?ccm[pn]e?|adcs?|sbcs?|ngcs?)$`)
	exclusives   = regexp.MustCompile(`^(ld|st)[al]?x[rp]`)
	displacement = regexp.MustCompile(`, #(-?\d+)\]`)
)

func numberOf(name string) cpu.Reg {
	if number, err := strconv.Atoi(name[1:]); err == nil {
		return cpu.Reg(number)
	}
	return SP
}

// placeDisagreement is about all that depends on where an instruction lies.
func placeDisagreement(want *listed) string {
	if want.err != nil {
		return want.err.Error()
	}
	for flow, mnemonics := range flowsOf {
		if (want.Flow == flow) != mnemonics.MatchString(want.mnemonic) {
			return "flow"
		}
	}
	_, isRelative := want.Relative()
	last := strings.TrimPrefix(want.operands[strings.LastIndex(want.operands, " ")+1:], "0x")
	switch i := Of(&want.Inst); {
	case isRelative != endsInAddress.MatchString(want.mnemonic+" "+want.operands):
		return "relative to the pc"
	case (isRelative || want.IsDirect()) && last != fmt.Sprintf("%x", uint64(want.Operand)):
		return "target"
	case exclusives.MatchString(want.mnemonic) != (i.IsExclusiveLoad() || i.IsExclusiveStore()),
		i.IsExclusiveLoad() && want.mnemonic[0] != 'l':
		return "exclusive"
	}
	return ""
}

func effectDisagreement(want *listed) string {
	e := want.Effects()
	if e == anything {
		return ""
	}
	values, address, _ := strings.Cut(strings.ReplaceAll(want.operands, "]", "] "), ", [")
	for k, name := range generalName.FindAllString(want.operands, -1) {
		isFirst := k == 0 && strings.HasPrefix(values, name) && !onlyReads.MatchString(want.mnemonic)
		isResult := isFirst || onlyWrites.MatchString(want.mnemonic)
		switch r := numberOf(name); {
		case isFirst && !e.Writes.Has(r):
			return "it writes " + name
		case !e.Reads.Has(r) && !(e.Writes.Has(r) && isResult):
			return "it reads " + name
		}
	}
	d, inside := want.Details(), generalName.FindAllString(address, -1)
	_, after, _ := strings.Cut(address, "]")
	switch {
	case strings.ContainsAny(after, "!,") && !strings.HasSuffix(after, "#0") && !strings.Contains(address, "#0]") &&
		!e.Writes.Has(numberOf(inside[0])):
		return "it advances its base"
	case (e.FlagsKilled != 0) != killsFlags.MatchString(want.mnemonic) && want.mnemonic != "msr":
		return "flags killed"
	case e.FlagsRead == 0 && testsFlags.MatchString(want.mnemonic):
		return "flags read"
	case address == "" || want.mnemonic == "adr" || strings.HasPrefix(want.mnemonic, "prf"):
	case !d.Touches || !d.Gathers && d.Mem.Base != numberOf(inside[0]):
		return "base"
	case !d.Stores && !strings.HasPrefix(want.mnemonic, "ld"):
		return "it stores"
	case !d.DispScales && fmt.Sprint(d.Mem.Disp) != append(displacement.FindStringSubmatch(want.operands), "", "0")[1]:
		return "displacement"
	}
	return ""
}

var (
	arithmetic = regexp.MustCompile(`^f(addp?|subr?|abd|n?mulx?|divr?|sqrt|m(ax|in)(nm)?p?|(n?m(add|sub|la|ls|ad|sb)))$`)
	firstLanes = regexp.MustCompile(`^(?:v\d+\.(\d+)[hsd]|z\d+\.([hsd])|[hsd]\d+),`)
)

func flopDisagreement(want *listed) string {
	name, lanes := arithmetic.FindStringSubmatch(want.mnemonic), firstLanes.FindStringSubmatch(want.operands)
	if name == nil || want.mnemonic == "fmulx" && lanes[2] != "" {
		return ""
	}
	flops := max(map[string]int{"h": 32, "s": 16, "d": 8}[lanes[2]], 1)
	if lanes[1] != "" {
		flops, _ = strconv.Atoi(lanes[1])
	}
	if name[4] != "" {
		flops *= 2
	}
	if op := want.Dataflow(512); int(op.Flops) != flops && !(lanes[2] != "" && strings.HasSuffix(want.mnemonic, "p")) {
		return fmt.Sprint(op.Flops, " operations")
	}
	return ""
}

func compare(t *testing.T, all []listed) {
	failures, seen := map[string]bool{}, map[Inst]bool{}
	for k := range all {
		want := &all[k]
		what, word := "", Of(&want.Inst)
		if word.Form() != Plain || !seen[word] {
			what = placeDisagreement(want)
		}
		if !seen[word] && word.Form() != B && word.Form() != BL {
			what, seen[word] = what+effectDisagreement(want)+flopDisagreement(want), true
		}
		if what != "" && !failures[want.mnemonic] {
			t.Errorf("%v: %v: %s", want.Address, want, what)
			failures[want.mnemonic] = true
		}
	}
}

// PAT_TEST_BINARIES may name more files to check.
func TestAgreesWithObjdump(t *testing.T) {
	testkit.Slow(t, "it disassembles whole libraries")
	files := strings.Fields(os.Getenv("PAT_TEST_BINARIES"))
	for _, library := range []string{"libc.so.6", "libstdc++.so.6"} {
		files = append(files, strings.TrimSpace(testkit.Run(t, "", tools+"g++", "-print-file-name="+library)))
	}
	for _, file := range files {
		all := disassemble(t, file)
		if len(all) < 1000 {
			t.Fatalf("objdump found only %d instructions in %s", len(all), file)
		}
		compare(t, all)
	}
}

// randomWords returns those that objdump knows, among some with the given bits and others by chance.
func randomWords(t *testing.T, count int, words func(yield func(fixed, mask Inst))) []listed {
	random := rand.New(rand.NewPCG(1, 2))
	var lines []string
	words(func(fixed, mask Inst) {
		for range count {
			lines = append(lines, fmt.Sprint(".inst ", uint32(fixed|Inst(random.Uint32())&^mask)))
		}
	})
	return slices.DeleteFunc(assemble(t, lines...), func(l listed) bool { return l.mnemonic == "eret" || l.mnemonic == "drps" })
}

func TestRandomWords(t *testing.T) {
	compare(t, randomWords(t, 15000, func(yield func(fixed, mask Inst)) {
		yield(0, 0)
		yield(0x04000000, 0x1e000000)
		yield(0x0e000000, 0x8e000000)
		yield(0x08000000, 0x0a000000)
	}))
}

// The text of what arm64asm lacks must assemble to the same instruction.
func TestTextAssembles(t *testing.T) {
	all := randomWords(t, 12, func(yield func(fixed, mask Inst)) {
		for _, f := range sveForms() {
			for _, word := range slices.Sorted(maps.Keys(f.names)) {
				yield(word, f.mask)
			}
		}
		for range 300 {
			yield(0x84000000, 0x9e000000)
		}
		for range 20 {
			yield(0x38200000, 0x3f200c00)
			yield(0x08a07c00, 0x3fa07c00)
		}
	})
	compare(t, all)
	all = slices.DeleteFunc(all, func(l listed) bool { return strings.HasPrefix(l.Text(), ".inst") })
	var lines []string
	for k := range all {
		lines = append(lines, all[k].Text())
	}
	failures := map[string]bool{}
	for k, again := range assemble(t, lines...) {
		if want := &all[k]; (again.mnemonic != want.mnemonic || again.operands != want.operands) &&
			!failures[want.mnemonic] && !strings.HasSuffix(want.operands, "#0, lsl #8") {
			t.Errorf("%v is written %s", want, lines[k])
			failures[want.mnemonic] = true
		}
	}
	if len(all) < 5000 {
		t.Errorf("only %d instructions have a text", len(all))
	}
}

func TestText(t *testing.T) {
	lines := []string{"bti c", "paciasp", "b.ne 0x0", "fmla v0.2d, v1.2d, v2.2d",
		"ld1d {z1.d}, p0/z, [x1, x3, lsl #3]", "incd x3", "ldaddal w1, w2, [x0]"}
	source := slices.Clone(lines)
	source[2] = "b.ne .-8"
	for k, l := range assemble(t, source...) {
		if l.Text() != lines[k] {
			t.Errorf("got %q, want %q", l.Text(), lines[k])
		}
	}
}

func TestDataflow(t *testing.T) {
	const x1, x2, v0, v1, v2 = 2, 4, 1 << firstVector, 2 << firstVector, 4 << firstVector
	for text, want := range map[string]dataflow.Op{
		"ldr d0, [x1], #8":         {Address: x1, Writes: v0, Loaded: 8, ElementBits: 64},
		"stp q0, q1, [x1]":         {Address: x1, Reads: v0 | v1, Second: v1, Stored: 32, VectorBits: 128},
		"ld2 {v0.4s, v1.4s}, [x1]": {Address: x1, Writes: v0 | v1, Loaded: 32, VectorBits: 128, ElementBits: 32},
		"fmadd d0, d1, d1, d2":     {Unit: dataflow.FMA, Reads: v1 | v2, Key: v2, Writes: v0, Flops: 2, ElementBits: 64},
		"fdiv v0.4s, v1.4s, v2.4s": {Unit: dataflow.Divide, Reads: v1 | v2, Key: v2, Writes: v0, Flops: 4,
			VectorBits: 128, ElementBits: 32},
		"ld4d {z0.d-z3.d}, p0/z, [x1]": {Address: x1, Writes: 15 * v0, Loaded: 256,
			VectorBits: 512, ElementBits: 64, Masked: true},
		"ld1sw z0.d, p0/z, [x1, x2, lsl #2]": {Address: x1 | x2, Writes: v0, Loaded: 32,
			VectorBits: 512, ElementBits: 32, Masked: true},
		"ld1d z0.d, p0/z, [x1, z1.d, lsl #3]": {Address: x1 | v1, Writes: v0, Loaded: 64, Elements: 8,
			VectorBits: 512, ElementBits: 64, Masked: true},
		"fdivr z0.d, p0/m, z0.d, z1.d": {Unit: dataflow.Divide, Reads: v0 | v1, Key: v0, Writes: v0, Flops: 8,
			VectorBits: 512, ElementBits: 64, Masked: true},
	} {
		if got := assemble(t, text)[0].Dataflow(512); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0xfd, 0x7b, 0xc1, 0xa8})
	f.Fuzz(func(t *testing.T, code []byte) {
		if i, err := CPU.Decode(code, 0x1000); err == nil {
			i.Text()
			i.Details()
			if o := i.Operation(); o.Op != cpu.Compare && o.To.Kind == cpu.InRegister && !i.Effects().Writes.Has(o.To.Reg) {
				t.Errorf("%+v writes a register that its effects leave out", o)
			}
		}
	})
}
