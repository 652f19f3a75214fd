// Package debug is pat-debug's prompt: it gives commands to the gdbs of a set of ranks, and merges their answers.
package debug

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/internal/text"
	"pat/sampler/stacks"
)

// Options are the flags, and the way to warn.
type Options struct {
	commands.DebugOptions
	Warn func(string)
}

func (o Options) tolerance() tolerance { return tolerance{o.Epsilon, o.Error} }

type session struct {
	Options
	jobs    []*job
	focus   string // a set of ranks
	differs bool
}

var errQuit = errors.New("quit")

// Run debugs the job that the operands name or, if isCommand, start.
func (o Options) Run(operands []string, isCommand bool) error {
	if err := o.check(operands, isCommand); err != nil {
		return err
	}
	script, err := o.script()
	if err != nil {
		return err
	}
	isScripted := o.Batch != "" || len(script) > 0
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s := &session{Options: o, focus: "all"}
	defer func() {
		_ = interruptible(ctx, func(ctx context.Context) error {
			for _, j := range s.jobs {
				j.close(ctx)
			}
			return nil
		})
	}()
	err = interruptible(ctx, func(ctx context.Context) error {
		if err := s.begin(ctx, operands, isCommand, isScripted); err != nil {
			return err
		}
		for _, line := range script {
			if err := s.execute(ctx, line); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && !isScripted {
		err = s.converse(ctx)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return cli.Exit(130)
	case err != nil && !errors.Is(err, errQuit):
		return err
	case s.differs:
		return cli.Exit(2)
	}
	return nil
}

func interruptible(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	return work(ctx)
}

func (o Options) check(operands []string, isCommand bool) error {
	switch {
	case o.Compare && len(operands) != 2:
		return errors.New("--compare takes two commands, each in quotes, as in: pat-debug --compare './old 10' './new 10'")
	case len(operands) == 0 && o.Job == "":
		return errors.New("name a job to attach to, as in: pat-debug 8123; or one to start, as in: pat-debug -- mpirun -n 4 ./app")
	case (o.Compare || isCommand) && o.Job+o.Launcher != "":
		return errors.New("--job and --launcher are for attaching; to start a job, put its launcher in the command")
	case len(o.At)+len(o.Values) > 0 && (!o.Compare || len(o.At) == 0 || len(o.Values) == 0):
		return errors.New("--compare, --at and --value go together, as in: pat-debug --compare --at solve.c:40 --value u ./old ./new")
	case o.Wait <= 0:
		return fmt.Errorf("--wait %v is no time; give one such as 30s", o.Wait)
	case o.Ranks != "" && !rankSet.MatchString(o.Ranks):
		return fmt.Errorf("--ranks %s is not a set of ranks; give one such as 0-2,5", text.Quote(o.Ranks))
	}
	if _, err := exec.LookPath("gdb"); err != nil {
		return errors.New("gdb is not on PATH; install it or load its module")
	}
	return o.tolerance().check()
}

func (o Options) script() (script []text.Line, err error) {
	if o.Batch != "" {
		if script, err = text.ReadLines(o.Batch); err != nil {
			return nil, err
		}
	}
	if len(o.At) == 0 {
		return script, nil
	}
	var first []text.Line
	for _, place := range o.At {
		first = append(first, text.Line{Place: "--at", Text: "break " + place})
	}
	assertion := text.Line{Place: "--value", Text: "assert " + strings.Join(o.Values, ", ")}
	return slices.Concat(first, []text.Line{assertion}, script), nil
}

func (s *session) begin(ctx context.Context, operands []string, isCommand, isScripted bool) (err error) {
	switch {
	case s.Compare:
		for i, name := range []string{"a", "b"} {
			words, err := text.Line{Place: "--compare", Text: operands[i]}.Words()
			if err != nil {
				return err
			} else if len(words) == 0 {
				return errors.New("--compare: a command is empty")
			}
			var input *os.File
			if at := len(words) - 2; at > 0 && words[at] == "<" {
				if input, err = os.Open(words[at+1]); err != nil {
					return err
				}
				defer input.Close()
				words = words[:at]
			}
			if err := s.launch(ctx, name, words, input); err != nil {
				return err
			}
		}
	case isCommand && isScripted && !term.IsTerminal(0):
		err = s.launch(ctx, "", operands, os.Stdin)
	case isCommand:
		err = s.launch(ctx, "", operands, nil)
	default:
		if err = s.attach(ctx, operands); errors.Is(err, stacks.ErrNoProcess) && s.Ranks == "" {
			err = fmt.Errorf("%w; to start a program, put -- before it", err)
		}
	}
	if err != nil {
		return err
	}
	return s.ask(s.all(), func(r *rank) (string, error) {
		if err := r.begin(ctx); err != nil {
			return "", err
		}
		return r.where(ctx)
	})
}

// converse reads commands until their end. Ctrl-C halts the ranks.
func (s *session) converse(ctx context.Context) error {
	editor := liner.NewLiner()
	defer editor.Close()
	for {
		var typed, prompt string
		if term.IsTerminal(0) {
			prompt = "dbg " + s.focus + "> "
		}
		read := make(chan error, 1)
		go func() {
			var err error
			if typed, err = editor.Prompt(prompt); errors.Is(err, liner.ErrNotTerminalOutput) {
				typed, err = readLine(os.Stdin)
			}
			read <- err
		}()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-read:
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		if typed = strings.TrimSpace(typed); typed == "" || typed[0] == '#' {
			continue
		}
		editor.AppendHistory(typed)
		err := interruptible(ctx, func(ctx context.Context) error { return s.execute(ctx, text.Line{Text: typed}) })
		if errors.Is(err, context.Canceled) && ctx.Err() == nil {
			err = interruptible(ctx, func(ctx context.Context) error { return s.halt(ctx, s.all()) })
		}
		if errors.Is(err, errQuit) {
			return nil
		} else if err != nil && !errors.Is(err, context.Canceled) {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// readLine is for a terminal whose output goes elsewhere. A terminal gives one line to a read.
func readLine(terminal *os.File) (string, error) {
	line := make([]byte, 4096)
	length, err := terminal.Read(line)
	return string(line[:length]), err
}
