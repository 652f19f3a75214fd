// Package trial is pat-run --try: it runs a job plain and under each remedy that its profile suggests, and says which pay.
// docs/try.md describes it.
package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"pat/cmd/internal/driver"
	"pat/internal/settings"
	"pat/internal/text"
)

// The variables that the user's commands get.
const (
	FlagsVariable  = "PAT_TRY_FLAGS"
	OutputVariable = "PAT_TRY_OUTPUT"
)

const (
	mostVariants = 8
	firstRuns    = 3 // plain, sampled and traced
)

// Options describes a trial.
type Options struct {
	Command      []string // a program and its arguments, perhaps after a launcher and its own
	Build, Check string   // for a shell; either may be empty
	Rounds       int      // the most that a variant gets
	// ReadPlan turns an .apa file into the build that it asks for.
	ReadPlan func(path string) (driver.Build, error)
	Say      func(message string)
	Progress func(step string, done, total int)
}

type trial struct {
	Options
	job        job
	folder     string // for all that the trial writes
	profiled   string // the fuller experiment
	wasBusy    bool   // when the job was profiled
	input      *input
	builds     builds
	expected   []byte    // what the check printed after the first run
	checkTimes []float64 // after plain runs
	plain      *variant
	variants   []*variant
	together   *variant
	runs       []timing
	mostRuns   int
}

// Run makes the trial and writes its report. If it is cut short, that has what is known by then.
func (o Options) Run(ctx context.Context, w io.Writer) (err error) {
	if o.Rounds < fewestToGain || o.Rounds > mostRounds {
		return fmt.Errorf("--rounds %d is out of range; give from %d to %d", o.Rounds, fewestToGain, mostRounds)
	}
	ctx, release := holdSignals(ctx)
	defer release()
	defer func() {
		if errors.Is(err, context.Canceled) {
			err = context.Cause(ctx) // which names the signal
		}
	}()
	t := &trial{Options: o, plain: &variant{name: "plain", verdict: open}}
	if err := t.prepare(ctx); err != nil {
		return err
	}
	defer t.builds.discard()
	if err := t.survey(ctx); err != nil {
		return err
	}
	return t.decide(ctx, w)
}

func (t *trial) decide(ctx context.Context, w io.Writer) error {
	err := t.compare(ctx, t.variants)
	if err == nil {
		err = t.tryTogether(ctx)
	}
	return errors.Join(err, t.report(w))
}

// prepare makes the folder and the plain build.
func (t *trial) prepare(ctx context.Context) (err error) {
	// The program may not be there before its build.
	if t.job, err = parseJob(t.Command); err != nil && t.Build == "" {
		return err
	}
	base, err := filepath.Abs(settings.Environment().Text("PAT_RT_EXPDIR_BASE"))
	if err != nil {
		return err
	}
	if t.folder, err = os.MkdirTemp(base, "pat-try+"); err != nil {
		return fmt.Errorf("%w; set PAT_RT_EXPDIR_BASE to a folder that you can write to", err)
	}
	t.Say(fmt.Sprintf("the job will run up to %d times, plain and profiled, and then in up to %d rounds for each change "+
		"that is worth trying: %d runs at most. Its output goes to %s",
		firstRuns, t.Rounds, firstRuns+t.runsFor(mostVariants), shown(t.folder)))
	t.input = newInput(os.Stdin, t.path("input"))
	if t.builds = (builds{command: t.Build, folder: t.folder, say: t.Say}); t.Build == "" {
		return nil
	}
	t.Say("building with no flags")
	if err := t.builds.build(ctx, t.plain); err != nil {
		return err
	}
	t.job, err = parseJob(t.Command)
	return err
}

// survey runs the job plain, which warms the caches and gives the results to expect, and then profiles it.
func (t *trial) survey(ctx context.Context) error {
	t.Say("running it plain")
	seconds, err := t.measure(ctx, t.plain, 0)
	if err != nil {
		return err
	}
	t.Say(fmt.Sprintf("that took %s; profiling it", roughly(seconds)))
	suggestions, err := t.profile(ctx)
	if err != nil {
		return err
	}
	t.choose(suggestions)
	if live := withVerdict(open, t.variants); len(live) > 0 {
		usual, most := fewestToGain*(len(live)+1), t.runsFor(len(live))
		plan := fmt.Sprintf("trying %s, in %d more runs at most. That takes about %s on a quiet machine, and up to %s",
			text.Counted(len(live), "change"), most, roughly(float64(usual)*seconds), roughly(float64(most)*seconds))
		if slices.ContainsFunc(live, (*variant).needsBuild) {
			plan += ", besides the builds"
		}
		for _, v := range live {
			plan += fmt.Sprintf("\n  %s. %s: %s", v.name, v.Title, v.summary())
		}
		t.Say(plan)
		t.mostRuns = len(t.runs) + most
	}
	return nil
}

// runsFor is the most runs that some variants take, each and together.
func (t *trial) runsFor(variants int) int {
	if variants > 1 {
		return t.Rounds * (variants + 1 + 2)
	}
	return t.Rounds * 2
}

func (t *trial) tryTogether(ctx context.Context) error {
	if t.together = combine(t.winners()); t.together == nil {
		return nil
	}
	t.Say("trying " + t.together.Title)
	return t.compare(ctx, []*variant{t.together})
}

// winners returns the variants that are faster alone, the best first.
func (t *trial) winners() []*variant {
	return slices.SortedStableFunc(slices.Values(withVerdict(faster, t.variants)), func(a, b *variant) int {
		return cmp.Compare(b.saving.centre, a.saving.centre)
	})
}

// compare runs rounds until each variant has its verdict.
func (t *trial) compare(ctx context.Context, variants []*variant) error {
	if err := t.builds.prepare(ctx, withVerdict(open, variants), t.plain); err != nil {
		return err
	}
	order := append(withVerdict(open, variants), t.plain)
	for round := 1; len(order) > 1; round++ {
		nextOrder(order, round, rand.Shuffle)
		live, seconds := withVerdict(open, variants), map[*variant]float64{}
		for _, v := range order {
			t.Progress("Runs", len(t.runs), t.mostRuns)
			var err error
			if seconds[v], err = t.measure(ctx, v, round); err != nil {
				return err
			}
		}
		for _, v := range live {
			if v.rounds++; v.verdict == open {
				v.record(seconds[t.plain], seconds[v], t.Rounds)
			}
			if v.verdict != open {
				t.Say(fmt.Sprintf("after %s: %s: %s", text.Counted(round, "round"), v.Title, v.verdict))
			}
		}
		order = withVerdict(open, order)
	}
	return nil
}

func (t *trial) path(name string) string { return filepath.Join(t.folder, name) }

// shown gives a path as the user would type it.
func shown(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return text.Quote(path)
}
