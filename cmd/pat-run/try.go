package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/sampler"
)

var trialFlags = []string{"try", "build", "check", "rounds"}

func runTrial(ctx context.Context, command cli.Command, options commands.RunOptions) error {
	var others []string
	command.Flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(trialFlags, flag.Name) {
			others = append(others, flag.Name)
		}
	})
	switch _, size, _ := sampler.Task(); {
	case !options.Try:
		return errors.New("--build, --check and --rounds go with --try")
	case len(others) > 0:
		return errors.New("--try does not go with --" + others[0] + "; it takes only --build, --check and --rounds")
	case command.Flags.NArg() == 0:
		return errors.New("name the job to try the advice on, as in: pat-run --try -- ./app")
	case size != 1:
		return errors.New("--try goes before the launcher, as in: pat-run --try -- mpirun -n 4 ./app")
	}
	var progress cli.Progress
	defer progress.Clear()
	trial := options.Trial
	trial.Command, trial.ReadPlan, trial.Progress = command.Flags.Args(), readPlan, progress.Show
	trial.Say = func(message string) { progress.Clear(); command.Say(message) }
	return trial.Run(ctx, os.Stdout)
}
