// Package cli is what the commands share: parsing, help, messages and the exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"pat/internal/paths"
	"pat/internal/text"
	"pat/internal/version"
)

// Command describes a command. It is the one source of its help.
type Command struct {
	Name      string // with a hyphen: "pat-build"
	Operands  string // "program [output]"
	Summary   string // one sentence
	Examples  []Example
	Variables []Variable
	Flags     *pflag.FlagSet
}

// Example is a command line and what it is for.
type Example struct {
	Line, Purpose string
}

// Variable is an environment variable that a command reads.
type Variable struct {
	Name, Meaning string
}

// NewFlags returns a set with the flags that every command has. It keeps flags in the order
// of their definition.
func NewFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	flags.BoolP("help", "h", false, "print this help")
	flags.BoolP("version", "V", false, "print the version")
	for _, name := range []string{"write-manual", "write-completion"} {
		flags.Bool(name, false, "for the Makefile")
		flags.Lookup(name).Hidden = true
	}
	return flags
}

// Exit is an error that only sets the exit status; whatever there was to say has been said.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Parse reads arguments into the flags; it may be called again with more.
// After printing the help or the version it returns Exit(0).
func (c Command) Parse(arguments []string) error {
	if err := c.Flags.Parse(arguments); err != nil {
		return c.explain(err)
	}
	c.Flags.Visit(expandPaths)
	pages := map[string]func() string{
		"help": c.help, "version": func() string { return version.String() + "\n" },
		"write-manual": c.manual, "write-completion": c.completion,
	}
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		if asked, _ := c.Flags.GetBool(name); asked {
			fmt.Print(pages[name]())
			return Exit(0)
		}
	}
	return nil
}

// expandPaths goes by what a flag's help calls its value.
func expandPaths(flag *pflag.Flag) {
	if name, _ := pflag.UnquoteUsage(flag); name != "file" && name != "path" {
		return
	}
	// Neither kind of value can refuse a text.
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		values := list.GetSlice()
		for i := range values {
			values[i] = paths.Expand(values[i])
		}
		_ = list.Replace(values)
	} else {
		_ = flag.Value.Set(paths.Expand(flag.Value.String()))
	}
}

func (c Command) explain(err error) error {
	var unknown *pflag.NotExistError
	if errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		c.eachFlag(func(flag *pflag.Flag, _ []string) { names = append(names, "--"+flag.Name) })
		if hint := text.DidYouMean("--"+unknown.GetSpecifiedName(), names); hint != "" {
			return fmt.Errorf("%w%s", err, hint)
		}
	}
	return fmt.Errorf("%w; see %s --help", err, c.Name)
}

// Warn prints a warning on standard error.
func (c Command) Warn(message string) {
	c.Say("warning: " + message)
}

// Say prints a message on standard error.
func (c Command) Say(message string) {
	lines := strings.Split(message, "\n")
	for i := range lines {
		lines[i] = text.Printable(lines[i])
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", c.Name, strings.Join(lines, "\n"))
}

// Main runs the command and exits. The first interrupt cancels the context, so that the work
// can clean up; a second one kills.
func (c Command) Main(run func(context.Context) error) {
	interrupts := []os.Signal{syscall.SIGTERM}
	// A background job ignores Ctrl-C, and so must the programs that it starts.
	if !signal.Ignored(os.Interrupt) {
		interrupts = append(interrupts, os.Interrupt)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	context.AfterFunc(ctx, stop)
	err := run(ctx)
	var status Exit
	switch {
	case err == nil || errors.Is(err, syscall.EPIPE):
	case errors.As(err, &status):
	case ctx.Err() != nil:
		c.Say("interrupted")
		status = 130
	default:
		c.Say(err.Error())
		status = 1
	}
	os.Exit(int(status))
}
