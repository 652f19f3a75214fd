// Pat-run samples a program with no build step.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"pat/cmd/internal/commands"
	"pat/cmd/internal/pipeline"
	"pat/sampler"
)

func main() {
	var options commands.RunOptions
	command := commands.Run(&options)
	command.Main(func(ctx context.Context) error {
		if err := command.Parse(os.Args[1:]); err != nil {
			return err
		}
		if options.Runtime {
			path, err := sampler.Runtime(ctx)
			if err == nil {
				fmt.Println(path)
			}
			return err
		}
		if command.Flags.NArg() == 0 {
			return errors.New("name the program to run, as in: pat-run ./app")
		}
		return pipeline.Launch{
			Command: command.Flags.Args(), Trace: options.Trace, Groups: options.Groups, Sampling: options.Sampling, Warn: command.Warn,
		}.Exec(ctx)
	})
}
