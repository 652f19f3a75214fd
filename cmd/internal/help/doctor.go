package help

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
	"pat/internal/cc"
	"pat/internal/object"
	"pat/internal/paths"
	"pat/internal/python"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/rewrite"
	"pat/sampler"
)

// grade says how a check came out.
type grade string

const (
	good    grade = "ok"
	limited grade = "limited" // Pat works, without some of what it can do
	failed  grade = "FAILED"  // no run can be measured until it is fixed
)

type verdict struct {
	grade      grade
	found, fix string
}

// checks take the user's program, which may be "". One that has nothing to look at gives no grade.
var checks = []struct {
	name string
	run  func(ctx context.Context, program string) verdict
}{
	{"commands", checkCommands},
	{"compiler", checkCompiler},
	{"runtime", checkRuntime},
	{"program", checkProgram},
	{"MPI", checkMPI},
	{"counters", checkCounters},
	{"ptrace", checkPtrace},
	{"file system", checkFileSystem},
	{"settings", checkSettings},
}

func doctor(ctx context.Context, s *screen, operands []string) ([]string, error) {
	named, err := programOperand("doctor", operands)
	if err != nil {
		return nil, err
	}
	items, _ := survey() // the check of the file system speaks of a directory that cannot be used
	newest, _ := newestProgram(items)
	program := append(named, newest.path)[0]
	layout, failures := s.layout(), 0
	for _, check := range checks {
		v := check.run(ctx, program)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if v.grade == "" {
			continue
		}
		label := fmt.Sprintf("%-9s%-13s", v.grade, check.name)
		lines := layout.Hang(label, text.Printable(v.found))
		if v.fix != "" {
			lines = append(lines, layout.Hang(strings.Repeat(" ", len(label)), "To fix it: "+text.Printable(v.fix))...)
		}
		if err := s.print(lines); err != nil {
			return nil, err
		}
		if v.grade == failed {
			failures++
		}
	}
	closing, status := "Pat can measure programs here.", error(nil)
	if failures > 0 {
		closing, status = "Fix what FAILED before you run a job.", errChecksFailed
	}
	closing += " Compute nodes may differ, so run this in a job too."
	return append([]string{""}, layout.Wrap(closing)...), status
}

// errChecksFailed sets the exit status, but does not end a walk through the manual.
const errChecksFailed = cli.Exit(1)

func checkCommands(context.Context, string) verdict {
	self, err := os.Executable()
	if err != nil {
		return verdict{}
	}
	folder := filepath.Dir(self)
	fix := "export PATH=" + text.Quote(folder) + ":$PATH"
	for _, name := range []string{"pat-build", "pat-run", "pat-report"} {
		if !paths.Exists(folder, name) {
			return verdict{failed, name + " is missing from " + folder + ".", "install Pat again; see pat-help installing."}
		}
		path, err := exec.LookPath(name)
		if err != nil {
			return verdict{limited, name + " is not on PATH.", fix}
		}
		if !paths.AreSame(path, filepath.Join(folder, name)) {
			return verdict{limited, "PATH leads to another installation's " + path + ".", fix}
		}
	}
	return verdict{good, "On PATH, in " + folder, ""}
}

func checkCompiler(ctx context.Context, _ string) verdict {
	if compiler, err := cc.Find(); err == nil {
		if version, _, _ := strings.Cut(versionOf(ctx, compiler), "\n"); version != "" {
			return verdict{good, version, ""}
		}
	}
	return verdict{limited, "Neither gcc nor clang runs from PATH. Pat needs one only to build its runtime, once.",
		"load a module for gcc or clang, or name one in " + cc.Variable + "."}
}

func checkRuntime(ctx context.Context, _ string) verdict {
	path, err := sampler.Runtime(ctx)
	if err != nil {
		return verdict{failed, err.Error(), ""}
	}
	if folder := openToAll(path); folder != "" {
		return verdict{limited, "All users can write " + folder + ", and so can replace " + path + " with code of their own.",
			"chmod +t " + text.Quote(folder) + ", or install Pat elsewhere."}
	}
	for _, local := range []string{"/tmp/", "/var/tmp/", "/dev/shm/"} {
		if strings.HasPrefix(path, local) {
			return verdict{limited, path + " is in a folder that other nodes may not see.",
				"install Pat on a shared file system, with make install PREFIX=dir."}
		}
	}
	return verdict{good, path, ""}
}

// openToAll returns a folder above a file in which any user may rename what is there, or "".
func openToAll(file string) (folder string) {
	for path := file; path != filepath.Dir(path); path = filepath.Dir(path) {
		status, err := os.Stat(filepath.Dir(path))
		if err != nil || status.Mode()&0o011 == 0 { // nobody else gets further down
			folder = ""
		} else if status.Mode()&(os.ModeSticky|0o002) == 0o002 {
			folder = filepath.Dir(path)
		}
	}
	return folder
}

func checkProgram(_ context.Context, program string) verdict {
	if program == "" {
		return verdict{}
	}
	if python.IsScript(program) {
		return verdict{good, operand(program) + " is a Python script, which needs no build: pat-run " + driver.ScriptLine(program), ""}
	}
	opened, err := rewrite.Open(program)
	if err != nil {
		return verdict{limited, "pat-build cannot take " + err.Error() + ".", ""}
	}
	defer opened.Close()
	name, libraries := operand(program), opened.Libraries()
	if i := slices.IndexFunc(libraries, func(path string) bool { return !strings.Contains(path, "/") }); i >= 0 {
		return verdict{failed, name + " needs " + libraries[i] + ", which is not found.",
			"load the modules, or set the LD_LIBRARY_PATH, that its jobs have."}
	}
	file, err := object.Open(program)
	if err != nil {
		return verdict{limited, err.Error(), ""}
	}
	defer file.Close()
	if !file.HasDebugInfo() {
		return verdict{limited, name + " has no debug information, so reports have no source lines.",
			"add -g to its compiler flags, and keep the optimisation as it is."}
	}
	return verdict{good, name + " can be instrumented, and has source lines.", ""}
}

func checkMPI(ctx context.Context, program string) verdict {
	family := mpiOf(program)
	if family == nil {
		if version, _, _ := strings.Cut(versionOf(ctx, "mpirun"), "\n"); version != "" {
			return verdict{good, "mpirun runs. Given an MPI program, this checks that the two belong together.", ""}
		}
		return verdict{good, "There is no mpirun on PATH, and no MPI program to check.", ""}
	}
	uses := operand(program) + " uses " + family.name
	launcher, isFound := family.launcher(ctx)
	switch {
	case !isFound:
		return verdict{limited, uses + ", and no launcher for that is on PATH.", "load the module of the MPI that it was linked with."}
	case family == &mpis[len(mpis)-1]:
		return verdict{limited, uses + ". Calls are timed, but messages may go uncounted.", "link it with Open MPI or an MPICH."}
	case family.launchers[0] == "mpirun" && launcher != "mpirun" && versionOf(ctx, "mpirun") != "":
		return verdict{limited, uses + ", but mpirun is another MPI's, and would start each rank as a job of its own.",
			"start it with " + launcher + "."}
	}
	return verdict{good, uses + ", which " + launcher + " starts.", ""}
}

func checkSettings(context.Context, string) verdict {
	var warnings []string
	var problems error
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, settings.Prefix) {
			warning, err := sampler.CheckSetting(name, value)
			if problems = errors.Join(problems, err); warning != "" {
				warnings = append(warnings, warning)
			}
		}
	}
	const fix = "change or unset it; see pat-help running settings."
	switch {
	case problems != nil:
		return verdict{failed, strings.ReplaceAll(problems.Error(), "\n", ". ") + ".", fix}
	case len(warnings) > 0:
		return verdict{limited, strings.Join(warnings, " / "), fix}
	}
	return verdict{good, "No PAT_RT_ variable is wrong.", ""}
}
