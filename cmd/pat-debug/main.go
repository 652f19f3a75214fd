// Pat-debug runs gdb on the ranks of a job.
package main

import (
	"context"
	"os"
	"runtime"

	"pat/cmd/internal/commands"
	"pat/cmd/internal/debug"
)

// gdb follows an exec best when the first thread makes it.
func init() { runtime.LockOSThread() }

func main() {
	var options debug.Options
	command := commands.Debug(&options.DebugOptions)
	command.Main(func(context.Context) error {
		if err := command.Parse(os.Args[1:]); err != nil {
			return err
		}
		if options.Warn = command.Warn; options.Role != "" {
			return options.Play(command.Flags.Args())
		}
		return options.Run(command.Flags.Args(), command.Flags.ArgsLenAtDash() == 0)
	})
}
