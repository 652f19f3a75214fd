package x86

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"pat/internal/object/dataflow"
)

var (
	operandSize = regexp.MustCompile(`(\w+) (?:PTR|BCST) `)
	sizes       = map[string]uint8{"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16, "XMMWORD": 16,
		"YMMWORD": 32, "ZMMWORD": 64}
	displacement = regexp.MustCompile(`([-+]0x[0-9a-f]{1,8})\]`)
	word         = regexp.MustCompile(`\b[a-z]\w+`)
	floating     = regexp.MustCompile(`^v?(add|sub|mul|div|sqrt|min|max|hadd|hsub|addsub|rcp\d*|rsqrt\d*|(fn?m(?:add|sub)\w*|dp))([sp])([sdh])$`)
	x87Floating  = regexp.MustCompile(`^fi?(add|subr?|mul|divr?|sqrt)p?$`)
	// These have operands that objdump shows and that Op leaves out on purpose, or the other way round.
	unmodelled = regexp.MustCompile(`^(nop|prefetch\w*|clflush\w*|clwb|v?..mxcsr|mulx|f?x?(save|rstor)\w*|(movs|stos|lods|scas|cmps|xlat)b?|` +
		`movabs|v?pcmp[ei]str[im]|sha\w+|rd\w+|wr\w+|inc?ssp.|in|out|xchg|v?maskmov(q|dqu)|cmpxchg\d+b|` +
		`vpcmov|vfrcz..|bextr|extrq|insertq|pf\w+|femms|vprot.|vpperm|vpermil2p.|tile\w+|tdp\w+|..tilecfg)$`)
	replaces = regexp.MustCompile(`^(v?mov[au]p[sd]|v?movdq[au]\d*|v?mov[dq]|mov[sz]xd?|mov|lea|v?p?broadcast\w+|v?pshufd|pop)$`)
	onlyUses = regexp.MustCompile(`^(cmp|test|push|bt|jmp|call|i?div|mul|v?u?comis.|v?ptest|vtestp.|k(or)?test.)$`)
)

// registersIn returns those that some operands name.
func registersIn(operands string) (found dataflow.Regs) {
	for _, name := range word.FindAllString(operands, -1) {
		if r, isGeneral := registers[name]; isGeneral {
			found |= general(r)
		} else if n, err := strconv.Atoi(strings.TrimLeft(name, "xyzm")); err == nil && strings.Contains(name, "mm") {
			found |= 1 << (firstVector + n)
		} else if n, err := strconv.Atoi(strings.TrimPrefix(name, "k")); err == nil {
			found |= 1 << (firstMask + n)
		}
	}
	return found
}

func flopsOf(want listed) (flops uint8) {
	m := floating.FindStringSubmatch(want.mnemonic)
	if x87Floating.MatchString(want.mnemonic) {
		return 1
	} else if m == nil {
		return 0
	}
	if flops = 1; m[3] == "p" {
		flops = 16 << (want.operands[0] - 'x') / map[string]uint8{"h": 2, "s": 4, "d": 8}[m[4]]
	}
	if m[2] != "" {
		flops *= 2
	}
	return flops
}

// opDisagreement says how Op differs from what objdump shows, if it does.
func opDisagreement(i *Inst, want listed) string {
	op := i.Op()
	operands, _, _ := strings.Cut(want.operands, "#")
	if op.Flops != uint16(flopsOf(want)) {
		return fmt.Sprint(op.Flops, " operations")
	}
	if unmodelled.MatchString(want.mnemonic) || i.IsDirect() {
		return ""
	}
	first, rest, _ := strings.Cut(operands, ",")
	isX87, size := want.mnemonic[0] == 'f', operandSize.FindStringSubmatch(operands)
	writesFirst := !isX87 && !onlyUses.MatchString(want.mnemonic) && (rest != "" || want.mnemonic != "imul")
	if size != nil && max(op.Loaded, op.Stored) != uint16(sizes[size[1]]*max(op.Elements, 1)) {
		return fmt.Sprint("loads ", op.Loaded, " and stores ", op.Stored)
	}
	if size != nil && !isX87 && want.mnemonic != "push" && (op.Stored > 0) != (writesFirst && operandSize.MatchString(first)) {
		return "whether it stores"
	}
	if shown := displacement.FindStringSubmatch(operands); shown != nil && i.Encoding == EVEX {
		if value, _ := strconv.ParseInt(shown[1], 0, 64); value != i.Displacement() {
			return fmt.Sprint("a displacement of ", i.Displacement())
		}
	}
	named, target := registersIn(operands), registersIn(strings.Split(first, "{")[0])
	if operandSize.MatchString(first) || !writesFirst {
		target = 0
	}
	const vectors dataflow.Regs = (1<<40 - 1) << firstVector
	used, sources := op.Reads|op.Address, registersIn(rest)
	switch isConstant := op.Unit == dataflow.Move && !i.HasMem && (op.Reads == 0 || op.Masked) && sources&(sources-1) == 0; {
	case target&^op.Writes&^StackPointer != 0, op.Writes&vectors&^target != 0:
		return fmt.Sprintf("writes %#x", op.Writes)
	case used&vectors&^named != 0, sources&^used != 0 && !isConstant && op.Elements == 0:
		return fmt.Sprintf("reads %#x", used)
	case replaces.MatchString(want.mnemonic) && !op.Masked && op.Reads&target&^sources != 0 && i.Operation().Width > 2:
		return "reads its target"
	}
	return ""
}
