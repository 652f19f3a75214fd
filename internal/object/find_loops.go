package object

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pat/internal/text"
)

var (
	loopName    = regexp.MustCompile(`^(.+)\.LOOP\.(\d+)(?:\.li\.(\d+)|\.at\.(0x[0-9a-f]+))?$`)
	fileAndLine = regexp.MustCompile(`^(.*[^:]):(\d+)$`)
)

// FindLoops returns the loops that a user means by a word:
//
//	relax                  all the loops of a function, named in any way that Find takes
//	relax.LOOP.2.li.340    one of them; the part after the number may be left out
//	grid.c:340             all that were made of the loop statement on this line
//
// It returns no loops and no error when this file has no such function or source file.
func (f *File) FindLoops(word string) ([]*Loop, error) {
	if match := fileAndLine.FindStringSubmatch(word); match != nil {
		line, _ := strconv.Atoi(match[2])
		return f.loopsAtLine(match[1], line)
	}
	function, wanted := word, func(*Loop) bool { return true }
	if match := loopName.FindStringSubmatch(word); match != nil {
		function, wanted = match[1], func(l *Loop) bool { return f.answersTo(l, match[2], match[3], match[4]) }
	}
	var found []*Loop
	var problem error
	for _, fn := range f.Find(function) {
		loops := f.Loops(fn)
		found = append(found, slices.DeleteFunc(slices.Clone(loops.All), func(l *Loop) bool { return !wanted(l) })...)
		switch {
		case loops.Problem != nil:
			problem = fmt.Errorf("the loops of %s cannot be found: %w", fn.Name(), loops.Problem)
		case len(loops.All) == 0:
			problem = fmt.Errorf("the machine code of %s has no loops; the compiler may have unrolled or replaced them", fn.Name())
		default:
			problem = fmt.Errorf("there is no loop %s; the loops of %s are %s", word, fn.Name(), listLoops(loops.All))
		}
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, problem
}

// answersTo checks the line or address in a name as well as the number, since that changes when a program is rebuilt.
func (f *File) answersTo(loop *Loop, number, line, address string) bool {
	switch {
	case number != strconv.Itoa(loop.Number):
		return false
	case line == "":
		return address == "" || address == loop.Address.String()
	}
	// The line depends on whether the source could be read, then and now.
	return line == strconv.Itoa(loop.Place.Line) || line == strconv.Itoa(loop.testLine) ||
		len(f.loopStatements(loop.Place.File)) == 0
}

func listLoops(loops []*Loop) string {
	const most = 8
	var names []string
	for _, loop := range loops {
		names = append(names, loop.Name)
	}
	return text.Few(names, most, " and %d more")
}

func (f *File) loopsAtLine(file string, line int) (found []*Loop, err error) {
	const near = 100 // lines; a loop statement may have no code of its own, but its body has
	units := f.debug.units()
	if units == nil {
		return nil, nil
	}
	suffix, known := "/"+strings.TrimLeft(filepath.Clean("/"+file), "/"), false
	inFile := func(p Place) bool { return strings.HasSuffix(p.File, suffix) || p.File == suffix[1:] }
	isNear := func(p Place) bool {
		known = known || inFile(p)
		return p.Line > line-near && p.Line < line+near && inFile(p)
	}
	var nearest *Loop
	for _, fn := range f.Functions() {
		if !slices.ContainsFunc(fn.Parts, func(part Part) (holds bool) {
			f.readDebug(func() (err error) {
				holds, err = units.AnyLine(uint64(part.Start), uint64(part.End), isNear)
				return err
			})
			return holds
		}) {
			continue
		}
		for _, loop := range f.Loops(fn).All {
			if inFile(loop.Place) && loop.Place.Line == line {
				found = append(found, loop)
			} else if inFile(loop.Place) && (nearest == nil || distance(loop, line) < distance(nearest, line)) {
				nearest = loop
			}
		}
	}
	switch {
	case len(found) > 0 || !known:
		return found, nil
	case nearest != nil:
		return nil, fmt.Errorf("no loop of the machine code starts at %s:%d; the nearest is at line %d", file, line, nearest.Place.Line)
	}
	return nil, fmt.Errorf("no loop starts at or near %s:%d; the compiler may have unrolled or replaced it", file, line)
}

func distance(loop *Loop, line int) int { return max(loop.Place.Line-line, line-loop.Place.Line) }
