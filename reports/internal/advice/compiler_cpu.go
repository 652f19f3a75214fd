package advice

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	baseVector   = 128 // the bits that every CPU has
	usualVector  = 256 // what compilers keep to on most CPUs that have more
	widestVector = 512
)

func choosesCPU(flag string) bool {
	return strings.HasPrefix(flag, "-march=") || strings.HasPrefix(flag, "-mcpu=") || flag == "-xHost"
}

// isGeneric holds where the flags are recorded, and allow nothing beyond the oldest CPUs. GCC spells out what native meant.
func (c compiler) isGeneric() bool {
	if c.has("-mabi=lp64") { // all that GCC records of a plain build for Arm
		return c.forSVE() != nil
	}
	return slices.Contains([]string{"-march=x86-64", "-march=x86-64-v2", "-march=nocona", "-march=core2"}, c.last("-march=")) &&
		c.last("-mavx") == ""
}

// forCPU gives the flags that the compiler still needs to use the full vectors of the run's CPU.
func (r *run) forCPU(c compiler) (flags []string) {
	bits := r.Run.CPU.VectorBits
	if bits <= baseVector {
		return nil
	}
	if r.Run.CPU.IsArm {
		return c.forSVE()
	}
	isTargeted := c.has("-march=native") || c.has("-xHost") || c.has("-mavx512f") || bits < widestVector && c.has("-mavx2")
	switch {
	case isTargeted:
	case c.family == intel && strings.Contains(r.Run.CPU.Model, "Intel"):
		flags = []string{"-xHost"}
	case c.family == intel: // its -x flags make a program that refuses other makers' CPUs
		flags = []string{"-march=" + map[bool]string{true: "skylake-avx512", false: "core-avx2"}[bits >= widestVector]}
	default:
		flags = []string{"-march=native"}
	}
	switch {
	case bits <= usualVector || c.family == llvm && c.fortran: // not every flang has a flag for the width
		return flags
	case c.family == intel:
		return append(flags, c.lacking("-qopt-zmm-usage=high")...)
	}
	return append(flags, c.lacking("-mprefer-vector-width=512")...)
}

var hasSVE = regexp.MustCompile(`=(native|armv9|a64fx|neoverse-(v|n[2-9]|512)|zeus|demeter|grace|olympus|cobalt|fujitsu)|\+sve`)

// forSVE must replace any -march, since that prevails over -mcpu.
func (c compiler) forSVE() []string {
	switch chosen := cmp.Or(c.last("-march="), c.last("-mcpu=")); {
	case hasSVE.MatchString(chosen) && !slices.Contains(strings.Split(chosen, "+"), "nosve"):
		return nil
	case c.last("-march=") != "":
		return []string{"-march=native"}
	}
	return []string{"-mcpu=native"}
}

// fromAnotherNode ends a sentence that names the CPU as native, since login nodes often have another.
func (r *run) fromAnotherNode() string {
	if r.Run.CPU.IsArm {
		return "; if you build on another type of node, name the CPU with -mcpu instead"
	}
	if r.Run.CPU.VectorBits >= widestVector {
		return "; if you build on another type of node, the CPU is -march=x86-64-v4"
	}
	return "; if you build on another type of node, the CPU is -march=x86-64-v3"
}
