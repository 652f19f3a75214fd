package help

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"pat/cmd/internal/help/manual"
	"pat/internal/paths"
	"pat/internal/text"
)

// guide asks for what the operands leave out: the question, and the command that starts the job.
func guide(ctx context.Context, s *screen, operands []string) ([]string, error) {
	if len(operands) == 0 {
		menu := []string{"What do you want to learn?"}
		for i, q := range questions {
			menu = append(menu, s.layout().Hang(fmt.Sprintf("%3d  %-9s", i+1, q.name), q.text)...)
		}
		if !isInteractive() {
			return manual.Join(menu, s.layout().Wrap("Name one, and your job: pat-help guide time mpirun -n 4 ./app")), nil
		}
		if err := s.print(menu); err != nil {
			return nil, err
		}
		answer, err := s.askUntil(ctx, "Number or name> ", "", func(answer string) error {
			_, err := findQuestion(answer)
			return err
		})
		if err != nil {
			return nil, err
		}
		operands = []string{answer}
	}
	q, err := findQuestion(operands[0])
	if err != nil {
		return nil, err
	}
	line, err := jobLine(ctx, s, operands[1:])
	if err != nil {
		return nil, err
	}
	j, err := parseJob(line)
	if err != nil {
		return nil, err
	}
	return manual.Join(s.layout().Heading(q.text), layOut(s.layout(), q.steps(j))), nil
}

func findQuestion(word string) (question, error) {
	var names []string
	for i, q := range questions {
		if word == strconv.Itoa(i+1) || word != "" && strings.HasPrefix(q.name, strings.ToLower(word)) {
			return q, nil
		}
		names = append(names, q.name)
	}
	return question{}, fmt.Errorf("the guide has no question %q; give one of: %s", word, strings.Join(names, ", "))
}

func jobLine(ctx context.Context, s *screen, words []string) (string, error) {
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	if len(words) == 1 && strings.Contains(words[0], " ") && !paths.Exists(words[0]) {
		return words[0], nil // a whole line in quotes, perhaps for the sake of its redirections
	}
	if len(words) > 0 {
		var quoted []string
		for _, word := range words {
			name := assignment.FindString(word)
			quoted = append(quoted, name+text.Quote(word[len(name):]))
		}
		return strings.Join(quoted, " "), nil
	}
	line := likelyLine(ctx)
	if !isInteractive() {
		if line == "" {
			return "", errors.New("there is no program here; add the command that starts yours, such as: mpirun -n 4 ./app")
		}
		return line, nil
	}
	if err := s.print(s.layout().Wrap("How do you start it? Give the whole command, with launcher and arguments.")); err != nil {
		return "", err
	}
	defer s.print(nil)
	return s.askUntil(ctx, "Command> ", text.Printable(line), func(line string) error {
		_, err := parseJob(line)
		return err
	})
}

// likelyLine starts the newest program here as it was last started, or is "" with no program.
func likelyLine(ctx context.Context) string {
	items, _ := survey()
	program, found := newestProgram(items)
	if !found {
		return ""
	}
	if program.isScript {
		launcher, command := scriptJob(ctx, program, items)
		return launcher + command
	}
	return runProgram(ctx, program, items, "").commands[0]
}
