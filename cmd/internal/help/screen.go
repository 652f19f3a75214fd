package help

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/peterh/liner"
	"golang.org/x/term"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/help/manual"
	"pat/internal/text"
)

// screen is standard output, and the keyboard if someone is at it.
type screen struct {
	editor *liner.State // from the first question on
}

func isInteractive() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

// size is read anew for each page, since the window may have changed.
func (s *screen) size() (layout manual.Layout, height int) {
	const usual, narrowest, widest = 80, 30, 120
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if width == 0 {
		width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
	}
	return manual.Layout{
		Width:  min(max(cmp.Or(width, usual), narrowest), widest),
		Styled: err == nil && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}, cmp.Or(height, math.MaxInt)
}

func (s *screen) layout() manual.Layout {
	layout, _ := s.size()
	return layout
}

func (s *screen) print(lines []string) error {
	_, err := io.WriteString(os.Stdout, strings.Join(lines, "\n")+"\n")
	return err
}

// ask reads a line, which starts as the suggestion. Ctrl-D and Ctrl-C end the command.
func (s *screen) ask(ctx context.Context, prompt, suggestion string, complete liner.WordCompleter) (string, error) {
	if s.editor == nil {
		s.editor = liner.NewLiner()
		s.editor.SetCtrlCAborts(true)
		s.editor.SetTabCompletionStyle(liner.TabPrints)
	}
	s.editor.SetWordCompleter(complete)
	var line string
	typed := make(chan error, 1)
	go func() {
		var err error
		line, err = s.editor.PromptWithSuggestion(prompt, suggestion, -1)
		typed <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-typed:
		switch line = strings.TrimSpace(line); {
		case errors.Is(err, liner.ErrPromptAborted):
			return "", cli.Exit(130)
		case errors.Is(err, io.EOF):
			return "", cmp.Or(s.print(nil), error(cli.Exit(0)))
		case line != "":
			s.editor.AppendHistory(line)
		}
		return line, err
	}
}

// askUntil asks again after an answer that does not pass.
func (s *screen) askUntil(ctx context.Context, prompt, answer string, check func(string) error) (string, error) {
	for {
		typed, err := s.ask(ctx, prompt, answer, nil)
		if err != nil {
			return "", err
		}
		answer = cmp.Or(typed, answer) // a dumb terminal cannot start a line with the suggestion
		problem := check(answer)
		if problem == nil {
			return answer, nil
		}
		if err := s.print(s.layout().Wrap(text.Printable(problem.Error()))); err != nil {
			return "", err
		}
	}
}

// close gives the terminal back as it was.
func (s *screen) close() {
	if s.editor != nil {
		s.editor.Close()
	}
}
