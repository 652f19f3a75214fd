package experiment

import (
	"cmp"

	"pat/internal/paths"
)

// Source is what is kept of one source file: the stretches that hold hot functions.
type Source struct {
	File     string    `json:"File"`              // as in Lines
	Path     string    `json:"Path,omitempty"`    // where it was looked for, if File is relative
	Newer    bool      `json:"Newer,omitempty"`   // than the binary, so its lines may have moved
	Problem  string    `json:"Problem,omitempty"` // why nothing of it is kept, such as "it does not exist"
	Excerpts []Excerpt `json:"Excerpts"`          // in order, and apart
}

// Excerpt is consecutive lines, without their ends.
type Excerpt struct {
	First int      `json:"First"` // the number of Lines[0]
	Lines []string `json:"Lines"`
}

// Location returns where the file was read.
func (s *Source) Location() string { return cmp.Or(s.Path, s.File) }

// Text returns a line, if it is kept.
func (s *Source) Text(number int) (string, bool) {
	for _, excerpt := range s.Excerpts {
		if within(number-excerpt.First, len(excerpt.Lines)) {
			return excerpt.Lines[number-excerpt.First], true
		}
	}
	return "", false
}

// Passage is a function as it was written: one for all the places where it was inlined.
type Passage struct {
	Function string
	File     string
	Declared int // the line, or 0 where that is unknown or in another file
}

// Compare orders passages as they stand in their files.
func (p Passage) Compare(other Passage) int {
	return cmp.Or(cmp.Compare(p.File, other.File), p.Declared-other.Declared, cmp.Compare(p.Function, other.Function))
}

// PassageAt returns the passage that holds a KindLine context.
func (e *Experiment) PassageAt(line ContextID) Passage {
	passage := Passage{File: e.Lines[e.Contexts[line].Ref].File}
	for id := line; id != Root; id = e.Contexts[id].Parent {
		if c := e.Contexts[id]; c.Kind.Info().Table == FunctionTable {
			function := e.Functions[c.Ref]
			if passage.Function = function.Name; function.Line != None && e.Lines[function.Line].File == passage.File {
				passage.Declared = e.Lines[function.Line].Number
			}
			break
		}
	}
	return passage
}

// UserLine is the nearest line of the user's own at or above a context.
type UserLine struct {
	Context ContextID // of KindLine, or None
	Calls   bool      // the context lies in a function that the line called
}

// UserLines finds the user's line for each context. What was inlined from a system header is part of that line.
func (e *Experiment) UserLines() []UserLine {
	isOwn := make([]bool, len(e.Lines))
	for i, line := range e.Lines {
		isOwn[i] = line.Number > 0 && !paths.IsSystemHeader(line.File)
	}
	owners, lines := e.Attribute(false), make([]UserLine, len(e.Contexts))
	pruned := e.Attribute(true)
	for id, c := range e.Contexts {
		if c.Parent == None {
			lines[id].Context = None
			continue
		}
		if lines[id] = lines[c.Parent]; c.Kind.IsFunction() {
			// The interpreter's work is the line's own.
			lines[id].Calls = lines[id].Calls || pruned.Owners[id] == ContextID(id) || !e.IsPython(e.Contexts[pruned.Owners[id]].Ref)
		} else if c.Kind == KindLine && isOwn[c.Ref] && owners.OwnGroup(e.Contexts[max(owners.Owners[id], Root)]) == GroupUser {
			lines[id] = UserLine{Context: ContextID(id)}
		}
	}
	return lines
}
