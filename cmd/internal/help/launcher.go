package help

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"pat/internal/secret"
	"pat/internal/tables"
	"pat/reports"
	"pat/rewrite"
)

// mpi is a family of MPI libraries that share their launchers.
type mpi struct {
	name      string
	library   *regexp.Regexp
	launchers []string       // the likeliest first
	version   *regexp.Regexp // in what a launcher of this family says to --version
}

// A launcher of the wrong family starts N separate jobs of one rank, with no error. So each is asked whose it is.
var mpis = []mpi{
	{"Cray MPICH", regexp.MustCompile(`^libmpi(ch)?_(cray|gnu|intel|aocc|nvidia|amd|pgi)`),
		[]string{"srun", "mpiexec"}, regexp.MustCompile(`^(slurm|mpiexec version)`)},
	{"MPICH", regexp.MustCompile(`^libmpich|^libmpi\.so\.12$`),
		[]string{"mpirun", "mpirun.mpich", "mpiexec.hydra"}, regexp.MustCompile(`HYDRA|Intel\(R\) MPI`)},
	{"Open MPI", regexp.MustCompile(`^libmpi\.so\.[248]0$`),
		[]string{"mpirun", "mpirun.openmpi"}, regexp.MustCompile(`Open MPI|OpenRTE`)},
	{"an MPI that Pat does not know", regexp.MustCompile(``), []string{"mpirun", "mpiexec"}, regexp.MustCompile(``)},
}

func librariesOf(program string) []string {
	opened, err := rewrite.Open(program)
	if err != nil {
		return nil
	}
	defer opened.Close()
	return opened.Libraries()
}

// mpiOf returns the MPI that a program is linked to, or nil.
func mpiOf(program string) *mpi {
	libraries := slices.DeleteFunc(librariesOf(program), func(path string) bool { return !tables.IsMPILibrary(path) })
	for i := range mpis {
		if slices.ContainsFunc(libraries, func(path string) bool { return mpis[i].library.MatchString(filepath.Base(path)) }) {
			return &mpis[i]
		}
	}
	return nil
}

// launcher returns the first of the family's launchers that is on PATH, or else its usual name.
func (m *mpi) launcher(ctx context.Context) (name string, isFound bool) {
	for _, name := range m.launchers {
		if version := versionOf(ctx, name); version != "" && m.version.MatchString(version) {
			return name, true
		}
	}
	if _, err := exec.LookPath("srun"); err == nil && os.Getenv("SLURM_JOB_ID") != "" {
		return "srun", true
	}
	return m.launchers[0], false
}

// versionOf returns what a tool says to --version, or "".
func versionOf(ctx context.Context, tool string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, tool, "--version")
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

// startLine is the command that starts a program as an earlier run was started or, with none, as seems likely.
func startLine(ctx context.Context, program string, earlier *reports.Info) string {
	line := launcherFor(ctx, mpiOf(program), earlier) + runnable(program)
	if earlier != nil && len(earlier.Command) > 1 {
		line += " " + secret.Hint(earlier.Command[1:])
	}
	return line
}

// launcherFor gives the words of such a line that come before the program, with a space after them; or "".
func launcherFor(ctx context.Context, family *mpi, earlier *reports.Info) string {
	ranks, launcher := 2, ""
	if earlier != nil {
		if earlier.Launcher == "" {
			return ""
		}
		ranks = earlier.PEs
		launcher = tables.LaunchCommands[earlier.Launcher]
		if i := slices.IndexFunc(mpis, func(m mpi) bool { return m.name == earlier.Launcher }); family == nil && i >= 0 {
			family = &mpis[i]
		}
	}
	if launcher == "" && family != nil {
		launcher, _ = family.launcher(ctx)
	}
	if launcher == "" {
		return ""
	}
	return fmt.Sprintf("%s -n %d ", launcher, ranks)
}
