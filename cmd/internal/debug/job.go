package debug

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"pat/cmd/internal/debug/agent"
	"pat/internal/text"
	"pat/sampler/launcher"
)

// job is the ranks of one launch that have a gdb.
type job struct {
	name     string // "a" or "b", where there are two
	ranks    []*rank
	isOwn    bool      // pat-debug started it
	launcher *exec.Cmd // of the job, or of its agents
	isMuted  atomic.Bool
	ended    chan struct{}
}

// launch starts a command, and takes its ranks to the start of main.
func (s *session) launch(ctx context.Context, name string, command []string, input *os.File) error {
	j := &job{name: name, isOwn: true}
	return s.meet(ctx, j, func(meeting agent.Meeting) (int, error) {
		if strings.Contains(command[0], "=") {
			command = append([]string{"env"}, command...)
		}
		var words []string
		for start := 0; start < len(command); { // colons part the programs of one job
			end := len(command)
			if colon := slices.Index(command[start:], ":"); colon >= 0 && slices.ContainsFunc(command[:start+colon], launcher.IsCommand) {
				end = start + colon + 1
			}
			at := programIn(command[start:end], start > 0)
			if at < 0 {
				return 0, fmt.Errorf("found no compiled program in %q; name it by its path, as in ./app", strings.Join(command, " "))
			}
			words = slices.Concat(words, command[start:start+at], s.commandOf("rank", meeting, command[start+at:end]...))
			start = end
		}
		if !slices.ContainsFunc(command, launcher.IsCommand) && (command[0] == "env" || programIn(command, false) == 0) {
			return 1, j.start(words, input) // whatever an enclosing launcher says
		}
		return 0, j.start(words, input)
	})
}

// programIn finds the program among a launcher's words, or gives -1. The value of an option may be the name of some
// program too, so a path counts most.
func programIn(words []string, isLaterPart bool) int {
	isProgram := func(word string) bool {
		path, _ := exec.LookPath(word)
		file, err := elf.Open(path)
		return err == nil && file.Close() == nil && !launcher.IsCommand(word) && !strings.HasSuffix("/"+word, "/env")
	}
	if !isLaterPart && isProgram(words[0]) && !slices.ContainsFunc(words, launcher.IsCommand) {
		return 0
	}
	first := 0
	if at := slices.IndexFunc(words, launcher.IsCommand); at >= 0 {
		first = at
	}
	for _, fits := range []func(int) bool{
		func(i int) bool { return strings.Contains(words[i], "/") },
		func(i int) bool { return i == 0 || !strings.HasPrefix(words[i-1], "-") },
		func(int) bool { return true },
	} {
		for i := first; i < len(words); i++ {
			if fits(i) && isProgram(words[i]) {
				return i
			}
		}
	}
	return -1
}

func (s *session) attach(ctx context.Context, operands []string) error {
	j := &job{}
	return s.meet(ctx, j, func(meeting agent.Meeting) (int, error) {
		if s.Launcher == "" {
			agents, err := s.startAgents(meeting, operands)
			return len(agents), err
		}
		words, err := text.Line{Place: "--launcher", Text: s.Launcher}.Words()
		if err != nil {
			return 0, err
		}
		return 0, j.start(append(words, s.commandOf("node", meeting, operands...)...), nil)
	})
}

// start keeps the command out of reach of Ctrl-C.
func (j *job) start(words []string, input *os.File) error {
	command := exec.Command(words[0], words[1:]...)
	command.Stdout, command.Stderr, command.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	if j.isOwn && slices.ContainsFunc(words, launcher.IsCommand) {
		command.Stdout, command.Stderr, command.WaitDelay = relay{os.Stdout, &j.isMuted}, relay{os.Stderr, &j.isMuted}, time.Second
	}
	if input != nil {
		command.Stdin = input
	}
	if err := command.Start(); err != nil {
		return err
	}
	j.launcher, j.ended = command, make(chan struct{})
	go func() {
		_ = command.Wait() // the ranks tell how they ended
		close(j.ended)
	}()
	return nil
}

// meet connects to the agents that begin starts. That returns their number, or 0 if only they can tell.
func (s *session) meet(ctx context.Context, j *job, begin func(agent.Meeting) (int, error)) error {
	meeting, err := agent.NewMeeting()
	defer meeting.Remove()
	if err != nil {
		return err
	}
	s.jobs = append(s.jobs, j)
	expected, err := begin(meeting)
	if err != nil {
		return err
	}
	const patience = 30 * time.Second
	for latest := time.Now(); expected == 0 || len(j.ranks) < expected; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-j.ended:
			return fmt.Errorf("%s ended before pat-debug had its ranks; check the command, the job and --ranks", j.launcher.Args[0])
		case <-time.After(20 * time.Millisecond):
		}
		for _, card := range meeting.TakeCards() {
			connection, err := meeting.Dial(ctx, card)
			if err != nil {
				return err
			}
			j.ranks, latest = append(j.ranks, newRank(j, card, connection)), time.Now()
			for number, isKnown := 0, expected > 0; number < card.Size && !isKnown; number++ {
				if s.chooses(number) {
					expected++
				}
			}
		}
		if (len(j.ranks) > 0 || j.launcher == nil) && time.Since(latest) > patience { // a launcher may wait in a queue
			if len(j.ranks) == 0 {
				return errors.New("no agent of pat-debug answered")
			}
			s.Warn(fmt.Sprintf("going on with %s, as no more came in %v", text.Counted(len(j.ranks), "rank"), patience))
			break
		}
	}
	slices.SortFunc(j.ranks, func(a, b *rank) int { return a.Rank - b.Rank })
	return nil
}

// close lets the ranks go. A job that is pat-debug's own is ended, unless all its ranks were let go already.
func (j *job) close(ctx context.Context) {
	const patience = time.Minute
	limited, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	isCut := len(j.ranks) == 0 || j.isOwn && slices.ContainsFunc(j.ranks, func(r *rank) bool { r.catchUp(); return !r.isGone })
	if isCut {
		j.isMuted.Store(true)
		j.signal(syscall.SIGTERM)
	}
	each(j.ranks, func(r *rank) (string, error) {
		if isCut {
			r.halt()
			if r.await(limited) == nil {
				_, _ = r.do(limited, console("kill")) // the launcher may have been quicker
			}
		}
		return "", r.release(limited)
	})
	if j.launcher == nil {
		return
	}
	if j.isOwn && !isCut {
		limited = ctx
	}
	select {
	case <-j.ended:
	case <-limited.Done():
		j.signal(syscall.SIGTERM)
	}
}

func (j *job) signal(signal syscall.Signal) {
	select {
	case <-j.ended:
	default:
		if j.launcher != nil {
			_ = syscall.Kill(-j.launcher.Process.Pid, signal) // it may just have ended
		}
	}
}

// relay passes on a launcher's output, but not its complaints of being ended.
type relay struct {
	to      *os.File
	isMuted *atomic.Bool
}

func (r relay) Write(data []byte) (int, error) {
	if r.isMuted.Load() {
		return len(data), nil
	}
	return r.to.Write(data)
}
