// Pat-run samples a program with no build step.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/cmd/internal/driver"
	"pat/cmd/internal/lite"
	"pat/sampler"
)

func main() {
	var options commands.RunOptions
	command := commands.Run(&options)
	options.Say, options.Warn = command.Say, command.Warn
	command.Main(func(ctx context.Context) error {
		if err := command.Parse(os.Args[1:]); err != nil {
			return err
		}
		if slices.ContainsFunc(trialFlags, command.Flags.Changed) {
			return runTrial(ctx, command, options)
		}
		if options.Runtime {
			path, err := sampler.Runtime(ctx)
			if err == nil {
				fmt.Println(path)
			}
			return err
		}
		if options.Calibrate || options.Recalibrate {
			if command.Flags.NArg() > 0 {
				return fmt.Errorf("--calibrate runs no program, so %s is extra", command.Flags.Arg(0))
			}
			return driver.Calibrate(ctx, os.Stdout, options.Recalibrate, command.Say, command.Warn)
		}
		if len(options.Attach) > 0 || options.Node || command.Flags.Changed("duration") {
			return attach(ctx, command, options)
		}
		if command.Flags.NArg() == 0 {
			return errors.New("name the program to run, as in: pat-run ./app")
		}
		if options.BothPhases {
			return runBothPhases(ctx, command)
		}
		if err := applyMode(&options); err != nil {
			return err
		}
		options.Command = command.Flags.Args()
		return options.Exec(ctx)
	})
}

func attach(ctx context.Context, command cli.Command, options commands.RunOptions) error {
	switch {
	case len(options.Attach) == 0 && !options.Node:
		return errors.New("--duration goes with --attach or --node; to limit a program that pat-run starts, set PAT_RT_DURATION")
	case len(options.Attach) > 0 && options.Node:
		return errors.New("give --attach or --node, not both")
	case command.Flags.NArg() > 0:
		return fmt.Errorf("--attach and --node start no program, so %s is extra; part pids with commas", command.Flags.Arg(0))
	case options.Trace || len(options.Groups) > 0 || options.BothPhases || options.Mode != "":
		return errors.New("--attach and --node only sample; to trace, start the program under pat-run or pat-build")
	case options.Duration <= 0 && command.Flags.Changed("duration"):
		return fmt.Errorf("--duration %v is no time; give one such as 10s", options.Duration)
	}
	return options.Launch.Attach(ctx, options.Attach, options.Duration)
}

func applyMode(options *commands.RunOptions) error {
	if options.Mode == "" {
		return nil
	}
	mode, err := lite.ParseMode(options.Mode)
	if mode == lite.Loops {
		return errors.New("tracing loops takes a rewritten program; use pat-run --apa, or pat-build -L")
	}
	options.Summary, options.Trace = true, options.Trace || mode == lite.Events
	return err
}

func runBothPhases(ctx context.Context, command cli.Command) error {
	if command.Flags.NFlag() > 1 {
		return errors.New("--apa takes no other option; for more choice, take the phases in turn with pat-build")
	}
	if _, size, _ := sampler.Task(); size != 1 {
		return errors.New("--apa goes before the launcher, as in: pat-run --apa -- mpirun -n 4 ./app")
	}
	var progress cli.Progress
	defer progress.Clear()
	return driver.BothPhases{
		Command:  command.Flags.Args(),
		ReadPlan: readPlan,
		Say:      func(message string) { progress.Clear(); command.Say(message) },
		Progress: progress.Show,
	}.Run(ctx, os.Stderr)
}

func readPlan(path string) (driver.Build, error) {
	request, err := commands.ParseBuild([]string{"-O", path})
	if err != nil {
		return driver.Build{}, err
	}
	return request.Build, nil
}
