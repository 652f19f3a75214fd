package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"pat/internal/cc"
	"pat/internal/text"
)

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
		// Tests count calls. So a library keeps them to its own functions, as under gcc, and noipa, which clang lacks, does what it can.
		command += " -Qunused-arguments -fsemantic-interposition -Dnoipa=noinline,used"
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
