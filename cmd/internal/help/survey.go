package help

import (
	"cmp"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pat/cmd/internal/driver"
	"pat/internal/elffile"
	"pat/internal/probe"
	"pat/internal/python"
	"pat/internal/settings"
	"pat/reports"
	"pat/sampler/expdir"
)

// stage is how far along the two phases a file is.
type stage int

const (
	plainProgram stage = iota
	samplingProgram
	sampledRun
	plan
	tracingProgram
	tracedRun
	copiedIndex
)

// item is a program, an experiment or a plan that the user has.
type item struct {
	path           string
	stage          stage
	made           time.Time
	original       string // of an instrumented program
	isStatic       bool
	isScript       bool // a plain program in Python
	dropsShortRuns bool
}

func (i item) isProgram() bool {
	return i.stage == plainProgram || i.stage == samplingProgram || i.stage == tracingProgram
}

func (i item) isRun() bool { return i.stage == sampledRun || i.stage == tracedRun }

// isOutdated tells whether the program that this one was made from has been built again since.
func (i item) isOutdated() bool {
	original, isItem := inspect(i.original)
	return isItem && original.stage == plainProgram && original.made.After(i.made)
}

// family is the name that a program shares with all that Pat makes from it.
func (i item) family() string {
	name := filepath.Base(cmp.Or(i.original, i.path))
	if e := i.index(); e != nil && e.Original != "" {
		return filepath.Base(cmp.Or(scriptOf(e), e.Original))
	}
	if i.isRun() {
		name, _, _ = strings.Cut(name, "+")
	}
	return name
}

// index reads what an experiment says of itself. It converts nothing, and so may find nothing.
func (i item) index() *reports.Info {
	e, err := driver.OpenIndex(i.path)
	if err != nil {
		return nil // pat-report explains a damaged one
	}
	defer e.Close()
	return new(e.Info())
}

// survey lists the items in the working directory and where experiments go, with some more paths, the newest first.
func survey(paths ...string) ([]item, error) {
	named := slices.Clone(paths)
	here, err := os.ReadDir(".")
	if err != nil {
		return nil, err
	}
	for _, entry := range here {
		paths = append(paths, entry.Name())
	}
	paths = append(paths, ".")
	if base := settings.Environment().Text("PAT_RT_EXPDIR_BASE"); base != "" {
		there, _ := os.ReadDir(base) // the first run makes it
		for _, entry := range there {
			if entry.IsDir() {
				paths = append(paths, filepath.Join(base, entry.Name()))
			}
		}
	}
	var items []item
	seen := map[string]bool{}
	for next := 0; next < len(paths); next++ {
		absolute, _ := filepath.Abs(paths[next])
		if seen[absolute] {
			continue
		}
		seen[absolute] = true
		if found, isItem := inspect(paths[next]); isItem {
			items = append(items, found)
			// A program that is built elsewhere may have been built again.
			if found.original != "" {
				paths = append(paths, found.original)
			}
		}
	}
	// Some file systems keep whole seconds.
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Or(b.made.Compare(a.made), cmp.Compare(b.stage, a.stage)) })
	return withLikelyScripts(items, named), nil
}

// newestProgram prefers a plain program to an instrumented one.
func newestProgram(items []item) (item, bool) {
	for _, matches := range []func(item) bool{func(i item) bool { return i.stage == plainProgram }, item.isProgram} {
		if i := slices.IndexFunc(items, matches); i >= 0 {
			return items[i], true
		}
	}
	return item{}, false
}

func inspect(path string) (found item, isItem bool) {
	info, err := os.Stat(path)
	if err != nil {
		return found, false
	}
	found = item{path: path, made: info.ModTime()}
	switch {
	case info.IsDir():
		return inspectRun(path)
	case !info.Mode().IsRegular():
		return found, false
	case strings.HasSuffix(path, ".apa"):
		found.stage = plan
	case strings.HasSuffix(path, ".ap2"):
		found.stage = copiedIndex
	case (strings.HasSuffix(path, ".py") || info.Mode()&0o111 != 0) && python.IsScript(path):
		found.isScript = true
		return found, true
	default:
		return found, info.Mode()&0o111 != 0 && found.inspectProgram()
	}
	// Inside an experiment directory, the directory stands for its files.
	_, isInRun := inspectRun(filepath.Dir(path))
	return found, !isInRun
}

// inspectRun dates a run by its raw files, or by the last change to its plan.
func inspectRun(path string) (found item, isRun bool) {
	info, err := os.Stat(filepath.Join(path, expdir.Raw))
	if err != nil {
		if info, err = os.Stat(filepath.Join(path, expdir.Index)); err != nil {
			return found, false
		}
		// A folder of the user's own may hold a copy of an index.
		if _, err = os.Stat(filepath.Join(path, expdir.Profile)); err != nil {
			return found, false
		}
	}
	found = item{path: path, stage: tracedRun, made: info.ModTime()}
	if info, err := os.Stat(filepath.Join(path, expdir.Plan)); err == nil {
		found.stage = sampledRun
		if info.ModTime().After(found.made) {
			found.made = info.ModTime()
		}
	}
	return found, true
}

func (i *item) inspectProgram() bool {
	file, err := elf.Open(i.path)
	if err != nil {
		return false
	}
	defer file.Close()
	if names, _ := file.DynString(elf.DT_SONAME); len(names) > 0 {
		return false
	}
	flags, _ := file.DynValue(elf.DT_FLAGS_1)
	i.isStatic = elffile.Loader(file) == nil
	isPIE := !i.isStatic || len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
	if manifest, _ := probe.ManifestOf(file); manifest != nil {
		if i.stage, i.original = samplingProgram, manifest.Original; manifest.Tracing {
			i.stage = tracingProgram
		}
		i.dropsShortRuns = settings.Read(manifest.Settings).Time("PAT_RT_MIN_TIME") > 0
	}
	return file.Type == elf.ET_EXEC || isPIE
}
