package test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"pat/internal/testkit"
)

// terminal is pat-help on a pseudo-terminal.
type terminal struct {
	*testing.T
	command *exec.Cmd
	master  *os.File
	output  chan string
	unread  string
}

var escapes = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]|\r")

func startHelp(t *testing.T, folder string, words ...string) *terminal {
	t.Parallel()
	term := &terminal{T: t, command: exec.Command(installed("pat-help"), words...), output: make(chan string, 1<<16)}
	term.command.Dir, term.command.Env = folder, append(os.Environ(), "TERM=xterm", "NO_COLOR=")
	var err error
	if term.master, err = pty.StartWithSize(term.command, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		term.command.Process.Kill()
		term.master.Close()
	})
	go func() {
		defer close(term.output)
		for buffer := make([]byte, 4096); ; {
			count, err := term.master.Read(buffer)
			if err != nil {
				return
			}
			term.output <- string(buffer[:count])
		}
	}()
	return term
}

// press types keys, and returns the output up to the end of a pattern.
func (t *terminal) press(keys, pattern string) string {
	t.Helper()
	t.master.WriteString(keys)
	for deadline := time.After(30 * time.Second); ; {
		t.unread = escapes.ReplaceAllString(t.unread, "")
		if span := regexp.MustCompile("(?s)" + pattern).FindStringIndex(t.unread); span != nil {
			seen := t.unread[:span[1]]
			t.unread = t.unread[span[1]:]
			return seen
		}
		select {
		case more, isOpen := <-t.output:
			if t.unread += more; isOpen {
				continue
			}
		case <-deadline:
		}
		t.Fatalf("after %q, no %#q in:\n%s", keys, pattern, t.unread)
	}
}

// ends checks the exit status, and that the terminal is as a shell needs it.
func (t *terminal) ends(status int) {
	t.Helper()
	t.command.Wait()
	if got := t.command.ProcessState.ExitCode(); got != status {
		t.Errorf("the exit status is %d, want %d", got, status)
	}
	mode, err := unix.IoctlGetTermios(int(t.master.Fd()), unix.TCGETS)
	if cooked := uint32(unix.ECHO | unix.ICANON | unix.ISIG); err != nil || mode.Lflag&cooked != cooked {
		t.Errorf("the terminal was left raw: %+v, %v", mode, err)
	}
}

func TestHelpKeysOnATerminal(t *testing.T) {
	needInstall(t)
	term := startHelp(t, t.TempDir())
	term.press("", `no program.*tutorial.*pat-help> `)
	term.press("rep\r", `Topics:.*pat-help report> `)
	term.press("opt\r", `--columns.*Enter shows \d+ more lines.*pat-help report options> `)
	term.press("formats\r", `pat-help report formats> `)
	term.press(",\r", `--columns.*pat-help report options> `)
	term.press("^\r", `Topics:.*pat-help report> `)
	term.press("all\r", `What it reads.*Comparing runs`)
	term.press("/\r", `Pat's manual.*pat-help> `)
	term.press("\r", `heat\.c.*pat-help tutorial> `)
	term.press("1\r", `pat-help tutorial sample-it> `)
	term.press("tables columns\r", `more lines.*pat-help tables columns> `)
	term.press("\r", `more lines.*pat-help tables columns> `)
	term.press("repotr\r", `did you mean "report"\?.*> `)
	term.press("/SIGURG\r", `\d  running how-sampling-works.*quits\n.*> `)
	term.press("?\r", `Go back.*quits\n.*> `)
	term.press("pat-help doctor\r", `file system.*quits\n.*> `)
	term.press(".\r", `\n`)
	term.ends(0)
}

func TestHelpCompletesAndRecalls(t *testing.T) {
	needInstall(t)
	term := startHelp(t, t.TempDir(), "report", "options")
	term.press("", `--columns.*pat-help report options> `)
	term.press("PAT_RT_PERFC\t", `PAT_RT_PERFCTR `)
	term.press("\r", `events to count.*More in:.*pat-help running settings> `)
	term.press("build \t\t", `instrumented-programs.*> build `)
	term.press("lim\t\r", `pat-help build limits> `)
	term.press("\x1b[A\x1b[A\r", `events to count.*pat-help running settings> `)
	term.press("\x04", `\n`)
	term.ends(0)
}

func TestHelpFollowsTheWindow(t *testing.T) {
	needInstall(t)
	term := startHelp(t, t.TempDir(), "lite")
	term.press("", `pat-help lite> `)
	for _, width := range []int{50, 110} {
		pty.Setsize(term.master, &pty.Winsize{Rows: 200, Cols: uint16(width)})
		term.press("numbers rows\r", `\nRows\n`)
		widest := 0
		for line := range strings.SplitSeq(term.press("", `quits\n`), "\n") {
			widest = max(widest, len([]rune(line)))
		}
		if widest > width || widest < width-10 {
			t.Errorf("in %d columns the widest line has %d", width, widest)
		}
		term.press("", `> `)
	}
	term.command.Process.Signal(syscall.SIGTERM)
	term.ends(130)
}

func TestHelpGuideAsks(t *testing.T) {
	needInstall(t)
	folder := t.TempDir()
	heat, _ := os.ReadFile("../examples/heat.c")
	os.WriteFile(folder+"/heat.c", heat, 0o644)
	testkit.Run(t, folder, "gcc", "heat.c", "-o", "heat", "-lm")
	term := startHelp(t, folder, "guide")
	term.press("", `What do you want to learn.*name> `)
	term.press("9\r", `no question "9".*name> 9`)
	term.press("\x15sc\r", `Command> \./heat`)
	term.press("x\r", `cannot run \./heatx.*Command> \./heatx`)
	term.press("\b <in\x01mpirun -np 8 \r", `mpirun -n 2 env \S+ pat-run \./heat <in\n.*-n 4 .*-n 8 .*pat-report --scaling`)
	term.ends(0)
}

func TestHelpQuitsOnCtrlC(t *testing.T) {
	needInstall(t)
	term := startHelp(t, t.TempDir())
	term.press("", `pat-help> `)
	term.press("\x03", `\n`)
	term.ends(130)
}
