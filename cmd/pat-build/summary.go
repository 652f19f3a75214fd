package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"pat/cmd/internal/commands"
	"pat/cmd/internal/driver"
	"pat/internal/text"
	"pat/rewrite"
)

// listed is how many of a file's functions, of its loops, and of its refusals for one reason are named without -v.
const listed = 20

type page struct{ strings.Builder }

func (p *page) line(format string, arguments ...any) {
	p.WriteString(text.Printable(fmt.Sprintf(format, arguments...)) + "\n")
}

// summary says what was traced, what was refused and why, and what to type next.
func summary(request *commands.BuildRequest, built *driver.Built) string {
	var p page
	for _, traced := range built.Traced {
		p.traced(traced, request.Verbose)
	}
	if len(built.Groups) > 0 {
		p.line("Tracing library groups: %s", strings.Join(built.Groups, ", "))
	}
	p.refusals(built.Refusals, request.Verbose)
	if request.Verbose {
		for _, library := range built.Runtime {
			p.line("Loading %s", library)
		}
	}
	purpose := "samples"
	if request.Restore {
		purpose = "is plain"
	} else if built.Tracing {
		purpose = "traces"
	}
	output := text.Quote(built.Output)
	switch {
	case request.DryRun:
		p.line("Would write %s, which %s.", output, purpose)
	case request.Restore:
		p.line("Wrote %s, which %s.", output, purpose)
	case built.LendsProbes:
		p.line("Wrote %s, which holds the probes. Run your own Python with them, after any launcher, then report:", output)
		p.line("  pat-run --probes %s python3 app.py", output)
		p.line("  pat-report python3+*t")
	default:
		p.line("Wrote %s, which %s. Run it as you would the program, then report:", output, purpose)
		p.nextCommands(built)
	}
	return p.String()
}

func (p *page) traced(traced rewrite.Traced, verbose bool) {
	what := text.Counted(len(traced.Functions), "function")
	if len(traced.Loops) > 0 {
		what += " and " + text.Counted(len(traced.Loops), "loop")
	}
	p.line("Tracing %s in %s:", what, filepath.Base(traced.Original))
	for _, names := range [][]string{traced.Functions, traced.Loops} {
		for i, name := range names {
			if i == listed && !verbose {
				p.line("  and %d more, which -v lists", len(names)-i)
				break
			}
			p.line("  %s", name)
		}
	}
	if verbose {
		p.line("  (written to %s)", traced.Output)
	}
}

func (p *page) refusals(refusals []rewrite.Refusal, verbose bool) {
	if len(refusals) > 0 {
		p.line("Not traced:")
	}
	refusals = slices.CompactFunc(slices.Clone(refusals), func(a, b rewrite.Refusal) bool {
		return a.Name == b.Name && a.Module == b.Module && a.Reason == b.Reason
	})
	alike, seen := map[[2]string]int{}, map[[2]string]int{}
	for _, refusal := range refusals {
		alike[[2]string{refusal.Module, refusal.Reason}]++
	}
	for _, refusal := range refusals {
		kind, where := [2]string{refusal.Module, refusal.Reason}, ""
		if refusal.Module != "" {
			where = " in " + filepath.Base(refusal.Module)
		}
		if seen[kind]++; seen[kind] <= listed || verbose {
			p.line("  %s%s: %s", refusal.Name, where, refusal.Reason)
		} else if seen[kind] == listed+1 {
			p.line("  and %d more%s, which -v lists: %s", alike[kind]-listed, where, refusal.Reason)
		}
	}
}

func (p *page) nextCommands(built *driver.Built) {
	run, kind := built.Output, "s"
	if !strings.Contains(run, "/") {
		run = "./" + run
	}
	if run = text.Quote(run); built.UsesMPI {
		run = "mpirun -n 4 " + run
	}
	if built.Tracing {
		kind = "t"
	}
	p.line("  %s", run)
	p.line("  pat-report %s+*%s", text.Quote(filepath.Base(built.Output)), kind)
}
