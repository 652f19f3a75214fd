// Pat-ctl looks at a running experiment, or controls its recording.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"pat/cmd/internal/commands"
	"pat/internal/text"
	"pat/sampler/launcher"
)

var verbs = []string{"status", "pause", "resume", "stop", "cancel"}

func main() {
	command := commands.Ctl()
	command.Main(func(ctx context.Context) error {
		if err := command.Parse(os.Args[1:]); err != nil {
			return err
		}
		verb := strings.ToLower(command.Flags.Arg(0))
		if verb != "" && !slices.Contains(verbs, verb) {
			return fmt.Errorf("%s is not one of %s%s", command.Flags.Arg(0), strings.Join(verbs, ", "),
				text.DidYouMean(verb, verbs))
		}
		if command.Flags.NArg() != 2 {
			return errors.New("give an action and one experiment directory, as in: pat-ctl status app+pat+8123-0s")
		}
		if !launcher.IsFirstOnNode() {
			return nil
		}
		return (&visit{Command: command, verb: verb}).run(ctx, command.Flags.Arg(1))
	})
}
