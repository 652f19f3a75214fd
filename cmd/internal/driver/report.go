package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"

	"pat/cmd/internal/cli"
	"pat/internal/whole"
	"pat/reports"
)

// Reporting is the work of pat-report.
type Reporting struct {
	reports.Options
	Output, Program  string
	Compare, Scaling bool

	report   *reports.Report
	progress cli.Progress
}

// Run reports on the experiments that the operands name.
func (r *Reporting) Run(ctx context.Context, operands []string, warn func(string)) (err error) {
	defer r.progress.Clear()
	r.Progress, r.Warn = r.progress.Show, func(message string) { r.progress.Clear(); warn(message) }
	r.Save = func(name string, content []byte) error { return whole.WriteFile(name, content, 0o666) }
	if r.report, err = reports.New(r.Options); err != nil {
		return err
	}
	if r.isFormat("html") && !r.Compare && !r.Scaling {
		// One page cannot follow another, so several runs stand side by side.
		r.Compare, r.Scaling = len(operands) == 2, len(operands) > 2
	}
	if err := r.checkOperands(operands); err != nil {
		return err
	}
	if r.writesArchive() && !r.Compare && !r.Scaling {
		return r.writeArchive(ctx, operands[0])
	}
	failures := 0
	err = r.withOutput(operands, func(w io.Writer) error {
		if r.Compare || r.Scaling {
			return r.sideBySide(ctx, w, operands)
		}
		return r.inTurn(ctx, w, operands, &failures)
	})
	switch {
	case errors.Is(err, errOtherTask):
		return nil
	case err == nil && failures > 0:
		return fmt.Errorf("%d of the %d experiments could not be read", failures, len(operands))
	}
	return err
}

func (r *Reporting) isFormat(name string) bool { return strings.EqualFold(r.Format, name) }

// onlyConverts tells whether the work is done once each experiment has been opened.
func (r *Reporting) onlyConverts() bool { return r.isFormat("ap2") && r.Output == "" }

func (r *Reporting) checkOperands(operands []string) error {
	switch {
	case r.onlyConverts() && r.report.Settings()["time"] != "":
		return errors.New("-s time with -f ap2 makes a copy of that part of the run; name a file for it with -o")
	case r.Compare && r.Scaling:
		return errors.New("give --compare or --scaling, not both")
	case r.Compare && len(operands) != 2:
		return fmt.Errorf("--compare takes two experiments, not %d, as in: pat-report --compare before.ap2 after.ap2",
			len(operands))
	case r.Scaling && len(operands) < 2:
		return errors.New("--scaling takes two experiments or more, as in: pat-report --scaling 1.ap2 2.ap2 4.ap2")
	case len(operands) == 0:
		return errors.New("name an experiment, as in: pat-report app+pat+8123-0s")
	case len(operands) > 1 && !r.Compare && !r.Scaling && r.report.HoldsOne() && !r.onlyConverts():
		return fmt.Errorf("-f %s holds one experiment, and %d were given; report on them one at a time", r.Format, len(operands))
	}
	return nil
}

// open readies an experiment for a report to w.
func (r *Reporting) open(ctx context.Context, w io.Writer, operand string) (*Source, error) {
	planKeys := r.report.Settings()
	maps.DeleteFunc(planKeys, func(key, _ string) bool { return !strings.HasPrefix(key, "apa_") })
	source, err := Open(ctx, operand,
		OpenOptions{PlanKeys: planKeys, Program: r.Program,
			Together: r.isFormat("ap2"), Progress: r.Progress, Warn: r.Warn})
	if err != nil {
		return nil, err
	}
	if _, isStandard := w.(belowProgress); isStandard {
		w = os.Stdout
	}
	if !r.onlyConverts() {
		if err := source.Guard(w, r.Warn); err != nil {
			return nil, errors.Join(err, source.Close())
		}
	}
	return source, nil
}

// inTurn reports on each experiment. One of several that cannot be read does not hold back the others.
func (r *Reporting) inTurn(ctx context.Context, w io.Writer, operands []string, failures *int) error {
	for i, operand := range operands {
		source, err := r.open(ctx, w, operand)
		if errors.Is(err, errOtherTask) && i+1 < len(operands) {
			continue
		}
		if err != nil {
			if *failures++; *failures == len(operands) || ctx.Err() != nil || errors.Is(err, errOtherTask) {
				return err
			}
			r.Warn(err.Error())
			continue
		}
		if r.onlyConverts() {
			err = r.announce(ctx, w, source)
		} else {
			err = r.report.Write(ctx, w, source.Experiment)
		}
		if err = errors.Join(err, source.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reporting) sideBySide(ctx context.Context, w io.Writer, operands []string) error {
	var inputs []*reports.Experiment
	for _, operand := range operands {
		source, err := r.open(ctx, w, operand)
		if err != nil {
			return err
		}
		defer source.Close()
		inputs = append(inputs, source.Experiment)
	}
	if r.Compare {
		return r.report.Compare(ctx, w, inputs[0], inputs[1])
	}
	return r.report.Scaling(ctx, w, inputs...)
}
