package arm64

// SVE's instructions are many and regular, so one table gives both their text and their meaning. An operand in it is a letter
// for the kind of register and the lowest bit of its field, or # and the name of an immediate. The first operand is the target.
//
//	z  a vector     p, P  a predicate, in 3 or 4 bits       x, w  a general register      X  the same, or sp
//	b, h, s, d  a scalar     v, r, R  a scalar or a general register, as wide as a lane
//	.T  the lanes' size is in its usual field     .H  half that     .S  it is coded with the amount of a shift

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"pat/internal/object/cpu"
	"pat/internal/object/dataflow"
)

type sveRow struct {
	unit            dataflow.Unit
	habits          habits
	operands, words string
}

type habits uint8

const (
	merges habits = 1 << iota // it reads its target
	combines
	setsFlags
	keyIsFirst
	keyIsLast
	inOrder // it adds one lane after another
)

// sveForm is a row, parsed.
type sveForm struct {
	*sveRow
	mask      Inst // of the bits that are not operands
	names     map[Inst]string
	registers []sveRegister
}

type sveRegister struct {
	kind   byte
	field  int
	suffix string
}

const sizeField = 3 << 22

var (
	sveOperand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b[zpPxXrRwvbhsd]\d+(\.\w|/\w)?|#[\w.:|]+`) })
	sveForms   = sync.OnceValue(parseRows)
)

func parseRows() (forms []sveForm) {
	for k := range sveRows {
		f := sveForm{sveRow: &sveRows[k], mask: ^Inst(0), names: map[Inst]string{}}
		for _, operand := range sveOperand().FindAllString(f.operands, -1) {
			if operand[0] == '#' {
				_, fields := Inst(0).immediate(operand[1:])
				f.mask &^= fields
			} else {
				r := parseRegister(operand)
				f.registers, f.mask = append(f.registers, r), f.mask&^r.fields()
			}
		}
		for words := strings.Fields(f.words); len(words) > 0; words = words[2:] {
			word, _ := strconv.ParseUint(words[1], 16, 32)
			f.names[Inst(word)] = words[0]
		}
		forms = append(forms, f)
	}
	return forms
}

func parseRegister(operand string) sveRegister {
	suffix := strings.TrimLeft(operand[1:], "0123456789")
	field, _ := strconv.Atoi(operand[1 : len(operand)-len(suffix)])
	return sveRegister{operand[0], field, suffix}
}

func (r sveRegister) is(kinds string) bool { return strings.IndexByte(kinds, r.kind) >= 0 }

func (r sveRegister) bits() int {
	if r.is("pP") {
		return 3 + strings.IndexByte("pP", r.kind)
	}
	return 5
}

func (r sveRegister) fields() Inst {
	fields := Inst(1<<r.bits()-1) << r.field
	if r.is("vrR") || r.suffix == ".T" || r.suffix == ".H" {
		fields |= sizeField
	}
	return fields
}

const sizeLetters = "bhsd"

// size is the logarithm of the bytes in a lane.
func (r sveRegister) size(i Inst) int {
	switch letter := strings.Index(sizeLetters, strings.TrimPrefix(r.suffix, ".")); {
	case r.suffix == ".S":
		return max(highestBit(i.shiftCode()>>3), 0)
	case r.suffix == ".H":
		return max(i.field(22, 2)-1, 0)
	case r.suffix != "" && letter >= 0:
		return letter
	}
	return i.field(22, 2)
}

func (i Inst) shiftCode() int { return i.field(22, 2)<<5 | i.field(16, 5) }

func (i Inst) isSVE() bool { return i&0x1e000000 == 0x04000000 }

func (i Inst) sveForm() (form *sveForm, name string) {
	forms := sveForms()
	for k := range forms {
		if name, found := forms[k].names[i&forms[k].mask]; found {
			return &forms[k], name
		}
	}
	return nil, ""
}

func (s *shape) sve() (known bool) {
	f, _ := s.i.sveForm()
	if s.isScalable = true; f == nil {
		return s.unlisted()
	}
	s.Unit, s.Combines = f.unit, f.habits&combines != 0
	var values []dataflow.Regs
	size := 0
	for k, r := range f.registers {
		isRead := k > 0 || f.habits&(merges|keyIsFirst) != 0 || strings.Contains(f.operands, "/m")
		if values = append(values, s.use(r, k == 0, isRead)); r.kind == 'z' {
			s.isVector, s.VectorBits, size = true, uint16(8*s.length), max(size, r.size(s.i))
		}
	}
	if f.habits&setsFlags != 0 {
		s.setFlags()
	}
	if f.habits&keyIsFirst != 0 {
		s.Key = values[0]
	} else if f.habits&keyIsLast != 0 {
		s.Key = values[len(values)-1]
	}
	if s.isVector {
		s.on(f.unit, 8<<size)
		s.Masked = true // by a predicate, or by that of the load and the store around it
	}
	if f.habits&inOrder != 0 {
		s.VectorBits, s.Again = 0, uint8(s.Flops-1)
	} else if s.i&0xffe0fc00 == 0x04603000 && s.v(rn) == s.v(rm) { // orr, as mov
		s.Unit = dataflow.Move
	}
	return true
}

// use notes an operand, and returns it if it is a vector or a part of one.
func (s *shape) use(r sveRegister, isWritten, isRead bool) (value dataflow.Regs) {
	switch {
	case r.is("xwrXR"):
		register := s.i.register(r.field)
		if r.is("XR") {
			register = s.i.registerOrSP(r.field)
		}
		if isRead {
			s.read(register)
		}
		if isWritten {
			s.write(register)
		}
		return 0
	case r.kind == 'p': // it governs, and is seldom waited for
		return 0
	case r.kind == 'P':
		value = flags
	default:
		value = s.v(r.field)
	}
	if isRead {
		s.Reads |= value
	}
	if isWritten {
		s.Writes |= value
	}
	return value
}

// unlisted knows the groups that have no general registers.
func (s *shape) unlisted() (known bool) {
	i := s.i
	s.isVector, s.Masked, s.VectorBits, s.Reads, s.Writes = true, true, uint16(8*s.length), s.v(rn), s.v(rd)
	switch elementBits := 8 << max(i.field(22, 2), 1); {
	case i&0xff20f800 == 0x64200000: // fmla and fmls, by an element
		s.on(dataflow.FMA, elementBits)
		s.accumulate()
	case i&0xff20fc00 == 0x64202000: // fmul, likewise
		s.on(dataflow.Multiply, elementBits)
	case i>>25 == 0x64>>1, i&0xff20fc00 == 0x05202000: // the rest of floating point, and dup
		s.on(dataflow.Shuffle, elementBits)
	case i>>24 == 0x24: // comparisons with wider lanes
		s.on(dataflow.VectorInteger, elementBits)
		s.setFlags()
	case i>>25 == 0x44>>1: // SVE2
		s.on(dataflow.VectorInteger, elementBits)
		s.effects.FlagsWritten = cpu.AllFlags
	default:
		s.Unit = dataflow.Shuffle
		return false
	}
	return true
}

func (f *sveForm) text(i Inst) string {
	return sveOperand().ReplaceAllStringFunc(f.operands, func(operand string) string {
		if operand[0] == '#' {
			text, _ := i.immediate(operand[1:])
			return text
		}
		return parseRegister(operand).text(i)
	})
}

func (r sveRegister) text(i Inst) string {
	number, size, suffix := i.field(r.field, r.bits()), r.size(i), r.suffix
	if strings.HasPrefix(suffix, ".") {
		suffix = "." + sizeLetters[size:size+1]
	}
	switch isWide := r.is("xX") || r.is("rR") && size == 3; {
	case r.is("xwr"):
		return registerName(i.register(r.field), isWide)
	case r.is("XR"):
		return registerName(i.registerOrSP(r.field), isWide)
	case r.kind == 'v':
		return fmt.Sprintf("%c%d", sizeLetters[size], number)
	}
	return strings.ToLower(string(r.kind)) + strconv.Itoa(number) + suffix
}

// immediate returns the text of one, and the bits that hold it.
func (i Inst) immediate(name string) (text string, fields Inst) {
	number := func(value any) string { return fmt.Sprint("#", value) }
	laneBits := 8 << max(highestBit(i.shiftCode()>>3), 0)
	switch name {
	case "byte":
		return number(i.field(5, 8) << (8 * i.field(13, 1))), 0x1ff << 5
	case "sbyte":
		return number(i.signed(5, 8) << (8 * i.field(13, 1))), 0x1ff << 5
	case "float":
		return number(math.Ldexp(float64((16+i.field(5, 4))*(1-2*i.field(12, 1))), (i.field(9, 3)^4)-7)), 0xff << 5
	case "mask":
		return fmt.Sprintf("#%#x", uint64(bitmask(i.field(5, 13), 8))), 0x1fff << 5
	case "right":
		return number(2*laneBits - i.shiftCode()), sizeField | 31<<16
	case "left":
		return number(i.shiftCode() - laneBits), sizeField | 31<<16
	case "turns":
		return number(90 * i.field(13, 2)), 3 << 13
	case "90|270":
		return number(90 + 180*i.field(16, 1)), 1 << 16
	case "scale":
		return ", lsl " + number(i.field(10, 2)), 3 << 10
	case "pattern":
		return i.pattern(1), 31 << 5
	case "times":
		return i.pattern(i.field(16, 4) + 1), 31<<5 | 15<<16
	}
	if choices := strings.Split(name, "|"); len(choices) == 2 {
		return number(choices[i.field(5, 1)]), 1 << 5
	}
	var low, count int
	if _, err := fmt.Sscanf(name[1:], "%d:%d", &low, &count); err != nil {
		return number(name), 0
	}
	if fields = (1<<count - 1) << low; name[0] == 's' {
		return number(i.signed(low, count)), fields
	}
	return number(i.field(low, count)), fields
}

// pattern says which lanes count, unless that is all of them, once.
func (i Inst) pattern(times int) (text string) {
	switch code := i.field(5, 5); {
	case code == allLanes && times == 1:
		return ""
	case code == allLanes:
		text = ", all"
	case code >= 1 && code <= 8:
		text = fmt.Sprint(", vl", code)
	case code >= 9 && code <= 13:
		text = fmt.Sprint(", vl", 16<<(code-9))
	default:
		text = fmt.Sprint(", #", code)
	}
	if times > 1 {
		text += fmt.Sprint(", mul #", times)
	}
	return text
}

const allLanes = 31
