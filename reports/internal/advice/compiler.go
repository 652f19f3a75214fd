package advice

import (
	"path"
	"slices"
	"strings"

	"pat/reports/internal/document"
)

type family uint8

const (
	otherCompiler family = iota // or none is recorded; it is given the flags that GCC and clang share
	gnu
	llvm
	intel
)

// compiler is what the debug information says of how a function was built. GCC records its flags; others only if asked to.
type compiler struct {
	family  family
	fortran bool
	flags   []string
}

func parseProducer(producer string) (c compiler) {
	lower := strings.ToLower(producer)
	switch {
	case strings.HasPrefix(producer, "GNU "):
		c.family = gnu
	case strings.Contains(lower, "intel"):
		c.family = intel
	case strings.Contains(lower, "clang"), strings.Contains(lower, "flang"):
		c.family = llvm
	}
	c.fortran = strings.Contains(lower, "fortran") || strings.Contains(lower, "flang")
	c.flags = filter(strings.Fields(producer), func(word string) bool { return len(word) > 1 && word[0] == '-' })
	return c
}

func (r *run) compilerOf(function int32) compiler {
	f := &r.Functions[function]
	c := parseProducer(f.Producer)
	if f.Line != none { // after -flto, the producer no longer names the language
		c.fortran = c.fortran || strings.HasPrefix(strings.ToLower(path.Ext(r.Lines[f.Line].File)), ".f")
	}
	return c
}

// last returns the flag in force among those that start alike.
func (c compiler) last(start string) string {
	for _, flag := range slices.Backward(c.flags) {
		if strings.HasPrefix(flag, start) {
			return flag
		}
	}
	return ""
}

func (c compiler) has(flag string) bool { return slices.Contains(c.flags, flag) }

func (c compiler) isUnoptimised() bool {
	level := c.last("-O")
	return level == "-O0" || level == "" && c.family == gnu && c.last("-g") != ""
}

// optimising gives the level at which loops of any length are vectorised, unless it is in force.
func (c compiler) optimising() []string {
	if level := c.last("-O"); level == "-Ofast" || level >= "-O3" && level <= "-O9" {
		return nil
	}
	return []string{"-O3"}
}

// relaxing lets the compiler reorder arithmetic, and take it that math functions set no errno.
func (c compiler) relaxing() []string {
	switch {
	case c.has("-ffast-math") || c.last("-O") == "-Ofast":
		return nil
	case c.family == intel:
		return []string{"-fp-model=fast"}
	}
	return []string{"-ffast-math"}
}

// unguarding lets a square root or a choice be vectorised. It changes no value.
func (c compiler) unguarding() []string {
	switch {
	case c.relaxing() == nil || c.family == intel || c.family == llvm && c.fortran:
		return nil
	case c.fortran:
		return c.lacking("-fno-trapping-math")
	}
	return c.lacking("-fno-math-errno", "-fno-trapping-math")
}

func (c compiler) lacking(flags ...string) []string {
	return filter(flags, func(flag string) bool { return !c.has(flag) })
}

// vectorMath has calls of math functions in loops go to a library of vector ones. Intel's compilers do so by themselves.
func (c compiler) vectorMath() []string {
	if c.family == llvm {
		return append(c.relaxing(), "-fveclib=libmvec", "-lmvec")
	}
	return c.relaxing()
}

func (c compiler) acrossFiles() []string {
	if c.family == intel {
		return []string{"-ipo"}
	}
	return []string{"-flto"}
}

// simd gives the directive that declares a loop's trips independent, and the flag that it needs, if any.
func (c compiler) simd(clause string) string {
	words, flag := "#pragma omp simd", "-fopenmp-simd"
	if c.fortran {
		words = "!$omp simd private(...)" // its temporaries have the scope of the routine
	}
	if c.family == intel {
		flag = "-qopenmp-simd"
	}
	if words = `"` + strings.TrimSpace(words+" "+clause) + `"`; c.has("-fopenmp") || c.has(flag) {
		return words
	}
	return words + " (with " + flag + ")"
}

// remarking has the compiler say why it left a loop scalar.
func (c compiler) remarking() string {
	switch c.family {
	case gnu:
		return "-fopt-info-vec-missed"
	case llvm:
		return "-Rpass-analysis=loop-vectorize"
	case intel:
		return "-qopt-report=3"
	}
	return "-fopt-info-vec-missed (GCC) or -Rpass-analysis=loop-vectorize"
}

// rebuild makes a remedy of flags, or none of none.
func rebuild(title string, flags ...[]string) []document.Remedy {
	all := slices.Concat(flags...)
	if len(all) == 0 {
		return nil
	}
	return []document.Remedy{{Title: title, Flags: all, MayChangeResults: slices.ContainsFunc(all, changesResults)}}
}

// changesResults holds for a choice of CPU too, since that lets a multiplication and an addition be fused.
func changesResults(flag string) bool {
	return choosesCPU(flag) || slices.ContainsFunc([]string{"-ffast-math", "-fp-model", "-fveclib", "-freciprocal-math", "-ffinite-math"},
		func(start string) bool { return strings.HasPrefix(flag, start) })
}

// addFlags is the sentence for the first of some remedies of flags, or nothing.
func (r *run) addFlags(remedies []document.Remedy) string {
	if len(remedies) == 0 {
		return ""
	}
	words := "Add the flags " + remedies[0].Words()
	if remedies[0].MayChangeResults {
		words += ", which may change results"
	}
	if slices.ContainsFunc(remedies[0].Flags, choosesCPU) {
		words += r.fromAnotherNode()
	}
	return words + "."
}
