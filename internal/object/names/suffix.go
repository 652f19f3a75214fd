// Package names reads link names: what compilers append to them, what they were in the source, and whether
// one is what a user typed.
package names

import (
	"regexp"
	"strings"
)

// Kind says how control reaches a piece of a function.
type Kind uint8

// The kinds of piece.
const (
	Entry    Kind = iota // the function as it was declared
	Clone                // a specialised copy, which some callers call instead
	Split                // a portion that the function itself calls, or an inlined copy of its start does
	Cold                 // rarely run code, reached by jumps
	Parallel             // the body of an OpenMP construct, which the OpenMP runtime calls
	Stub                 // a jump through the procedure linkage table
)

func (k Kind) String() string {
	return [...]string{"entry", "clone", "split", "cold", "parallel", "stub"}[k]
}

// Parsed is a link name taken apart.
type Parsed struct {
	Base string // the link name of the function; empty for an OpenMP body that does not name its owner
	Stem string // Base, with the number that tells it from other static functions of that name
	Kind Kind
}

// Whole is a name with no suffix.
func Whole(name string) Parsed { return Parsed{Base: name, Stem: name} }

// gfortran puts the code of a routine s with ENTRY statements in master.0.s_, whose number is no suffix.
var fortranMaster = regexp.MustCompile(`^master\.\d+\.[a-z]\w*_\b`)

// Parse takes apart a name such as "step.lto_priv.1.constprop.0.cold".
func Parse(name string) Parsed {
	if strings.HasPrefix(name, ".omp") {
		if isHelper(name) {
			return Parsed{Kind: Split}
		}
		return Parsed{Kind: Parallel}
	}
	parsed := Whole(name)
	for at := max(rustHashEnd(name), len(fortranMaster.FindString(name))); ; {
		dot := strings.IndexByte(name[at:], '.')
		if dot < 0 {
			return parsed
		}
		dot += at
		at = dot + 1
		word, _, _ := strings.Cut(name[at:], ".")
		kind, known := suffixKind(word)
		if !known || dot == 0 {
			continue
		}
		if parsed.Base == name {
			parsed.Base = strings.TrimRight(name[:dot], ".")
		}
		if kind != Entry && parsed.Stem == name {
			parsed.Stem = strings.TrimRight(name[:dot], ".")
		}
		if kind == Parallel && isHelper(name[dot:]) {
			kind = Split
		}
		if kind != Entry && (kind != Clone || parsed.Kind == Entry) { // a clone of a portion is still a portion
			parsed.Kind = kind
		}
	}
}

// suffixKind returns Entry for a suffix that only makes a name unique.
func suffixKind(word string) (Kind, bool) {
	switch word {
	case "lto_priv", "llvm", "__uniq", "localalias":
		return Entry, true
	case "isra", "constprop", "clone", "specialized", "argprom", "simdclone", "default":
		return Clone, true
	case "part", "resolver", "_omp_cpyfn":
		return Split, true
	case "cold", "__part", "eh":
		return Cold, true
	case "_omp_fn", "_loopfn", "omp_outlined", "omp_outlined_debug__", "omp_par":
		return Parallel, true
	}
	for _, target := range [...]string{"avx", "sse", "ssse", "fma", "arch_"} {
		if strings.HasPrefix(word, target) {
			return Clone, true
		}
	}
	return Entry, word != "" && strings.Trim(word, "0123456789") == ""
}

// isHelper tells what clang emits around an OpenMP body from the body itself.
func isHelper(name string) bool {
	for _, mark := range [...]string{"_debug__", "reduction", "privates_map", "task_dup", "task_destructor", "copyprivate"} {
		if strings.Contains(name, mark) {
			return true
		}
	}
	return false
}

// rustHashEnd returns where suffixes may start in an old-style Rust name, which has dots of its own; else 0.
func rustHashEnd(name string) int {
	const hash = len("17h0123456789abcdefE")
	if at := strings.LastIndex(name, "17h"); at > 0 && at+hash <= len(name) && name[at+hash-1] == 'E' {
		return at + hash
	}
	return 0
}
