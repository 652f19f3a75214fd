package cc

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pat/internal/arch"
	"pat/internal/paths"
)

// CrossVariable names the compiler for a CPU other than this one.
const CrossVariable = "PAT_CROSS_CC"

// FindFor returns the command that compiles for a CPU: a compiler's absolute path, and any option that it needs for that.
func FindFor(cpu arch.Arch) ([]string, error) {
	if cpu == arch.Host {
		compiler, err := Find()
		return []string{compiler}, err
	}
	triple := cpu.Triple()
	command := os.Getenv(CrossVariable)
	compiler := programOf(paths.Expand(command))
	if command == "" {
		compiler = cmp.Or(programOf(triple+"-gcc"), programOf(newest(triple+"-gcc-")), programOf("clang"), programOf(newest("clang-")))
	}
	if compiler == "" {
		return nil, fmt.Errorf("building Pat's runtime for %s, once, needs %s; put it on PATH, or give a compiler's path in %s",
			cpu, cmp.Or(command, triple+"-gcc or clang"), CrossVariable)
	}
	if isClang(compiler) {
		return []string{compiler, "--target=" + triple}, nil
	}
	return []string{compiler}, nil
}

func isClang(compiler string) bool {
	return strings.HasPrefix(filepath.Base(compiler), "clang")
}
