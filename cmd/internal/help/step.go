package help

import (
	"strings"

	"pat/cmd/internal/help/manual"
	"pat/internal/text"
)

// step is some commands to type, and why.
type step struct {
	why      string
	commands []string
}

func say(why string, commands ...string) step { return step{why, commands} }

func layOut(layout manual.Layout, steps []step) (lines []string) {
	for _, s := range steps {
		lines = manual.Join(lines, layout.Wrap(text.Printable(s.why)))
		for i := range s.commands {
			s.commands[i] = text.Printable(s.commands[i])
		}
		lines = manual.Join(lines, layout.Commands(s.commands...))
	}
	return lines
}

// runnable writes a program's path so that it is not looked for on PATH.
func runnable(path string) string {
	if !strings.Contains(path, "/") {
		path = "./" + path
	}
	return operand(path)
}

// operand writes a path so that neither the shell nor a command misreads it.
func operand(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return text.Quote(path)
}
