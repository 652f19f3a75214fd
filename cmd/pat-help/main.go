// Pat-help shows the manual, and says what to type next.
package main

import (
	"context"
	"os"
	"strings"

	"pat/cmd/internal/commands"
	"pat/cmd/internal/help"
)

func main() {
	command := commands.Help()
	command.Main(func(ctx context.Context) error {
		words := os.Args[1:]
		// Only a first word can be a flag of this command. Any other flag is a topic.
		if len(words) > 0 && (words[0] == "-h" || words[0] == "-V" ||
			strings.HasPrefix(words[0], "--") && command.Flags.Lookup(words[0][2:]) != nil) {
			return command.Parse(words[:1])
		}
		return help.Run(ctx, words)
	})
}
