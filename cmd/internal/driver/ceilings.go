package driver

import (
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"strconv"
	"syscall"
	"time"

	"pat/internal/settings"
	"pat/internal/text"
	"pat/internal/whole"
	"pat/reports"
	"pat/sampler"
	"pat/sampler/ceilings"
)

// Calibrate prints this node's ceilings, which it measures unless sound ones are cached.
func Calibrate(ctx context.Context, w io.Writer, again bool, say, warn func(string)) error {
	request := ceilings.Request{CPUs: ceilings.OwnCPUs(), Sound: true, Again: again, Warn: warn}
	if rank, _, _ := sampler.Task(); rank > 0 { // one task of each node measures, and the first speaks for all
		w, say = io.Discard, func(string) {}
	}
	isNew := false
	request.Starting = func(cores int) { isNew = true; say("measuring the ceilings of " + text.Counted(cores, "core")) }
	record, err := ceilings.Calibrate(ctx, request)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(w, record)
	if !isNew {
		say(fmt.Sprintf("these are from %s, of %s; --recalibrate measures again", text.Quote(record.Path), record.Measured.Format(time.DateOnly)))
	} else if record.Path != "" {
		say("kept in " + text.Quote(record.Path))
	}
	return err
}

// takeCachedCeilings gives a run what the cache has for its type of node, if the run has nothing as good.
func (s *Source) takeCachedCeilings() {
	if !s.WantsCeilings() {
		return
	}
	info := s.Info()
	host, _ := os.Hostname() // with none, the run was not here
	if record := ceilings.Find(info.CPU, s.CPUsOn(host) != nil); record != nil && (info.Ceilings == nil || record.Ceilings.Doubts == nil) {
		s.keepCeilings(&record.Ceilings)
	}
}

// calibrateAfter measures the ceilings that a job lacks, which ended at the given time, on its own cores of this node.
// The report says what to run if this comes to nothing, so nothing here is an error.
func (s *Source) calibrateAfter(ctx context.Context, ended time.Time, w io.Writer) {
	info := s.Info()
	host, _ := os.Hostname() // with none, the run was not here
	values := settings.Values(info.Settings)
	if !s.WantsCeilings() || !values.Flag("PAT_RT_CALIBRATE") || !info.HasEnded || info.Status != 0 ||
		s.CPUsOn(host) == nil || !ceilings.IsHere(info.CPU) || !hasTime(ended.Add(values.Time("PAT_RT_REPORT_TIMEOUT"))) {
		return
	}
	record, _ := ceilings.Calibrate(ctx, ceilings.Request{
		CPUs: s.CPUsOn(host),
		Starting: func(int) {
			fmt.Fprintln(w, "pat: measuring this type of node, to judge the loops by, for under 5 s; PAT_RT_CALIBRATE=0 leaves this out")
		},
		Warn: func(message string) { fmt.Fprintln(w, "pat:", text.Printable(message)) },
	})
	if record != nil {
		s.keepCeilings(&record.Ceilings)
	}
}

// hasTime says whether a calibration ends well before the runtime stops waiting, and before Slurm ends the job.
func hasTime(givenUp time.Time) bool {
	const slurmMargin = time.Minute
	if end, err := strconv.ParseInt(os.Getenv("SLURM_JOB_END_TIME"), 10, 64); err == nil && time.Until(time.Unix(end, 0)) < slurmMargin {
		return false
	}
	return time.Until(givenUp) > 2*ceilings.Longest
}

// keepCeilings also puts them in the index of the user's own experiment directory. Where it cannot, each report looks again.
func (s *Source) keepCeilings(measured *reports.Ceilings) {
	if reflect.DeepEqual(s.Info().Ceilings, measured) {
		return
	}
	s.SetCeilings(measured)
	info, err := os.Lstat(s.Index)
	if s.Directory == "" || err != nil || !info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return
	}
	if d, err := whole.NewReplacement(s.Index); err == nil {
		if s.CopyIndex(d) == nil {
			_ = d.Publish(s.Index)
		}
		_ = d.Close()
	}
}
