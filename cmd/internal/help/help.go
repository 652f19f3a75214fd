// Package help is pat-help: a browser for the manual, and advice from where the user stands.
package help

import (
	"cmp"
	"context"
	"strings"

	"pat/cmd/internal/help/manual"
	"pat/docs"
)

// actions are the words that do something, on the command line and at the prompt. An action may return lines with its error.
var actions = map[string]func(ctx context.Context, s *screen, operands []string) ([]string, error){
	"next":   next,
	"guide":  guide,
	"doctor": doctor,
}

// Run answers the words of a command line. On a terminal, a topic is followed by a prompt.
func Run(ctx context.Context, words []string) error {
	var s screen
	defer s.close()
	if len(words) == 2 && actions[words[0]] != nil && (words[1] == "-h" || words[1] == "--help") {
		words = []string{"help", words[0]}
	}
	if len(words) > 0 {
		if action := actions[strings.ToLower(words[0])]; action != nil {
			lines, err := action(ctx, &s, words[1:])
			if len(lines) > 0 {
				err = cmp.Or(s.print(lines), err)
			}
			return err
		}
	}
	top, err := manual.Load(docs.Pages)
	if err != nil {
		return err
	}
	b := browser{screen: &s, at: top, interactive: isInteractive()}
	return b.run(ctx, strings.Fields(strings.Join(words, " ")))
}
