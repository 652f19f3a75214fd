package convert

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/experiment"
)

// The bounds on the source that an index keeps.
const (
	leastSourceShare = 0.001 // of the samples, in a function
	mostPassages     = 200
	mostSourceBytes  = 4 << 20
	longestLine      = 400 // bytes

	// Debug information does not say where a function ends, so some lines after its last sampled one are kept.
	linesBefore, linesAfter = 2, 4
)

// passage is the lines that a function spans.
type passage struct {
	experiment.Passage
	first, last int
	module      int
	samples     int64
	seen        map[int]bool // the lines that were on a stack
}

// hotPassages returns the functions that are worth keeping, the hottest first.
func hotPassages(e *experiment.Experiment, samples []int64) []*passage {
	lines, all := e.UserLines(), map[experiment.Passage]*passage{}
	at := make([]*passage, len(lines))
	owners := e.Attribute(false)
	pythonAbove := make([]*passage, len(lines))
	var total int64
	for i, c := range e.Contexts {
		id := experiment.ContextID(i)
		if lines[id].Context == id {
			key, number := e.PassageAt(id), e.Lines[c.Ref].Number
			if all[key] == nil {
				module := e.Functions[e.Contexts[owners.Owners[id]].Ref].Module
				all[key] = &passage{Passage: key, first: cmp.Or(key.Declared, number), last: key.Declared, module: module,
					seen: map[int]bool{}}
			}
			p := all[key]
			p.seen[number] = true
			at[id], p.first, p.last = p, min(p.first, number), max(p.last, number)
		}
		if c.Parent != experiment.None {
			pythonAbove[id] = pythonAbove[c.Parent]
		}
		if at[id] != nil && e.Modules[at[id].module].Python == experiment.PythonSource {
			pythonAbove[id] = at[id]
		}
		if total += samples[id]; lines[id].Context != experiment.None {
			p := at[lines[id].Context]
			// A line of Python is as hot as the extension that it calls.
			if p.samples += samples[id]; pythonAbove[id] != nil && pythonAbove[id] != p {
				pythonAbove[id].samples += samples[id]
			}
		}
	}
	creditLoops(e, all)
	hot := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(p *passage) bool {
		return float64(p.samples) <= leastSourceShare*float64(total)
	})
	slices.SortFunc(hot, func(a, b *passage) int {
		return cmp.Or(cmp.Compare(b.samples, a.samples), a.Compare(b.Passage))
	})
	return hot[:min(len(hot), mostPassages)]
}

// creditLoops makes a function as hot as a loop that starts in it, whose samples may all be in what it inlined.
func creditLoops(e *experiment.Experiment, all map[experiment.Passage]*passage) {
	for _, loop := range e.Loops {
		if loop.Assembly == nil || loop.Line == experiment.None {
			continue
		}
		start, samples := e.Lines[loop.Line], loop.Assembly.Samples()
		for _, p := range all {
			if p.first <= start.Number && start.Number <= p.last && p.File == start.File {
				p.samples = max(p.samples, samples)
			}
		}
	}
}

// keepSources reads the hot functions. Each file is read once, and those with the hottest have first call on the room.
func keepSources(e *experiment.Experiment, samples []int64, owner uint32) (sources []experiment.Source) {
	var files []string
	passages := map[string][]*passage{}
	for _, p := range hotPassages(e, samples) {
		if passages[p.File] == nil {
			files = append(files, p.File)
		}
		passages[p.File] = append(passages[p.File], p)
	}
	room := mostSourceBytes
	for _, file := range files {
		source, binary := experiment.Source{File: file}, e.Modules[passages[file][0].module].Path
		if !filepath.IsAbs(file) && file != binary {
			source.Path = filepath.Join(filepath.Dir(binary), file)
		}
		from := origin{built: e.Run.Start, runner: owner, maker: owner}
		if info, err := os.Stat(binary); err == nil {
			if from.maker = ownerOf(info); info.ModTime().Before(from.built) {
				from.built = info.ModTime()
			}
		}
		if lines, isNewer, err := readSource(source.Location(), passages[file], from); err != nil {
			source.Problem = err.Error()
		} else if source.Excerpts = excerpts(lines, passages[file], &room); len(source.Excerpts) > 0 {
			source.Newer = isNewer
		} else if room <= 0 {
			source.Problem = fmt.Sprintf("hotter functions took the %d MiB that an index has for source", mostSourceBytes>>20)
		} else {
			source.Problem = "it is shorter than the file that was compiled"
		}
		sources = append(sources, source)
	}
	return sources
}

// wants is true of all the lines of a function. A script's top level is its whole file, with any settings and keys. So of that
// it takes the lines that were seen, and the blocks just around them.
func (p *passage) wants(number int, line string) bool {
	if !strings.HasSuffix(p.Function, ".<module>") || p.seen[number] {
		return true
	}
	isInBlock := strings.TrimLeft(line, " \t") != line || strings.HasSuffix(line, ":")
	for near := number - linesBefore; isInBlock && near <= number+linesBefore; near++ {
		if p.seen[near] {
			return true
		}
	}
	return false
}

func excerpts(lines []string, passages []*passage, room *int) (kept []experiment.Excerpt) {
	isKept := make([]bool, len(lines)+1) // by number
	for _, p := range passages {
		for number := max(p.first-linesBefore, 1); number <= min(p.last+linesAfter, len(lines)) && *room > 0; number++ {
			if !isKept[number] && p.wants(number, lines[number-1]) {
				isKept[number] = true
				*room -= min(len(lines[number-1]), longestLine) + 1
			}
		}
	}
	for i, line := range lines {
		if !isKept[i+1] {
			continue
		}
		if !isKept[i] {
			kept = append(kept, experiment.Excerpt{First: i + 1})
		}
		if len(line) > longestLine {
			line = line[:longestLine] + "..."
		}
		last := &kept[len(kept)-1]
		last.Lines = append(last.Lines, strings.ToValidUTF8(strings.Clone(line), "\uFFFD"))
	}
	return kept
}
