package apa

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"path/filepath"

	"pat/internal/experiment"
	"pat/internal/text"
)

// page builds a file in which no name of the user's can end a comment or add an option.
type page struct{ strings.Builder }

func (p *page) comment(format string, arguments ...any) {
	p.WriteString(strings.TrimRight("# "+text.Printable(fmt.Sprintf(format, arguments...)), " ") + "\n")
}

func (p *page) heading(title string) {
	p.WriteString("\n")
	p.comment("---- %s %s", title, strings.Repeat("-", 90-len(title)))
}

// option writes an option, behind a # when it is off.
func (p *page) option(on bool, indent, flag, value string) {
	line := strings.TrimSpace(flag + " " + value)
	if value != "" {
		line = flag + " " + text.Quote(value)
	}
	if on && (value == "" || isWritable(value)) {
		p.WriteString("  " + indent + line + "\n")
	} else {
		p.comment("%s%s", indent, line)
	}
}

func isWritable(value string) bool {
	return value != "" && !strings.ContainsFunc(value, unicode.IsControl)
}

func isStub(f experiment.Function) bool {
	return strings.HasSuffix(f.Symbol, "@plt") || strings.HasPrefix(f.Symbol, ".plt")
}

// Write writes the plan as options for pat-build -O.
func (p *Plan) Write(w io.Writer) error {
	var out page
	p.writeHeader(&out)
	if p.e.Run.UsesMPI {
		out.WriteString("\n")
		out.comment("The run used MPI: time its calls and count its messages.")
		out.option(true, "", "-g", "mpi")
	}
	out.WriteString("\n")
	out.comment("Build for tracing.")
	out.option(true, "", "-w", "")
	p.writeFunctions(&out)
	p.writeOwnLibraries(&out)
	p.writeLibraries(&out)
	p.writeWatched(&out)
	p.writeMayStop(&out)

	original := cmp.Or(p.e.Run.Original, p.e.Run.Program)
	out.heading("The program to write, and the one to read")
	out.WriteString("\n")
	out.option(true, "", "-o", filepath.Base(original)+"+apa")
	out.option(true, "", "-U", original)
	_, err := io.WriteString(w, out.String())
	return err
}

func (p *Plan) writeHeader(out *page) {
	functions, loops, covered := 0, 0, 0.0
	for _, c := range p.functions {
		if c.reason == "" {
			functions, covered = functions+1, covered+c.percent
		}
		for _, loop := range p.loops[c.index] {
			if loop.reason == "" {
				loops++
			}
		}
	}
	s := p.settings
	out.comment("What to trace in %s, chosen by Pat from %s.", filepath.Base(cmp.Or(p.e.Run.Original, p.e.Run.Program)),
		text.Counted(int(p.tally.total), "sample"))
	out.comment("It names %s and %s, which hold %.1f%% of the samples. To build the traced program:",
		text.Counted(functions, "function"), text.Counted(loops, "loop"), covered)
	out.comment("")
	out.comment("    pat-build -O build-options.apa")
	out.comment("")
	out.comment("Edit it freely: put a # before an option to drop it, or take the # away to use it.")
	out.comment("To choose again with other limits, change these:")
	out.comment("")
	out.comment("    pat-report -s %s=%g,%s=%g,%s=%d,%s=%d EXPERIMENT",
		keyMinPercent, s.MinPercent, keyMaxCumulative, s.MaxCumulative, keyMaxCount, s.MaxCount, keyMinSize, s.MinSize)
	if enough := int64(100); p.tally.total < enough {
		out.comment("")
		out.comment("With under %d samples the choice is a rough one. Sample a longer run, or set", enough)
		out.comment("PAT_RT_SAMPLING_INTERVAL=1000 to sample ten times as often.")
	}
}

func (p *Plan) writeFunctions(out *page) {
	out.heading("Functions (-T) and their loops (-L), hottest first")
	out.comment("A share covers all ranks and threads, and includes the system libraries called.")
	for _, c := range p.functions {
		f := p.e.Functions[c.index]
		out.WriteString("\n")
		out.comment("%5.1f%%  %s", c.percent, p.describe(f))
		writeChoice(out, c, "        ", "-T", f.Symbol)
		loops := slices.Clone(p.loops[c.index])
		slices.SortFunc(loops, func(a, b choice) int { return slices.Compare(p.nesting(a.index), p.nesting(b.index)) })
		for _, c := range loops {
			loop := p.e.Loops[c.index]
			indent := strings.Repeat("  ", len(p.nesting(c.index)))
			out.comment("%5.1f%%  %s%s", c.percent, indent, describeLoop(loop))
			writeChoice(out, c, "        "+indent, "-L", p.loopName(loop))
		}
	}
	if len(p.functions) == 0 && p.e.UsesPython() {
		out.WriteString("\n")
		out.comment("No sample fell in an extension. Python's own functions are sampled, and never traced.")
	} else if len(p.functions) == 0 {
		out.WriteString("\n")
		out.comment("No sample fell in the program's own code. Add -T lines, or -u to trace all of it.")
	}
	if len(p.unlisted) > 0 {
		percent := 0.0
		for _, c := range p.unlisted {
			percent += c.percent
		}
		out.WriteString("\n")
		out.comment("%5.1f%%  in %s", percent, text.Counted(len(p.unlisted), "colder function"))
	}
}

func writeChoice(out *page, c choice, indent, flag, value string) {
	if c.reason != "" {
		out.comment("%sLeft out: %s.", indent, strings.TrimSuffix(c.reason, "."))
	}
	out.option(c.reason == "", indent, flag, value)
}

// nesting returns the loops around a loop, outermost first, and then the loop.
func (p *Plan) nesting(loop int) (path []int) {
	for ; loop != experiment.None; loop = p.e.Loops[loop].Parent {
		path = append(path, loop)
	}
	slices.Reverse(path)
	return path
}

// writeMayStop tells Pat's own choices from those that the user makes by editing the file.
// loopName is what pat-build knows a loop by. A function that is named after a kernel has no such name in its file.
func (p *Plan) loopName(loop experiment.Loop) string {
	f := p.e.Functions[loop.Function]
	if rest, isAfter := strings.CutPrefix(loop.Name, f.Name); isAfter && strings.HasSuffix(f.Name, experiment.KernelSuffix) {
		return f.Symbol + rest
	}
	return loop.Name
}

func (p *Plan) writeMayStop(out *page) {
	if len(p.isTraced) == 0 {
		return
	}
	out.heading("What may stop being counted")
	out.comment("These lose their probes if counting costs more than PAT_RT_OVERHEAD_LIMIT in the run.")
	out.comment("Drop a line to have that count exact whatever it costs.")
	out.WriteString("\n")
	for _, c := range p.functions {
		if c.reason == "" {
			out.option(true, "", "-D", "may-stop="+p.e.Functions[c.index].Symbol)
		}
		for _, loop := range p.loops[c.index] {
			if loop.reason == "" {
				out.option(true, "", "-D", "may-stop="+p.loopName(p.e.Loops[loop.index]))
			}
		}
	}
}

// writeOwnLibraries names the very files that ran, since pat-build cannot foresee plug-ins or the job's search path.
func (p *Plan) writeOwnLibraries(out *page) {
	var paths []string
	functions := p.watched()
	for _, c := range p.functions {
		functions = append(functions, c.index)
	}
	for _, index := range functions {
		if module := p.e.Modules[p.e.Functions[index].Module]; !module.Executable && filepath.IsAbs(module.Path) {
			paths = append(paths, module.Path)
		}
	}
	if paths == nil {
		return
	}
	out.heading("The libraries and plug-ins that hold those functions")
	out.WriteString("\n")
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		out.option(true, "", "-l", path)
	}
}

func (p *Plan) writeLibraries(out *page) {
	if len(p.libraries) == 0 {
		return
	}
	out.heading("System libraries")
	out.comment("Left out: the time of a system library goes to the traced function that calls it.")
	out.WriteString("\n")
	for _, c := range p.libraries {
		f := p.e.Functions[c.index]
		where := "in " + filepath.Base(p.e.Modules[f.Module].Path)
		if p.e.Run.UsesMPI && strings.HasPrefix(p.tally.groups[c.index], experiment.GroupMPI) {
			where = "timed apart by -g mpi"
		}
		out.comment("%5.1f%%  %s  (%s)", c.percent, f.Name, where)
	}
}

func (p *Plan) describe(f experiment.Function) string {
	var facts []string
	if f.Size > 0 {
		facts = append(facts, text.Counted(int(f.Size), "byte"))
	}
	if f.Line != experiment.None {
		facts = append(facts, fmt.Sprintf("%s:%d", filepath.Base(p.e.Lines[f.Line].File), p.e.Lines[f.Line].Number))
	}
	if module := p.e.Modules[f.Module]; !module.Executable {
		facts = append(facts, "in "+filepath.Base(module.Path))
	}
	if facts == nil {
		return f.Name
	}
	return fmt.Sprintf("%s  (%s)", f.Name, strings.Join(facts, ", "))
}

func describeLoop(loop experiment.Loop) string {
	code := "scalar"
	if loop.VectorBits > 0 {
		code = fmt.Sprintf("%d-bit vectors", loop.VectorBits)
	}
	facts := []string{text.Counted(loop.Instructions, "instruction"), code}
	if loop.Unrolled {
		facts = append(facts, "unrolled")
	}
	if loop.HasCalls {
		facts = append(facts, "makes calls")
	}
	if loop.HasDivisions {
		facts = append(facts, "divides")
	}
	if loop.Innermost {
		return "innermost loop: " + strings.Join(facts, ", ")
	}
	return "outer loop: " + strings.Join(facts, ", ")
}
