package lite

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"pat/internal/text"
)

// Enter turns the mode on with no module system. It runs the command, or with no command
// prints what a shell should evaluate.
func Enter(ctx context.Context, modeName string, command []string) error {
	mode, err := ParseMode(modeName)
	if err != nil {
		return err
	}
	assignments, err := environment(ctx, mode)
	if err != nil {
		return err
	}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		if len(command) == 0 {
			_, err = fmt.Printf("export %s=%s\n", name, text.Quote(value))
		} else {
			err = os.Setenv(name, value)
		}
		if err != nil {
			return err
		}
	}
	if len(command) == 0 {
		return nil
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return fmt.Errorf("%w; give the build command after --, as in: pat-build --lite -- make", err)
	}
	return watch(&exec.Cmd{Path: program, Args: command, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}
