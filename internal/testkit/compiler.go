package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"pat/internal/cc"
	"pat/internal/text"
)

const emptyProgram = "int main(void) { return 0; }"

// abilities are what a compiler on PATH may still lack, since its parts are packaged apart.
var abilities = map[string]func() bool{
	"gnu-gcc":      builds("gcc -xc", "#ifdef __clang__\n#error\n#endif\n"+emptyProgram),
	"gcc-static":   builds("gcc -xc -static", emptyProgram),
	"gcc-asan":     builds("gcc -xc -fsanitize=address,undefined", emptyProgram),
	"gcc-openmp":   builds("gcc -xc -fopenmp", "#include <omp.h>\nint main(void) { return omp_get_thread_num(); }"),
	"clang-openmp": builds("clang -xc -fopenmp", "#include <omp.h>\nint main(void) { return omp_get_thread_num(); }"),
	"g++":          builds("g++ -xc++", "#include <new>\n"+emptyProgram),
	"clang++":      builds("clang++ -xc++", "#include <new>\n"+emptyProgram),
}

func builds(command, source string) func() bool {
	return sync.OnceValue(func() bool {
		folder, err := os.MkdirTemp("", "pat-ability-")
		if err != nil {
			return false
		}
		defer os.RemoveAll(folder)
		words := strings.Fields(command)
		compiler := exec.Command(words[0], append(words[1:], "-")...)
		compiler.Dir, compiler.Stdin = folder, strings.NewReader(source)
		return compiler.Run() == nil
	})
}

// Compiler returns the C compiler that Pat would choose, and skips the test when there is none.
func Compiler(t Stopper) string {
	compiler, err := cc.Find()
	if err != nil {
		Need(t, "gcc")
	}
	return compiler
}

// ProvideGCC makes gcc, on a machine that has none, the name of the C compiler that it does have. It writes a script into the
// folder, and adds that to PATH. So a test that needs gcc runs with any compiler, and one that needs GNU's own asks for gnu-gcc.
func ProvideGCC(folder string) error {
	if Has("gcc") {
		return nil
	}
	compiler, err := cc.Find()
	if err != nil {
		return err
	}
	command := text.Quote(compiler)
	if macros, _ := exec.Command(compiler, "-dM", "-E", "-xc", os.DevNull).Output(); strings.Contains(string(macros), "__clang__") {
		// Tests keep a function whole with noipa, which clang lacks.
		command += " -Qunused-arguments -Dnoipa=noinline,used"
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "gcc"), []byte("#!/bin/sh\nexec "+command+` "$@"`+"\n"), 0o755); err != nil {
		return err
	}
	// Pat itself keeps to the compiler that a user's install would have.
	if err := os.Setenv(cc.Variable, compiler); err != nil {
		return err
	}
	return os.Setenv("PATH", os.Getenv("PATH")+":"+folder)
}
