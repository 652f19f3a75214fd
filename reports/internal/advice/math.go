package advice

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pat/internal/experiment"
)

// mathCall is the time in one function of the math library, from one line.
type mathCall struct {
	spot
	loop    int32
	name    string // without the f of single precision
	single  bool
	seconds float64
}

// mathCure is a way to make a call cheaper.
type mathCure uint8

const (
	callLess mathCure = iota // for which no saving is known
	inlineMath
	multiplyOut
	joinSineAndCosine
	vectorMath
)

var (
	// The first five have been in libmvec from the start, and clang calls no others there.
	inVectors = strings.Fields("sin cos exp log pow tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp2 exp10 expm1 " +
		"log2 log10 log1p cbrt hypot erf erfc")
	// Compilers can put a few instructions in the place of these.
	inInstructions = strings.Fields("fmax fmin floor ceil trunc rint nearbyint round lround lrint fma sqrt")

	mathSymbol = regexp.MustCompile(`^_*(?:GI_+)?(?:ieee754_)?([a-z0-9]+?)(?:f32x|f64|(f32))?(?:_.*|@.*)?$`)
)

// mathName takes a symbol such as __powf_fma to the name that the source has.
func mathName(symbol string) (name string, single bool) {
	match := mathSymbol.FindStringSubmatch(symbol)
	if match == nil {
		return symbol, false
	}
	if base, cut := strings.CutSuffix(match[1], "f"); cut && (base == "sincos" || slices.Contains(inVectors, base) || slices.Contains(inInstructions, base)) {
		return base, true
	}
	return match[1], match[2] != ""
}

// isScalarMath leaves out the libraries of vector functions.
func (r *run) isScalarMath(s *site) bool {
	return s.routine != none && s.function != none && r.isCompiled(s.function) && r.groups[s.routine] == experiment.GroupMath &&
		!strings.HasPrefix(r.name(s.routine), "_ZGV") && !strings.HasPrefix(r.name(s.routine), "__svml") &&
		(r.Functions[s.routine].Module == none || !strings.HasPrefix(r.moduleName(r.Functions[s.routine].Module), "libmvec"))
}

func (r *run) listMathCalls() (calls []mathCall) {
	at := map[mathCall]int{}
	for id, seconds := range r.seconds {
		if s := &r.sites[id]; seconds > 0 && r.isScalarMath(s) {
			key := mathCall{spot: s.spot, loop: s.loop}
			key.name, key.single = mathName(r.name(s.routine))
			if _, found := at[key]; !found {
				at[key], calls = len(calls), append(calls, key)
			}
			calls[at[key]].seconds += seconds
		}
	}
	slices.SortStableFunc(calls, func(a, b mathCall) int { return cmp.Compare(b.seconds, a.seconds) })
	return calls
}

// arguments returns the text between the brackets of each call that a line makes of a function.
func arguments(line, function string) (list []string) {
	for _, found := range regexp.MustCompile(`(?i)\b`+function+`f?\s*\(`).FindAllStringIndex(line, -1) {
		depth := 1
		length := strings.IndexFunc(line[found[1]:], func(c rune) bool {
			depth += map[rune]int{'(': 1, ')': -1}[c]
			return depth == 0
		})
		list = append(list, strings.Join(strings.Fields(line[found[1]:found[1]+max(length, 0)]), ""))
	}
	return list
}

var (
	lastNumber    = regexp.MustCompile(`,(-?[\d.]+)[fFlL]?$`)
	fortranNumber = regexp.MustCompile(`\*\*\s*\(?\s*(-?[\d.]+(?:[dDeE]0)?)?(?:_\w+)?\s*([/*+-]?)`)
)

// hasPlainPowers tells whether every power on a line is a small whole or half number, written out.
func hasPlainPowers(line string, fortran bool) bool {
	var powers []string
	if fortran {
		for _, match := range fortranNumber.FindAllStringSubmatch(line, -1) {
			if strings.Contains(match[0], "(") && match[2] != "" {
				return false
			}
			powers = append(powers, strings.NewReplacer("d", "e", "D", "e").Replace(match[1]))
		}
	}
	for _, text := range arguments(line, "pow") {
		powers = append(powers, strings.Trim(lastNumber.FindString(text), ",fFlL"))
	}
	const highest = 16
	return len(powers) > 0 && !slices.ContainsFunc(powers, func(text string) bool {
		power, err := strconv.ParseFloat(text, 64)
		return err != nil || math.Abs(power) > highest || math.Mod(power, 0.5) != 0
	})
}

func (c compiler) hasVectorForm(name string) bool {
	at := slices.Index(inVectors, name)
	return at >= 0 && (at < 5 || c.family != llvm)
}

// barsVectors says why a call cannot go to the vector library, or nothing if it can.
func (r *run) barsVectors(call mathCall) string {
	c := r.compilerOf(call.function)
	switch {
	case !c.hasVectorForm(call.name):
		return "the compiler has no vector form of it"
	case call.loop == none || !r.Loops[call.loop].Innermost:
		return "the call is in no innermost loop of its function"
	case r.Loops[call.loop].Work != nil && r.Loops[call.loop].Work.Recurrence:
		return "each trip of its loop needs the last"
	case r.Loops[call.loop].Work != nil && r.Loops[call.loop].Work.Choices > 0:
		return "its loop has a branch"
	}
	for id := range r.sites {
		s := &r.sites[id]
		if r.samples[id] == 0 {
			continue
		}
		if s.loop == call.loop && s.routine != none {
			if name, _ := mathName(r.name(s.routine)); !c.hasVectorForm(name) && !slices.Contains(inInstructions, name) &&
				!strings.Contains(r.name(s.routine), "plt") {
				return "its loop also calls " + r.name(s.routine)
			}
		} else if s.caller != none && r.sites[s.caller].loop == call.loop && !strings.HasSuffix(r.name(s.function), "@plt") {
			return "its loop also calls " + r.name(s.function)
		}
	}
	return ""
}

// cureOf returns the best way, and what it would save.
func (r *run) cureOf(call mathCall, all []mathCall) (mathCure, float64) {
	line, lanes := r.sourceOf(call.line), float64(r.Run.CPU.VectorBits)/64
	if call.single {
		lanes *= 2
	}
	switch {
	case slices.Contains(inInstructions, call.name):
		return inlineMath, call.seconds
	case call.name == "pow" && hasPlainPowers(line, r.compilerOf(call.function).fortran):
		return multiplyOut, call.seconds
	case lanes > 1 && r.barsVectors(call) == "":
		return vectorMath, call.seconds * (1 - 1/lanes)
	}
	if other := map[string]string{"sin": "cos", "cos": "sin"}[call.name]; other != "" {
		for _, twin := range all {
			if own := arguments(line, call.name); twin.name == other && twin.function == call.function && twin.loop == call.loop &&
				len(own) > 0 && slices.Equal(own, arguments(r.sourceOf(twin.line), other)) {
				return joinSineAndCosine, min(call.seconds, twin.seconds) / 2 // each has half of the call that goes
			}
		}
	}
	return callLess, 0
}

func mathCalls(r *run) *lead {
	all := r.listMathCalls()
	l := &lead{about: sum(all, func(c mathCall) float64 { return c.seconds })}
	if !r.isSure(l.about) || r.hasCostlyWrappers() {
		return nil
	}
	const mostJudged = 30
	calls, gains := map[mathCure][]mathCall{}, map[mathCure]float64{}
	for _, call := range all[:min(len(all), mostJudged)] {
		cure, gain := r.cureOf(call, all)
		calls[cure], gains[cure] = append(calls[cure], call), gains[cure]+gain
	}
	cure := largest(slices.Sorted(maps.Keys(gains)), func(c mathCure) float64 { return gains[c] })
	if !r.isWorthIt(gains[cure]) && len(calls[callLess]) > 0 {
		cure = callLess
	}
	first := calls[cure][0]
	c := r.compilerOf(first.function)
	l.Title, l.Place, l.Seconds = "Hot calls to "+first.name, r.place(first.spot), gains[cure]
	l.Text = sprintf("The math library takes %s of the run, with %s.", percent(r.ofQuiet(l.about)), enumerate(calls[cure], func(c mathCall) string {
		return sprintf("%s%s (%s)", c.name, r.at(int(c.line)), percent(r.ofQuiet(c.seconds)))
	}))
	switch cure {
	case inlineMath:
		l.Text += " The CPU has instructions for that."
		l.Remedies = rebuild("Inline math", c.optimising(), r.forCPU(c), c.relaxing())
		l.Advice = r.addFlags(l.Remedies)
	case multiplyOut:
		l.Text += " The power is a small constant."
		l.Remedies = rebuild("Multiply powers out", c.optimising(), c.relaxing())
		l.Advice = sentences("Write it as a product, such as x*x*x, with sqrt for a half; or have the compiler do so.", r.addFlags(l.Remedies))
	case joinSineAndCosine:
		l.Text += " Both are of one angle."
		l.Remedies = rebuild("Join sin and cos", c.unguarding())
		l.Advice = sentences("Call sincos once, or have the compiler do so.", r.addFlags(l.Remedies))
	case vectorMath:
		l.Text += sprintf(" The vector library, libmvec, does %d bits of values in one call.", r.Run.CPU.VectorBits)
		if r.Loops[first.loop].Work == nil {
			l.Text += " That needs a loop with independent trips and no branch, which samples cannot show."
		}
		l.Remedies = rebuild("Vector math", c.optimising(), r.forCPU(c), c.vectorMath())
		l.Advice = sentences(r.addFlags(l.Remedies), sprintf("If the loop stays scalar, put %s before it.", c.simd("")))
		if r.Run.CPU.IsArm {
			l.Advice += " On Arm, vector math needs glibc 2.40, and with clang its version 21."
		} else if slices.Index(inVectors, first.name) >= 5 && c.family != intel {
			l.Advice += sprintf(" A vector %s needs glibc 2.35.", first.name)
		}
	default:
		l.Text += sprintf(" Vector math does not apply as the code stands, since %s.", cmp.Or(r.barsVectors(first), "the CPU's vectors are not known"))
		l.Advice = "Call it less: hoist it out of loops in which its argument does not change, keep results that are needed again, " +
			"or gather the arguments in an array and call it in a loop of its own, which can be vectorised."
	}
	return l
}
