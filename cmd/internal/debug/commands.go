package debug

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/text"
)

const help = `break PLACE, continue, next, step, finish, backtrace, print EXPRESSION, and the rest of gdb's commands
focus SET           give later commands to these ranks: 0-2,5 or all
SET: COMMAND        give one command to them
status, wait, halt  show where they are; wait for those that run; stop those
release             let them run on without gdb
compare VALUE, ...  compare the two jobs where they stand
assert VALUE, ...   run them from breakpoint to breakpoint until they differ
set epsilon NUMBER, set error relative|absolute, set wait TIME
quit                let an attached job go; end one that was started here
`

var (
	rankSet = regexp.MustCompile(`^(all|\d+(-\d+)?( *, *\d+(-\d+)?)*)$`)
	// These would read more lines from gdb's input, or give it another process.
	refused = regexp.MustCompile(`^(r|ru|run|star|starti?|at|att|atta|attac?h?|tar\w*|comm\w*|def\w*|doc\w*|if|while|pi|python-i\w*|actions|explore)\b|` +
		`^(py|python|gu|guile|sh|she|shell|!|compile( code)?)$`)
	// What differs from rank to rank and tells nothing: the number of a value, the address of a breakpoint or a frame.
	noise = regexp.MustCompile(`^\$\d+ = |(?m)(^(?:Temporary b|B)reakpoint \d+) at 0x[0-9a-f]+|(^#\d+ +)0x[0-9a-f]+ in `)
)

func (s *session) all() (ranks []*rank) {
	for _, j := range s.jobs {
		ranks = append(ranks, j.ranks...)
	}
	return ranks
}

func (s *session) ranksIn(set string) ([]*rank, error) {
	if !rankSet.MatchString(set) {
		return nil, fmt.Errorf("%q is not a set of ranks; give one such as 0-2,5 or all", set)
	}
	ranks := slices.DeleteFunc(s.all(), func(r *rank) bool { return !isIn(set, r.Rank) })
	if len(ranks) == 0 {
		return nil, fmt.Errorf("%s names no rank that has a gdb; choose among %s", set, nameOf(s.all()))
	}
	return ranks, nil
}

func (s *session) execute(ctx context.Context, line text.Line) error {
	set, command := s.focus, line.Text
	if before, after, found := strings.Cut(command, ":"); found && rankSet.MatchString(strings.TrimSpace(before)) {
		set, command = strings.TrimSpace(before), strings.TrimSpace(after)
	}
	ranks, err := s.ranksIn(set)
	if err == nil {
		err = s.carryOut(ctx, ranks, withoutComment(command))
	}
	if err != nil && line.Place != "" {
		return fmt.Errorf("%s: %w", line.Place, err)
	}
	return err
}

var commented = regexp.MustCompile(`^((?:[^"'#]|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')*)\s#.*`)

func withoutComment(command string) string {
	return strings.TrimSpace(commented.ReplaceAllString(command, "$1"))
}

// firstWord splits a command after its first word.
func firstWord(command string) (word, rest string) {
	if at := strings.IndexAny(command, " \t"); at >= 0 {
		return command[:at], strings.TrimSpace(command[at:])
	}
	return command, ""
}

func unquoted(s string) string {
	if s = strings.TrimSpace(s); len(s) > 1 && strings.ContainsAny(s[:1], `"'`) && strings.IndexByte(s[1:], s[0]) == len(s)-2 {
		return s[1 : len(s)-1]
	}
	return s
}

func (s *session) carryOut(ctx context.Context, ranks []*rank, command string) error {
	word, rest := firstWord(command)
	setting, value := firstWord(rest)
	switch {
	case word == "quit" || word == "q" || word == "exit":
		return errQuit
	case word == "help" && rest == "":
		fmt.Print(help)
		return nil
	case word == "focus":
		_, err := s.ranksIn(unquoted(rest))
		if err == nil {
			s.focus = unquoted(rest)
		}
		return err
	case word == "status":
		return s.status(ctx, ranks)
	case word == "wait":
		return s.settle(ctx, ranks)
	case word == "halt" || word == "interrupt":
		return s.halt(ctx, ranks)
	case word == "release" || word == "detach":
		return s.ask(ranks, func(r *rank) (string, error) { err := r.release(ctx); return r.place, err })
	case word == "compare" || word == "assert":
		return s.compare(ctx, ranks, rest, word == "assert")
	case word == "set" && (setting == "epsilon" || setting == "error" || setting == "wait"):
		return s.set(setting, unquoted(strings.TrimPrefix(value, "=")))
	case refused.MatchString(command):
		return fmt.Errorf("%q is not for pat-debug, whose ranks are started already and whose commands are one line each; see help", word)
	}
	return s.pass(ctx, ranks, command)
}

func (s *session) set(setting, value string) (err error) {
	changed := s.Options
	switch setting {
	case "epsilon":
		changed.Epsilon, err = strconv.ParseFloat(value, 64)
	case "error":
		changed.Error = value
	case "wait":
		changed.Wait, err = time.ParseDuration(value)
	}
	if err != nil || changed.Wait <= 0 {
		return fmt.Errorf("%s cannot be %q; write as in: set epsilon 1e-9, or: set wait 30s", setting, value)
	} else if err = changed.tolerance().check(); err == nil {
		s.Options = changed
	}
	return err
}

// pass gives a command to gdb, and waits for the ranks if that resumes them.
func (s *session) pass(ctx context.Context, ranks []*rank, command string) error {
	if live := slices.DeleteFunc(slices.Clone(ranks), func(r *rank) bool { return r.isGone }); len(live) > 0 {
		ranks = live
	}
	word, _ := firstWord(command)
	resumed := make(chan struct{}, len(ranks))
	err := s.ask(ranks, func(r *rank) (string, error) {
		reply, err := r.do(ctx, console(command))
		if reply.class == "^running" || errors.Is(err, errRunning) && slices.Contains([]string{"c", "cont", "continue"}, word) {
			resumed <- struct{}{}
			return "", nil
		}
		return noise.ReplaceAllString(reply.console, "$1$2"), err
	})
	if len(resumed) > 0 {
		return errors.Join(err, s.settle(ctx, ranks))
	}
	return err
}

// settle waits for the ranks to stop. While any rank is stopped the others may be waiting for it in MPI, for ever. So then
// it gives up once nothing has happened for a time, and leaves them running.
func (s *session) settle(ctx context.Context, ranks []*rank) error {
	for before, latest := -1, time.Now(); ; {
		stopped := 0
		for _, r := range s.all() {
			if r.catchUp(); !r.isRunning && !r.isGone {
				stopped++
			}
		}
		if stopped != before {
			before, latest = stopped, time.Now()
		}
		if !slices.ContainsFunc(ranks, func(r *rank) bool { return r.isRunning }) || stopped > 0 && time.Since(latest) > s.Wait {
			return s.status(ctx, ranks)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (s *session) status(ctx context.Context, ranks []*rank) error {
	return s.ask(ranks, func(r *rank) (string, error) { return r.where(ctx) })
}

func (s *session) halt(ctx context.Context, ranks []*rank) error {
	return s.ask(ranks, func(r *rank) (string, error) {
		r.halt()
		if err := r.await(ctx); err != nil {
			return "", err
		}
		return r.where(ctx)
	})
}
