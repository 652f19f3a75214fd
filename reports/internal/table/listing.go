package table

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"pat/internal/experiment"
	"pat/internal/python"
	"pat/reports/internal/document"
)

// Listings annotates the source of the functions that hold more than a percentage of the samples, the hottest first.
// It takes ranks and threads as a spec does, or with nil, as tables do by default.
func (e *Engine) Listings(ctx context.Context, like *Spec, least float64) ([]document.Listing, error) {
	if err := e.judgeAll(ctx); err != nil {
		return nil, err
	}
	c := e.code
	a := annotation{code: c, userLines: c.UserLines(), passages: map[experiment.Passage]*passage{},
		at: map[experiment.ContextID]*passage{}, trips: map[string]float64{}}
	// A row for each user's line in each context, and another for what it calls.
	byLine, byLoop := MustParse("sa", "gr"), MustParse("La", "lo")
	byLine.levels[0].division = &division{names: "li", subject: true, steps: one(func(_ *code, id experiment.ContextID) step {
		line := a.userLines[id]
		if line.Calls {
			return step{label: strconv.Itoa(int(line.Context)), remark: "calls"}
		}
		return step{label: strconv.Itoa(int(line.Context))}
	})}
	inLoops := MustParse("sa", "gr")
	inLoops.levels[0].division = &division{names: "lo", steps: one(func(c *code, id experiment.ContextID) step {
		return step{label: strconv.Itoa(int(c.sites[id].loop))}
	})}
	if like != nil {
		for _, s := range []*Spec{byLine, byLoop, inLoops} {
			s.filter, s.settings = like.filter, like.settings
		}
	}
	tables, err := e.Compute(ctx, byLine, byLoop, inLoops)
	if err != nil || tables[0].Total == nil {
		return nil, err
	}
	a.total = tables[0].Total.Number(0)
	tables[1].Walk(func(row *document.Row, _ []*document.Row) { a.trips[row.Label] = row.Number(0) })
	for _, row := range tables[0].Total.Children {
		if line, _ := strconv.Atoi(row.Label); line != none && row.Number(0) > 0 {
			a.add(experiment.ContextID(line), row.Remark == "", row.Number(0))
		}
	}
	withInstructions := like != nil && like.WithInstructions()
	hot := slices.DeleteFunc(slices.Collect(maps.Values(a.passages)), func(p *passage) bool {
		return a.share(p.heat) <= least && (!withInstructions || a.hottestLoop(p) <= least)
	})
	slices.SortFunc(hot, func(a, b *passage) int {
		return cmp.Or(cmp.Compare(b.heat, a.heat), a.Compare(b.Passage))
	})
	var listings []document.Listing
	for _, p := range hot {
		listings = append(listings, a.listing(p))
	}
	if withInstructions {
		listings = a.addAssemblies(listings, tables[2].Total.Children, least)
	}
	return listings, nil
}

// Least is the share that a row of the spec must exceed.
func (s *Spec) Least() float64 { return s.columns[0].threshold }

type annotation struct {
	*code
	userLines []experiment.UserLine
	passages  map[experiment.Passage]*passage
	at        map[experiment.ContextID]*passage
	trips     map[string]float64 // by the loop's name
	total     float64
	stack     int // numbers the stack being added, so that recursion counts once
}

type passage struct {
	experiment.Passage
	heat  float64 // its own samples, and those of the libraries that it calls
	lines map[int]*annotatedLine

	isPython bool
}

type annotatedLine struct {
	own       float64
	native    float64 // of a line of Python
	inclusive once
	// Of the loops that start here:
	last    int
	inLoops once
	loops   map[int32]float64
}

// once is a sum that takes each stack once.
type once struct {
	samples float64
	stack   int
}

func (o *once) add(stack int, samples float64) {
	if o.stack != stack {
		o.samples, o.stack = o.samples+samples, stack
	}
}

func (p *passage) line(number int) *annotatedLine {
	if p.lines[number] == nil {
		p.lines[number] = &annotatedLine{loops: map[int32]float64{}}
	}
	return p.lines[number]
}

func (a *annotation) share(samples float64) float64 { return 100 * samples / a.total }

func (a *annotation) passageAt(line experiment.ContextID) *passage {
	if a.at[line] == nil {
		key := a.PassageAt(line)
		if a.passages[key] == nil {
			a.passages[key] = &passage{Passage: key, lines: map[int]*annotatedLine{},
				isPython: inInterpreter(a.code, line)}
		}
		a.at[line] = a.passages[key]
	}
	return a.at[line]
}

func (a *annotation) add(innermost experiment.ContextID, isOwn bool, samples float64) {
	a.stack++
	a.passageAt(innermost).heat += samples
	isNative := !isOwn || !a.passageAt(innermost).isPython // until a line of Python has taken it
	for id := innermost; id != none; id = a.userLines[a.Contexts[id].Parent].Context {
		p, number := a.passageAt(id), a.Lines[a.Contexts[id].Ref].Number
		if p.line(number).inclusive.add(a.stack, samples); id == innermost && isOwn {
			p.line(number).own += samples
		}
		if p.isPython && isNative {
			if p.line(number).native, isNative = p.line(number).native+samples, false; id != innermost {
				p.heat += samples
			}
		}
		// The loops around the instruction may have been written in any function that was inlined there.
		for loop := a.sites[id].loop; loop != none; loop = int32(a.Loops[loop].Parent) {
			if a.Loops[loop].Line == none {
				continue
			}
			if start := a.Lines[a.Loops[loop].Line]; start.File == p.File && max(p.Declared, 1) <= start.Number &&
				start.Number <= number {
				header := p.line(start.Number)
				header.last = max(header.last, number)
				header.inLoops.add(a.stack, samples)
				if header.loops[loop] += 0; loop == a.sites[id].loop {
					header.loops[loop] += samples
				}
			}
		}
	}
}

func (a *annotation) listing(p *passage) document.Listing {
	listing := document.Listing{Function: p.Function, File: p.File, IsPython: p.isPython}
	source := &experiment.Source{}
	if i := slices.IndexFunc(a.Sources, func(s experiment.Source) bool { return s.File == p.File }); i >= 0 {
		source = &a.Sources[i]
	}
	numbers := slices.Sorted(maps.Keys(p.lines))
	first, last := min(cmp.Or(p.Declared, numbers[0]), numbers[0]), numbers[len(numbers)-1]
	const linesAfter = 2
	for _, excerpt := range source.Excerpts {
		for number := max(first, excerpt.First); number <= min(last+linesAfter, excerpt.First+len(excerpt.Lines)-1); number++ {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	var ends []int // of the loops that are open
	hasText := false
	for _, number := range slices.Compact(numbers) {
		text, isKept := source.Text(number)
		hasText = hasText || isKept
		line := document.ListedLine{Number: number, Text: text}
		ends = slices.DeleteFunc(ends, func(end int) bool { return end < number })
		if known := p.lines[number]; known != nil {
			line.Samples, line.Percent, line.Inclusive = known.own, a.share(known.own), a.share(known.inclusive.samples)
			line.Native = a.share(known.native)
			if line.Loop = a.loop(known); line.Loop != nil {
				ends = append(ends, line.Loop.Last)
			}
		}
		line.Depth = len(ends)
		listing.Lines, listing.Samples = append(listing.Lines, line), listing.Samples+line.Samples
	}
	listing.Percent = a.share(listing.Samples)
	switch {
	case p.isPython && !python.IsFile(p.File):
		listing.Remark = "This code was compiled from a string, or is frozen into the interpreter, so it has no file."
	case source.Problem != "":
		listing.Remark = "The file's text is not kept: " + source.Problem + ". Put it back, remove index.ap2, and report again."
	case !hasText:
		listing.Remark = "The experiment does not hold the text of this function."
	case source.Newer && p.isPython:
		listing.Remark = "The file has changed since the run began, so its lines may not be those that ran."
	case source.Newer:
		listing.Remark = "The file is newer than the binary, so its lines may not be those that ran."
	}
	return listing
}

func (a *annotation) loop(line *annotatedLine) *document.ListedLoop {
	if len(line.loops) == 0 {
		return nil
	}
	hottest := slices.MaxFunc(slices.Sorted(maps.Keys(line.loops)), func(a, b int32) int {
		return cmp.Compare(line.loops[a], line.loops[b])
	})
	loop := a.Loops[hottest]
	return &document.ListedLoop{Name: loop.Name, Last: line.last, Percent: a.share(line.inLoops.samples),
		Innermost: loop.Innermost, VectorBits: loop.VectorBits, Trips: a.trips[loop.Name], Limit: a.limitOf(hottest)}
}
