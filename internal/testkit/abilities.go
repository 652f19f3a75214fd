package testkit

// A compiler on PATH may still lack a part, since those are packaged apart. The only way to know is to build something.

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
)

// abilities are the names that Need checks by a build.
var abilities = map[string]string{
	"gnu-gcc":      "gcc -DGNU",
	"gcc-static":   "gcc -static",
	"gcc-asan":     "gcc -fsanitize=address",
	"gcc-openmp":   "gcc -fopenmp",
	"clang-openmp": "clang -fopenmp",
	"g++":          "g++",
	"clang++":      "clang++",
}

// wrapped names the compiler that each of MPI's wrappers runs.
var wrapped = map[string]string{"mpicc": "gnu-gcc", "mpicxx": "g++", "mpif90": "gfortran", "mpifort": "gfortran"}

var (
	compilerCall = regexp.MustCompile(`(?:^|[\s'"])(gcc|clang|g\+\+|clang\+\+) ([^;&|]*)`)
	optionalPart = regexp.MustCompile(`^(-fopenmp|-static(-pie)?|-fsanitize=[a-z,]+|-fuse-ld=[a-z]+|-flto|-m32)$`)
)

// NeedParts is Need for the parts of a compiler that a command line asks for, such as a linker or OpenMP.
func NeedParts(t Stopper, commandLine string) {
	for _, call := range compilerCall.FindAllStringSubmatch(commandLine, -1) {
		command := call[1]
		for _, word := range strings.Fields(call[2]) {
			if word = strings.Trim(word, `'"`); optionalPart.MatchString(word) {
				command += " " + word
			}
		}
		if command != call[1] && !builds(command) {
			lacks(t, "what `"+command+"` needs")
		}
	}
}

const trial = `
#if defined __clang__ && defined GNU
#error
#endif
#ifdef __cplusplus
#include <new>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif
int main(void) { return 0; }
`

var trials sync.Map

func builds(command string) bool {
	result, _ := trials.LoadOrStore(command, sync.OnceValue(func() bool {
		folder, err := os.MkdirTemp("", "pat-trial-")
		if err != nil {
			return false
		}
		defer os.RemoveAll(folder)
		words, language := strings.Fields(command), "-xc"
		if strings.HasSuffix(words[0], "++") {
			language = "-xc++"
		} else if words[0] == "gcc" && (strings.Contains(command, "-fopenmp") || strings.Contains(command, "-fsanitize")) {
			words = append(words, "-DGNU") // tests expect GNU's libraries for these
		}
		compiler := exec.Command(words[0], append(words[1:], language, "-")...)
		compiler.Dir, compiler.Stdin = folder, strings.NewReader(trial)
		return compiler.Run() == nil
	}))
	return result.(func() bool)()
}
