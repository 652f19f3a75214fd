package advice

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/settings"
	"pat/reports/internal/document"
)

func isIO(c call) bool { return c.activity == experiment.InIO }

// isSmallIO judges a call by its mean size. The calls are those of all PEs, as one of them often makes them all.
func (r *run) isSmallIO(c call) bool {
	return isIO(c) && c.bytes > 0 && c.bytes < smallTransfer*c.calls && c.calls*float64(len(r.pes)) >= manyTransfers
}

// ioTime is what some calls cost the PE with the most I/O, which the others wait for.
func (r *run) ioTime(calls []call) float64 {
	return sum(calls, callTime) * ratio(r.most(func(p *pe) float64 { return p.io }), r.mean.io)
}

func (r *run) target(c call) string {
	if c.file == none {
		return c.name
	}
	return c.name + " on " + path.Base(r.Labels[c.file])
}

func smallIO(r *run) *document.Finding {
	calls := filter(r.calls, r.isSmallIO)
	worst := largest(calls, callTime)
	if len(calls) == 0 {
		return nil
	}
	f := &document.Finding{Title: "Small reads or writes", Seconds: r.ioTime(calls), Place: r.place(worst.spot),
		Text: sprintf("There are %s calls of %s, with %s each.", count(worst.calls*float64(len(r.pes))), r.target(worst),
			size(worst.bytes/worst.calls)),
		Advice: "Move whole arrays, or use a buffer. Do not flush each line, as fflush, FLUSH and std::endl do."}
	if patterns := r.bufferPatterns(calls); len(patterns) > 0 {
		f.Advice += " Or leave the code as it is, and set this for pat-run, which then buffers the calls."
		f.Remedies = []document.Remedy{setting("Buffer small reads and writes", settings.Buffering, strings.Join(patterns, ","))}
	}
	return f
}

var (
	specialInPattern = regexp.MustCompile(`[][*?\\:, %]`)
	digits           = regexp.MustCompile(`\d+`)
)

// bufferPatterns names the costliest of the files that a buffer can serve. Ranks and steps number theirs.
func (r *run) bufferPatterns(calls []call) (patterns []string) {
	const most = 4
	slices.SortStableFunc(calls, func(a, b call) int { return cmp.Compare(b.seconds, a.seconds) })
	for _, c := range calls {
		if c.file == none || !path.IsAbs(r.Labels[c.file]) || !slices.Contains([]string{"read", "write", "pread", "pwrite"}, c.name) {
			continue
		}
		pattern := digits.ReplaceAllString(specialInPattern.ReplaceAllString(path.Base(r.Labels[c.file]), `\$0`), "[0-9]*") + ":size=4M"
		if len(patterns) < most && !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func (r *run) largeIO() []call {
	return slices.DeleteFunc(filter(r.calls, isIO), r.isSmallIO)
}

// loneWriter returns the PE that has nearly all the I/O, if there is one and others wait for it.
func (r *run) loneWriter() *pe {
	p := largest(r.pes, func(p *pe) float64 { return p.io })
	if len(r.pes) < 2 || p.io < loneIO*r.mean.io*float64(len(r.pes)) || r.mean.mpi+r.mean.mpiWait < (p.io-r.mean.io)/2 {
		return nil
	}
	return p
}

func oneRankIO(r *run) *document.Finding {
	p, calls := r.loneWriter(), r.largeIO()
	if p == nil || len(calls) == 0 {
		return nil
	}
	worst, seconds := largest(calls, callTime), r.ioTime(calls)
	return &document.Finding{Title: "One rank does the I/O", Seconds: seconds * (1 - 1/float64(len(r.pes))),
		Place: r.place(worst.spot), PEs: []int{p.number},
		Text: sprintf("PE %d spends %s on %s, most of it in %s, while the others wait.", p.number, duration(seconds),
			size(sum(calls, callBytes)*float64(len(r.pes))), r.target(worst)),
		Advice: "Let each rank move its own part, with MPI-IO, parallel HDF5 or a file of its own."}
}

func slowIO(r *run) *document.Finding {
	calls := r.largeIO()
	if r.loneWriter() != nil || len(calls) == 0 {
		return nil
	}
	worst, seconds := largest(calls, callTime), sum(calls, callTime)
	f := &document.Finding{Title: "Slow I/O", Seconds: seconds, Place: r.place(worst.spot),
		Text: sprintf("I/O takes %s for %s%s, which is %s a second. %s of that is in %s.", duration(seconds),
			size(sum(calls, callBytes)), r.each(), size(ratio(sum(calls, callBytes), seconds)),
			percent(ratio(worst.seconds, seconds)), r.target(worst)),
		Advice:  "Move less, or less often; or use a faster file system, such as scratch or a node's own disk.",
		Command: r.report("-O io")}
	switch {
	case worst.bytes == 0:
		f.Advice = "That call moves no data. Keep files open, use fewer of them, and sync only at checkpoints."
	case worst.file != none && slices.Contains([]string{"stdin", "stdout", "stderr"}, r.Labels[worst.file]):
		f.Advice = "The program waits for whatever is at the other end of that stream. Use a file instead."
	}
	return f
}

// formats holds for the samples in I/O libraries that lie outside the calls to the kernel.
func formats(s *site) bool { return s.activity == experiment.InIO && s.call == none && !s.transfer }

func formattedIO(r *run) *document.Finding {
	routines := r.ranking(r.seconds, formats, byRoutine)
	if len(routines) == 0 {
		return nil
	}
	asleepInCalls := r.overPEs(func(p *pe) float64 { return p.idle - p.blocked }) // which took no samples
	seconds := min(r.blame(formats), r.blame(doing(experiment.InIO))-max(r.mean.io-asleepInCalls, 0))
	return &document.Finding{Title: "Formatted I/O", Seconds: seconds, Place: r.place(r.hottestSpot(r.seconds, formats)),
		Text: sprintf("%s of the run is CPU time in I/O libraries, most of it in %s, and not time in the file system.",
			r.ofRun(seconds), r.name(routines[0].index)),
		Advice: "Keep large data in binary, and move whole arrays at once: with fwrite, or form='unformatted' in Fortran."}
}
