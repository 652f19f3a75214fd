// Pat-report prints tables from experiments.
package main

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

	"pat/cmd/internal/cli"
	"pat/cmd/internal/commands"
	"pat/cmd/internal/driver"
	"pat/cmd/internal/monitor"
	"pat/reports"
)

func main() {
	// A closed pipe then gives an error that ends the command quietly, after it has cleaned up.
	signal.Ignore(syscall.SIGPIPE)
	var j job
	j.command = commands.Report(&j.options)
	j.command.Main(func(ctx context.Context) error {
		defer j.progress.Clear()
		return j.run(ctx, os.Args[1:])
	})
}

type job struct {
	command  cli.Command
	options  commands.ReportOptions
	progress cli.Progress
	report   *reports.Report
}

func (j *job) run(ctx context.Context, arguments []string) error {
	if err := j.parse(arguments); err != nil {
		return err
	}
	if j.options.Finish != "" {
		os.Stderr = os.Stdout // the runtime discards descriptor 2, where Go would report its own failures
	}
	if monitor.IsSpooled(j.options.Finish) {
		return monitor.Finish(ctx, j.options.Finish, os.Stderr)
	}
	if j.options.Finish != "" {
		return driver.Finish(ctx, j.options.Finish, os.Stderr)
	}
	if listing := j.listing(); listing != "" {
		_, err := fmt.Print(listing)
		return err
	}
	j.options.Progress, j.options.Warn, j.options.Save = j.progress.Show, j.warn, save
	if err := j.prepare(); err != nil {
		return err
	}
	operands := j.command.Flags.Args()
	if o := &j.options; j.isFormat("html") && !o.Compare && !o.Scaling {
		// One page cannot follow another, so several runs stand side by side.
		o.Compare, o.Scaling = len(operands) == 2, len(operands) > 2
	}
	if err := j.checkOperands(operands); err != nil {
		return err
	}
	failures := 0
	err := j.withOutput(operands, func(w io.Writer) error {
		if j.options.Compare || j.options.Scaling {
			return j.sideBySide(ctx, w, operands)
		}
		return j.inTurn(ctx, w, operands, &failures)
	})
	switch {
	case errors.Is(err, driver.ErrOtherTask):
		return nil
	case err == nil && failures > 0:
		return fmt.Errorf("%d of the %d experiments could not be read", failures, len(operands))
	}
	return err
}

func (j *job) warn(message string) {
	j.progress.Clear()
	j.command.Warn(message)
}

func (j *job) isFormat(name string) bool { return strings.EqualFold(j.options.Format, name) }

// onlyConverts tells whether the work is done once each experiment has been opened.
func (j *job) onlyConverts() bool { return j.isFormat("ap2") && j.options.Output == "" }

// singleFormats are those in which the report of one experiment cannot follow that of another.
var singleFormats = []string{"csv", "folded", "html", "pprof", "ap2", "trace"}

func (j *job) checkOperands(operands []string) error {
	switch o := j.options; {
	case j.onlyConverts() && j.report.Settings()["time"] != "":
		return errors.New("-s time with -f ap2 makes a copy of that part of the run; name a file for it with -o")
	case o.Compare && o.Scaling:
		return errors.New("give --compare or --scaling, not both")
	case o.Compare && len(operands) != 2:
		return fmt.Errorf("--compare takes two experiments, not %d, as in: pat-report --compare before.ap2 after.ap2",
			len(operands))
	case o.Scaling && len(operands) < 2:
		return errors.New("--scaling takes two experiments or more, as in: pat-report --scaling 1.ap2 2.ap2 4.ap2")
	case len(operands) == 0:
		return errors.New("name an experiment, as in: pat-report app+pat+8123-0s")
	case len(operands) > 1 && !o.Compare && !o.Scaling && slices.ContainsFunc(singleFormats, j.isFormat) && !j.onlyConverts():
		return fmt.Errorf("-f %s holds one experiment, and %d were given; report on them one at a time", o.Format, len(operands))
	}
	return nil
}

// open readies an experiment for a report to w.
func (j *job) open(ctx context.Context, w io.Writer, operand string) (*driver.Source, error) {
	planKeys := j.report.Settings()
	maps.DeleteFunc(planKeys, func(key, _ string) bool { return !strings.HasPrefix(key, "apa_") })
	source, err := driver.Open(ctx, operand,
		driver.OpenOptions{PlanKeys: planKeys, Program: j.options.Program,
			Together: j.isFormat("ap2"), Progress: j.progress.Show, Warn: j.warn})
	if err != nil {
		return nil, err
	}
	if _, isStandard := w.(belowProgress); isStandard {
		w = os.Stdout
	}
	if !j.onlyConverts() {
		if err := source.Guard(w, j.warn); err != nil {
			return nil, errors.Join(err, source.Close())
		}
	}
	return source, nil
}

// inTurn reports on each experiment. One of several that cannot be read does not hold back the others.
func (j *job) inTurn(ctx context.Context, w io.Writer, operands []string, failures *int) error {
	for i, operand := range operands {
		source, err := j.open(ctx, w, operand)
		if errors.Is(err, driver.ErrOtherTask) && i+1 < len(operands) {
			continue
		}
		if err != nil {
			if *failures++; *failures == len(operands) || ctx.Err() != nil || errors.Is(err, driver.ErrOtherTask) {
				return err
			}
			j.warn(err.Error())
			continue
		}
		if j.onlyConverts() {
			if err = j.removeSource(ctx, source); err == nil {
				err = announce(w, source)
			}
		} else {
			err = j.report.Write(ctx, w, source.Experiment)
		}
		if err = errors.Join(err, source.Close()); err != nil {
			return err
		}
	}
	return nil
}

func announce(w io.Writer, source *driver.Source) error {
	if source.Index == "" {
		return fmt.Errorf("%s has no place for an .ap2 file; name one with -o", source.Path)
	}
	_, err := fmt.Fprintf(w, "Output redirected to:  %s\n", source.Index)
	return err
}

func (j *job) sideBySide(ctx context.Context, w io.Writer, operands []string) error {
	var inputs []*reports.Experiment
	for _, operand := range operands {
		source, err := j.open(ctx, w, operand)
		if err != nil {
			return err
		}
		defer source.Close()
		inputs = append(inputs, source.Experiment)
	}
	if j.options.Compare {
		return j.report.Compare(ctx, w, inputs[0], inputs[1])
	}
	return j.report.Scaling(ctx, w, inputs...)
}
