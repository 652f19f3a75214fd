package reports

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pat/reports/internal/advice"
	"pat/reports/internal/document"
	"pat/reports/internal/placement"
	"pat/reports/internal/summary"
	"pat/reports/internal/table"
)

// analyse adds the reports that the engine does not compute. The default report has the advice.
func (r *Report) analyse(ctx context.Context, d *document.Document, run summary.Run, survey *advice.Survey, advises bool) (err error) {
	if run.Run.Span != nil { // only samples know when they fell
		if len(r.analyses) > 0 {
			return errors.New("-O advice and -O mpi_rank_order take a whole run, and this one is cut by -s time")
		}
		return nil
	}
	for _, t := range d.Tables {
		if t.Name == table.WaitCauses {
			if err := survey.WaitCauses(ctx, t); err != nil {
				return err
			}
		}
	}
	if advises {
		if d.Verdict, d.Findings, err = survey.Judge(ctx); err != nil {
			return err
		}
	}
	if !r.analyses[table.RankOrder] {
		return nil
	}
	proposal, err := placement.Propose(ctx, run, r.options.Progress)
	if err != nil {
		return err
	}
	d.Tables = append(d.Tables, proposal.Table)
	if r.options.Save == nil {
		return nil
	}
	for _, file := range proposal.Files {
		if err := r.options.Save(file.Name, file.Content); err != nil {
			return fmt.Errorf("cannot write the placement: %w; run this in a folder that you can write to", err)
		}
		file.Use.Purpose += fmt.Sprintf(" (%s was written here)", file.Name)
		d.Next = append(d.Next, file.Use)
	}
	return nil
}

// addViews completes the reports that are more than a table of the engine's.
func (r *Report) addViews(ctx context.Context, d *document.Document, run summary.Run, engine *table.Engine) (err error) {
	for i, spec := range r.specs {
		if spec.Preset.Name() == "phases" {
			if d.Tables[i], err = engine.Phases(ctx, spec); err != nil {
				return err
			}
		}
		if spec.Preset.Name() == "source" && !r.format.oneTable {
			if d.Listings, err = engine.Listings(ctx, spec, spec.Least()); err != nil {
				return err
			}
			d.Warnings = append(d.Warnings, listingWarnings(d.Listings, run, spec)...)
		}
	}
	return nil
}

func listingWarnings(listings []document.Listing, run summary.Run, spec *table.Spec) (warnings []document.Message) {
	if len(listings) == 0 {
		warnings = append(warnings, document.Message{Kind: "no-source",
			Text: "No function of that share has source lines to list; -T lists all that have samples." + run.DebugInfoAdvice()})
	}
	if spec.WithInstructions() && !slices.ContainsFunc(listings, func(l document.Listing) bool { return len(l.Assemblies) > 0 }) {
		warnings = append(warnings, document.Message{Kind: "no-instructions",
			Text: "No loop of that share has instructions to list. An index has none if -s source=no or an earlier Pat wrote it; " +
				"remove index.ap2 from the experiment's directory, and report again."})
	}
	return warnings
}
