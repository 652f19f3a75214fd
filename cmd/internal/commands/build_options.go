package commands

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pat/cmd/internal/driver"
	"pat/internal/paths"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/reports/apa"
	"pat/rewrite"
	"pat/sampler"
	"pat/sampler/expdir"
)

// BuildRequest is what all of pat-build's options add up to.
type BuildRequest struct {
	driver.Build
	Restore, Verbose bool
	Warnings         []string
	Lite             string // the mode of --lite, which builds nothing itself
	LiteCommand      []string

	sample bool
	files  []os.FileInfo // the option files that were read
	lists  int           // how many files of names were
}

const optionsVariable = "PAT_BUILD_OPTIONS"

// ParseBuild reads PAT_BUILD_OPTIONS, then the arguments. Each outranks what came before, and the files that it names.
func ParseBuild(arguments []string) (*BuildRequest, error) {
	r := &BuildRequest{Build: driver.Build{Settings: map[string]string{}}}
	words, err := text.Line{Place: optionsVariable, Text: os.Getenv(optionsVariable)}.Words()
	if err != nil {
		return nil, err
	}
	if err := r.read(words, optionsVariable); err != nil {
		return nil, err
	}
	if err := r.read(arguments, ""); err != nil {
		return nil, err
	}
	if r.Program == "" && r.Lite == "" {
		return nil, errors.New("name the program, as in: pat-build app")
	}
	if r.sample && r.IsTracing() {
		r.Warnings = append(r.Warnings, "both sampling and tracing were asked for; this is a tracing build, which also samples")
	}
	return r, nil
}

// read takes in one line of options. Its place is empty for the command line.
func (r *BuildRequest) read(words []string, place string) error {
	var options BuildOptions
	command := Build(&options)
	if err := command.Parse(words); err != nil {
		return at(place, err)
	}
	if options.Lite != "" {
		if place != "" || command.Flags.NFlag() > 1 {
			return at(place, errors.New("--lite stands alone on the command line, as in: pat-build --lite=events -- make"))
		}
		r.Lite, r.LiteCommand = options.Lite, command.Flags.Args()
		return nil
	}
	for _, path := range options.OptionFiles {
		if strings.EqualFold(path, "apa") {
			r.sample = true
		} else if err := r.readFile(path); err != nil {
			return at(place, err)
		}
	}
	if err := options.takeOperands(command.Flags.Args(), place); err != nil {
		return at(place, err)
	}
	return at(place, r.add(options, place))
}

func (o *BuildOptions) takeOperands(operands []string, place string) error {
	switch {
	case len(operands) == 0:
		return nil
	case place != "":
		return fmt.Errorf("%s is not an option; name a function with -T, and the program with -U", text.Quote(operands[0]))
	case len(o.OptionFiles) > 0 && isPlan(operands[0]):
		return fmt.Errorf("%s is a second plan, perhaps because a * matched several runs; give -O the one that you want",
			text.Quote(operands[0]))
	case len(operands) > 2:
		return fmt.Errorf("%s is one operand too many: give the program and, if you like, the output; part lists with commas",
			text.Quote(operands[2]))
	case len(operands) == 2 && o.Output != "" && o.Output != operands[1]:
		return fmt.Errorf("the output is named twice, as %s and %s", text.Quote(o.Output), text.Quote(operands[1]))
	case len(operands) == 2:
		o.Output = operands[1]
	}
	o.Program = operands[0]
	return nil
}

// isPlan tells whether a path is an option file, or an experiment directory that holds one.
func isPlan(path string) bool { return paths.Exists(path, expdir.Plan) || filepath.Ext(path) == ".apa" }

// readFile reads each file once, so that one that names itself does no harm.
func (r *BuildRequest) readFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fmt.Errorf("-O %s: %w%s", text.Quote(path), errors.Unwrap(err), text.DidYouMean(path, []string{"apa"}))
	case info.IsDir() && !isPlan(path):
		return fmt.Errorf("-O %s holds no %s; give the directory of a sampling run, after pat-report has read it",
			text.Quote(path), expdir.Plan)
	case info.IsDir():
		return r.readFile(path + "/" + expdir.Plan)
	case slices.ContainsFunc(r.files, func(other os.FileInfo) bool { return os.SameFile(info, other) }):
		return nil
	}
	r.files = append(r.files, info)
	lines, err := apa.ReadOptions(path)
	if err == nil && len(lines) == 0 {
		return fmt.Errorf("%s holds no options", path)
	}
	for i := 0; i < len(lines) && err == nil; i++ {
		err = r.read(lines[i].Words, lines[i].Place)
	}
	return err
}

func (r *BuildRequest) add(o BuildOptions, place string) error {
	r.Program, r.Output = cmp.Or(o.Program, r.Program), cmp.Or(o.Output, r.Output)
	r.Overwrite, r.DryRun, r.Verbose = r.Overwrite || o.Force, r.DryRun || o.DryRun, r.Verbose || o.Verbose
	r.Restore, r.sample, r.Targets.User = r.Restore || o.Restore, r.sample || o.Sample, r.Targets.User || o.User
	r.Trace = r.Trace || o.Trace || len(o.FunctionFiles)+len(o.Libraries) > 0
	for _, path := range o.Libraries {
		r.Targets.Libraries = append(r.Targets.Libraries, rewrite.Word{Text: path, Place: place})
	}
	for _, list := range o.Groups {
		if err := r.addGroups(list, place); err != nil {
			return err
		}
	}
	for _, directive := range o.Directives {
		if err := r.addDirective(directive, place); err != nil {
			return err
		}
	}
	r.Targets.Functions = appendNames(r.Targets.Functions, place, o.Functions...)
	r.Targets.Loops = appendNames(r.Targets.Loops, place, o.Loops...)
	for _, path := range o.FunctionFiles {
		const mostLists = 256 // a file that names itself would otherwise be read once for each of its lines
		if r.lists++; r.lists > mostLists {
			return fmt.Errorf("-t is given more than %d times; join the lists in one file", mostLists)
		}
		lines, err := text.ReadLines(path)
		if err != nil {
			return err
		}
		if len(lines) == 0 {
			r.warn(place, path+" names no functions")
		}
		for _, line := range lines {
			names, _, _ := strings.Cut(strings.ReplaceAll(line.Text, "\t", " "), " #")
			r.Targets.Functions = appendNames(r.Targets.Functions, line.Place, names)
		}
	}
	return nil
}

func (r *BuildRequest) addGroups(list, place string) error {
	groups, warnings, err := driver.ParseGroups(list)
	r.Trace, r.Groups = true, append(r.Groups, groups...)
	r.warn(place, warnings...)
	return err
}

// idleDirectives control how CrayPat relinks, which Pat has no need to do.
var idleDirectives = strings.Fields(`link-instr link-fatal link-ignore link-ignore-libs link-map link-minus-u link-objs
	link-symbol addsym-archive addsym-weak force-instr invalid trace-args trace-complex trace-debug trace-file trace-gpu
	trace-max trace-obj-size trace-skip varargs`)

func (r *BuildRequest) addDirective(directive, place string) error {
	name, value, _ := strings.Cut(directive, "=")
	switch name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value); {
	case name == "rtenv":
		return r.addSetting(value, place)
	case name == "may-stop":
		if value == "" {
			return fmt.Errorf("-D%s is not valid; give what follows a -T or -L of an option file, or all", directive)
		}
		for _, word := range appendNames(nil, place, value) {
			r.Targets.MayStop = append(r.Targets.MayStop, word.Text)
		}
	case name == "bursts":
		if value == "" {
			return fmt.Errorf("-D%s is not valid; give functions, as for -T", directive)
		}
		r.Targets.Watched = appendNames(r.Targets.Watched, place, value)
	case name == "trace-text-size":
		size, err := strconv.ParseUint(value, 10, 64)
		if err != nil {
			return fmt.Errorf("-D%s is not valid; give a number of bytes, as in -Dtrace-text-size=800", directive)
		}
		r.Targets.MinSize = size
	case slices.Contains(idleDirectives, name):
		r.warn(place, "-D"+name+" means nothing to Pat, and is ignored")
	default:
		hint := text.DidYouMean(name, append([]string{"rtenv", "trace-text-size", "may-stop", "bursts"}, idleDirectives...))
		return fmt.Errorf("there is no directive %q%s", name, cmp.Or(hint, "; give -Drtenv=NAME=value or -Dtrace-text-size=N"))
	}
	return nil
}

func (r *BuildRequest) addSetting(setting, place string) error {
	name, value, found := strings.Cut(setting, "=")
	if !found || strings.Contains(setting, "\x00") {
		return fmt.Errorf("-Drtenv=%s is not valid; give a name and a value, as in -Drtenv=PAT_RT_CALLSTACK=20", setting)
	}
	name, value = strings.ToUpper(strings.TrimSpace(name)), strings.TrimSpace(value)
	if name == "PAT_RT_GROUPS" {
		return r.addGroups(value, place)
	}
	warning, err := sampler.CheckSetting(name, value)
	if warning != "" {
		r.warn(place, warning)
		return nil
	}
	r.Settings[name] = value
	r.Trace = r.Trace || settings.Values{name: value}.Experiment() == settings.Trace
	return err
}

func (r *BuildRequest) warn(place string, warnings ...string) {
	for _, warning := range warnings {
		r.Warnings = append(r.Warnings, at(place, errors.New(warning)).Error())
	}
}

func at(place string, err error) error {
	if err == nil || place == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place, err)
}
