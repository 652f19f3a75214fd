// Pat-jobs reports on the records that monitor mode leaves.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/cmd/internal/monitor"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/reports/jobs"
)

func main() {
	var options commands.JobsOptions
	command := commands.Jobs(&options)
	command.Main(func(ctx context.Context) error {
		if err := command.Parse(os.Args[1:]); err != nil {
			return err
		}
		folders := command.Flags.Args()
		if log := settings.Environment().Text("PAT_RT_JOB_LOG"); len(folders) == 0 && log != "" {
			folders = []string{log}
		}
		switch {
		case len(folders) == 0:
			return errors.New("name the folder of job records, as in: pat-jobs /var/log/pat")
		case command.Flags.Changed("collect"):
			return collect(ctx, folders, options)
		case options.TimedOut:
			return errors.New("--timed-out goes with --collect; to see such steps, use --by ending")
		}
		return report(ctx, command, folders, options)
	})
}

func collect(ctx context.Context, folders []string, options commands.JobsOptions) (err error) {
	for _, folder := range folders {
		count, failure := monitor.Collect(ctx, folder, options.Collect, options.TimedOut)
		fmt.Printf("Steps recorded from %s: %d\n", text.Printable(folder), count)
		err = errors.Join(err, failure)
	}
	return err
}

func report(ctx context.Context, command cli.Command, folders []string, options commands.JobsOptions) error {
	format := strings.ToLower(options.Format)
	if ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(options.Output), ".")); jobs.Formats[ending] != nil {
		format = cmp.Or(format, ending)
	}
	format = cmp.Or(format, "text")
	write, names := jobs.Formats[format], slices.Sorted(maps.Keys(jobs.Formats))
	if write == nil {
		return fmt.Errorf("-f is %q, and takes %s%s", format, strings.Join(names, ", "), text.DidYouMean(format, names))
	}
	if !command.Flags.Changed("top") && !options.List && len(options.By) == 0 && (format == "text" || format == "html") {
		options.Top = 10
	}
	query, err := jobs.NewQuery(options.Request, time.Now())
	if err != nil {
		return err
	}
	var progress cli.Progress
	query.Progress = progress.Show
	overview, err := query.Answer(ctx, folders...)
	progress.Clear()
	if err != nil {
		return err
	}
	for _, skipped := range overview.Skipped {
		command.Warn(skipped.String())
	}
	if options.Output == "" || options.Output == "-" {
		return write(overview, os.Stdout)
	}
	return cli.WriteOutput(options.Output, func(w io.Writer) error { return write(overview, w) })
}
