package source

import (
	"debug/dwarf"
	"errors"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
)

// maxDepth bounds the nesting of entries.
const maxDepth = 2000

var errTooDeep = errors.New("its entries nest without end")

// outline is where the functions and scopes of a unit are.
type outline struct {
	functions ranges[*subprogram]
	scopes    []scope // by offset
}

type subprogram struct {
	offset  dwarf.Offset
	host    dwarf.Offset // for what the compiler outlined, the function that it is nested in
	inlined func() (*godwarf.Tree, error)
}

// scope is a namespace, class or module.
type scope struct {
	name       string
	start, end dwarf.Offset // of its own entry, and of the last function within
	parent     int
}

// readOutline returns what it could read, even with an error.
func (u *Units) readOutline(unit *dwarf.Entry) (*outline, error) {
	o := &outline{}
	if unit.Tag == dwarf.TagSkeletonUnit || unit.Val(attrGNUSplitName) != nil {
		return o, ErrSplit
	}
	defer func() { o.functions.sort() }()
	reader := u.data.Reader()
	reader.Seek(unit.Offset)
	type level struct {
		scope    int
		function dwarf.Offset
	}
	for levels := []level{{scope: -1}}; ; {
		entry, err := reader.Next()
		if entry == nil || err != nil {
			return o, err
		}
		outer := levels[len(levels)-1]
		inner := level{scope: outer.scope, function: outer.function}
		switch entry.Tag {
		case 0:
			if len(levels) <= 2 {
				return o, nil
			}
			levels = levels[:len(levels)-1]
			continue
		case dwarf.TagSubprogram:
			if err := u.addSubprogram(o, entry, outer.function); err != nil {
				return o, err
			}
			inner.function = entry.Offset
		case dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType, dwarf.TagModule:
			if entry.Children {
				inner.scope = len(o.scopes)
				o.scopes = append(o.scopes, scope{name: scopeName(entry), start: entry.Offset, parent: outer.scope})
			}
		}
		for i := inner.scope; i >= 0 && entry.Tag == dwarf.TagSubprogram; i = o.scopes[i].parent {
			o.scopes[i].end = entry.Offset
		}
		switch {
		case len(levels) > maxDepth:
			return o, errTooDeep
		case !entry.Children && len(levels) == 1:
			return o, nil
		case entry.Tag == dwarf.TagInlinedSubroutine,
			entry.Tag == dwarf.TagSubprogram && entry.Val(dwarf.AttrDeclaration) != nil:
			reader.SkipChildren()
		case entry.Children:
			levels = append(levels, inner)
		}
	}
}

func (u *Units) addSubprogram(o *outline, entry *dwarf.Entry, outer dwarf.Offset) error {
	if entry.Val(dwarf.AttrLowpc) == nil && entry.Val(dwarf.AttrRanges) == nil {
		return nil
	}
	code, err := u.codeOf(entry)
	s := &subprogram{offset: entry.Offset}
	if entry.Val(dwarf.AttrArtificial) != nil {
		s.host = outer
	}
	s.inlined = sync.OnceValues(func() (*godwarf.Tree, error) { return u.readInlined(s.offset) })
	o.functions.add(code, s)
	return err
}

func scopeName(entry *dwarf.Entry) string {
	if name, _ := entry.Val(dwarf.AttrName).(string); name != "" {
		return emptyArguments(name)
	}
	if entry.Tag == dwarf.TagNamespace {
		return "(anonymous namespace)"
	}
	return "{unnamed}"
}

func emptyArguments(name string) string {
	if at := strings.IndexByte(name, '<'); at > 0 && strings.HasSuffix(name, ">") && !strings.HasPrefix(name, "operator") {
		return name[:at] + "<>"
	}
	return name
}

// qualify puts before a function's name those of the scopes that its entry lies in.
func (o *outline) qualify(name string, offset dwarf.Offset) string {
	steps := []string{emptyArguments(name)}
	last := sort.Search(len(o.scopes), func(i int) bool { return o.scopes[i].start > offset }) - 1
	for i := last; i >= 0; i = o.scopes[i].parent {
		if offset <= o.scopes[i].end {
			steps = append(steps, o.scopes[i].name)
		}
	}
	slices.Reverse(steps)
	return strings.Join(steps, "::")
}
