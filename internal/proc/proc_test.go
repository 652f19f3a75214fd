package proc

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"pat/internal/testkit"
)

func TestAProcessAsItRunsEndsAndIsGone(t *testing.T) {
	testkit.Need(t, "sh")
	child := exec.Command("sh", "-c", "echo; read line", "two  spaces", "", "")
	input, _ := child.StdinPipe()
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	_, _ = output.Read(make([]byte, 1))
	if stat := Stat(pid); !IsRunning(stat) || stat.PPID != os.Getpid() || Program(pid) == "" || !slices.Equal(Command(pid), child.Args) {
		t.Errorf("%s runs as %q, with %+v", Program(pid), Command(pid), stat)
	}
	input.Close()
	for unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
	}
	if stat := Stat(pid); stat.State != "Z" || IsRunning(stat) {
		t.Errorf("the zombie has %+v", stat)
	}
	_ = child.Wait()
	if stat := Stat(pid); stat.State != "" || IsRunning(stat) || Program(pid) != "" {
		t.Errorf("once it is gone, it has %+v", stat)
	}
}

func TestSysctl(t *testing.T) {
	if known, unknown := Sysctl("kernel.ostype"), Sysctl("kernel.no_such_setting"); known != "Linux" || unknown != "" {
		t.Errorf("got %q and %q", known, unknown)
	}
}
