package lite

// Each compiler has long rules for finding its linker, which change with its release and with how it was
// configured. So a shim asks the program that started it, with the shims out of its way.

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"pat/internal/proc"
)

// realLinker finds the program that the compiler would have run in the shim's place.
func realLinker(shim string) (string, error) {
	switch name := filepath.Base(shim); name {
	case gccShim:
		return linkerOfGCC()
	case collectShim:
		return parent().linkerOfCollect2()
	case pathShim:
		clang := parent()
		return clang.linkerOfClang(cmp.Or(clang.last("--ld-path="), clang.last("-fuse-ld=")))
	default:
		return parent().linkerOfClang(strings.TrimPrefix(name, clangPrefix))
	}
}

// gcc has added its own folders to the search path by now. With no collect2 it runs ld.
func linkerOfGCC() (string, error) {
	for _, name := range []string{gccShim, "ld"} {
		for _, folder := range otherEntries() {
			if linker, err := exec.LookPath(cmp.Or(folder, ".") + "/" + name); err == nil {
				return linker, nil
			}
		}
	}
	return lookPath("ld")
}

// caller is the process that started the shim.
type caller struct {
	program     string
	commandLine []string
}

// When it offloads, clang starts the linker through a wrapper. That would answer any question by running the shim again.
func parent() caller {
	pid := os.Getppid()
	if strings.Contains(filepath.Base(proc.Read(pid, procfs.Proc.Executable)), "clang-linker-wrapper") {
		pid = proc.Read(pid, procfs.Proc.Stat).PPID
	}
	return caller{proc.Read(pid, procfs.Proc.Executable), proc.Command(pid)}
}

// last returns the value of the last such option, or "".
func (c caller) last(option string) (value string) {
	for _, word := range expand(c.commandLine[1:], new(int)) {
		if rest, isOption := strings.CutPrefix(word, option); isOption {
			value = rest
		}
	}
	return value
}

// ask keeps the name that the caller was started under, from which clang takes its target and its folder.
func (c caller) ask(arguments ...string) *exec.Cmd {
	return &exec.Cmd{Path: c.program, Args: append(c.commandLine[:1:1], arguments...)}
}

// Asked for its version, collect2 shows the command by which it asks the linker for its own.
func (c caller) linkerOfCollect2() (string, error) {
	if filepath.Base(c.program) != gccShim {
		return linkerOfGCC()
	}
	name, question := "ld", []string{"--version", "-o", os.DevNull}
	if kind := c.last("-fuse-ld="); kind != "" {
		name, question = "ld."+kind, append(question, "-fuse-ld="+kind)
	}
	answer, _ := c.ask(question...).CombinedOutput()
	for line := range strings.Lines(string(answer)) {
		if linker, _, isCommand := strings.Cut(line, " --version"); isCommand && isRegular(linker) {
			return linker, nil
		}
	}
	return lookPath(name)
}

func (c caller) linkerOfClang(name string) (string, error) {
	// The caller may instead be a script that stored the shim's path.
	if !strings.Contains(name, "/") && strings.Contains(filepath.Base(c.program), "lang") {
		// Its options may name a target or folders. A pipe that held some of them cannot be read again.
		options := slices.DeleteFunc(slices.Clone(c.commandLine[1:]), func(word string) bool {
			return strings.HasPrefix(word, "@") && !isRegular(word[1:])
		})
		if answer, err := c.ask(slices.Insert(options, 0, "-print-prog-name="+name)...).Output(); err == nil {
			name = strings.TrimSpace(string(answer))
		}
	}
	return lookPath(cmp.Or(name, "ld"))
}

// lookPath takes relative folders of PATH too, as compilers do.
func lookPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		return filepath.Abs(path)
	}
	return path, err
}
