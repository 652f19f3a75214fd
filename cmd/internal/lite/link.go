package lite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
	"pat/internal/signals"
	"pat/internal/text"
	"pat/rewrite"
)

// Link stands in for the linker that the command line names. It runs the real one, untouched,
// and then instruments the executable that it made. Whatever goes wrong then, the plain one stands.
func Link(ctx context.Context, commandLine []string) error {
	if err := leave(); err != nil {
		return err
	}
	linker, err := realLinker(commandLine[0])
	if err != nil {
		return fmt.Errorf("cannot find the linker that lite mode stands in for: %w", err)
	}
	arguments := commandLine[1:]
	output := executableOf(arguments)
	if output != "" {
		tally()
	}
	if os.Getenv(ModeVariable) == "" || output == "" || isProbe(output) {
		return signals.Exec(linker, append([]string{linker}, arguments...))
	}
	before, _ := os.Stat(output)
	if err := run(linker, arguments); err != nil {
		return err
	}
	// The linker may have only printed its version, or written to /dev/null.
	after, err := os.Stat(output)
	if err != nil || !after.Mode().IsRegular() ||
		before != nil && os.SameFile(before, after) && before.ModTime().Equal(after.ModTime()) {
		return nil
	}
	name := text.Printable(text.Quote(output))
	if mode, err := instrument(ctx, output); err != nil {
		fmt.Fprintf(os.Stderr, "pat[WARNING]: %s is linked without Pat: %s\n", name, text.Printable(err.Error()))
	} else {
		fmt.Fprintf(os.Stderr, "INFO: creating the Pat-instrumented executable %s (%s) ...OK\n", name, mode)
	}
	return nil
}

func run(linker string, arguments []string) error {
	command := exec.Command(linker, arguments...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := command.Run()
	if failure := (*exec.ExitError)(nil); errors.As(err, &failure) && failure.Exited() {
		return cli.Exit(failure.ExitCode())
	}
	return err
}

func instrument(ctx context.Context, program string) (mode Mode, err error) {
	// A fault of Pat's must not fail the user's build.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	if mode, err = ParseMode(os.Getenv(ModeVariable)); err != nil {
		return "", fmt.Errorf("%s: %w", ModeVariable, err)
	}
	build := driver.Build{Program: program, Output: program, Overwrite: true,
		Settings: map[string]string{driver.SummarySetting: "1", "PAT_RT_MIN_TIME": "1"}}
	if mode != Samples {
		build.Targets = rewrite.Targets{User: true, Sparing: true}
	}
	if mode == Loops {
		build.Targets.Loops = []rewrite.Word{{Text: "all"}}
	}
	_, err = build.Instrument(ctx)
	return mode, err
}
