// Pat-build writes a copy of a linked program that samples or traces itself.
package main

import (
	"context"
	"fmt"
	"os"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/cmd/internal/driver"
	"pat/cmd/internal/lite"
)

func main() {
	command := commands.Build(&commands.BuildOptions{})
	command.Main(func(ctx context.Context) error {
		if lite.IsShim(os.Args[0]) {
			return lite.Link(ctx, os.Args)
		}
		request, err := commands.ParseBuild(os.Args[1:])
		if err != nil {
			return err
		}
		if request.Lite != "" {
			return lite.Enter(ctx, request.Lite, request.LiteCommand)
		}
		for _, warning := range request.Warnings {
			command.Warn(warning)
		}
		var progress cli.Progress
		request.Progress = progress.Show
		var built *driver.Built
		if request.Restore {
			built, err = request.Build.Restore()
		} else {
			built, err = request.Instrument(ctx)
		}
		progress.Clear()
		if err != nil {
			return err
		}
		for _, warning := range built.Warnings {
			command.Warn(warning)
		}
		_, err = fmt.Print(summary(request, built))
		return err
	})
}
