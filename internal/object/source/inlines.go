package source

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/reader"
)

// Function is a function of the source.
type Function struct {
	Name      string
	Qualified string // with its namespaces, classes and modules
	Symbol    string // its link name, or Name
	Declared  Place
}

// Call is a call that was inlined.
type Call struct {
	Function
	Site   Place
	Column int // of the site, or 0
}

// attrOldLinkageName came before dwarf.AttrLinkageName.
const attrOldLinkageName dwarf.Attr = 0x2007

// maxOriginSteps bounds a chain of entries that describe one function.
const maxOriginSteps = 16

func (u *Units) subprogramAt(address uint64) (*unit, *subprogram, error) {
	unit, found := u.ranges.find(address)
	if !found {
		return nil, nil, nil
	}
	outline, err := unit.outline()
	s, _ := outline.functions.find(address)
	return unit, s, err
}

// Function describes the function whose machine code holds an address.
func (u *Units) Function(address uint64) (Function, error) {
	_, s, err := u.subprogramAt(address)
	if s == nil {
		return Function{}, err
	}
	return u.describe(cmp.Or(s.host, s.offset))
}

// Calls returns the inlined calls that an address lies within, outermost first.
func (u *Units) Calls(address uint64) ([]Call, error) {
	unit, s, err := u.subprogramAt(address)
	if s == nil {
		return nil, err
	}
	tree, err := s.inlined()
	if err != nil {
		return nil, err
	}
	lines, _ := unit.lines() // Line reports the error
	var calls []Call
	for _, node := range slices.Backward(reader.InlineStack(tree, address)) {
		origin, isLocal := node.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !isLocal {
			return calls, ErrShared
		}
		fn, err := u.describe(origin)
		if err != nil {
			return calls, err
		}
		file, _ := node.Val(dwarf.AttrCallFile).(int64)
		line, _ := node.Val(dwarf.AttrCallLine).(int64)
		column, _ := node.Val(dwarf.AttrCallColumn).(int64)
		calls = append(calls, Call{fn, lines.place(file, line), int(column)})
	}
	return calls, nil
}

// readInlined returns a function's tree of inlined calls. godwarf.LoadTree would also load every variable, and
// never ends on a damaged file whose entries refer to one another in a circle.
func (u *Units) readInlined(offset dwarf.Offset) (*godwarf.Tree, error) {
	entries := u.data.Reader()
	entries.Seek(offset)
	entry, err := entries.Next()
	root := &godwarf.Tree{Entry: entry, Tag: dwarf.TagSubprogram, Offset: offset}
	if entry == nil || !entry.Children {
		return root, err
	}
	for parents := []*godwarf.Tree{root}; len(parents) > 0; {
		if entry, err = entries.Next(); entry == nil {
			return root, err
		}
		parent := parents[len(parents)-1]
		switch entry.Tag {
		case 0:
			parents = parents[:len(parents)-1]
			continue
		case dwarf.TagInlinedSubroutine:
			node := &godwarf.Tree{Entry: entry, Tag: entry.Tag, Offset: entry.Offset}
			if node.Ranges, err = u.codeOf(entry); err != nil {
				return root, err
			}
			parent.Children = append(parent.Children, node)
			parent = node
		case dwarf.TagLexDwarfBlock:
		default:
			entries.SkipChildren()
			continue
		}
		if entry.Children {
			if parents = append(parents, parent); len(parents) > maxDepth {
				return root, errTooDeep
			}
		}
	}
	return root, nil
}

// describe gathers what is spread over a function's entry, its abstract origin and its declaration. After
// link-time optimisation these lie in different units, each with its own list of files.
func (u *Units) describe(offset dwarf.Offset) (Function, error) {
	if known, found := u.described.Load(offset); found {
		return known.(Function), nil
	}
	var fn Function
	var declared struct {
		unit       *unit
		file, line int64
	}
	entries := u.data.Reader()
	at := offset
	for step := 0; ; step++ {
		entries.Seek(at)
		entry, err := entries.Next()
		if entry == nil || step == maxOriginSteps {
			return Function{}, cmp.Or(err, errors.New("a function's description leads nowhere"))
		}
		name, _ := entry.Val(dwarf.AttrName).(string)
		symbol, _ := cmp.Or(entry.Val(dwarf.AttrLinkageName), entry.Val(attrOldLinkageName)).(string)
		line, _ := entry.Val(dwarf.AttrDeclLine).(int64)
		fn.Name, fn.Symbol, declared.line = cmp.Or(fn.Name, name), cmp.Or(fn.Symbol, symbol), cmp.Or(declared.line, line)
		if file, has := entry.Val(dwarf.AttrDeclFile).(int64); has && declared.unit == nil {
			declared.unit, declared.file = u.holding(at), file
		}
		next, more := cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		if !more {
			break
		}
		at = next
	}
	if fn.Symbol = cmp.Or(fn.Symbol, fn.Name); fn.Symbol == "" {
		return Function{}, ErrShared
	}
	if declared.unit != nil {
		lines, _ := declared.unit.lines() // with no files, the place is empty
		fn.Declared = lines.place(declared.file, declared.line)
	}
	if fn.Qualified = fn.Name; fn.Symbol == fn.Name {
		outline, _ := u.holding(at).outline() // with no scopes, the name stays plain
		fn.Qualified = outline.qualify(fn.Name, at)
	}
	u.described.Store(offset, fn)
	return fn, nil
}
