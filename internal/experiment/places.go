package experiment

import (
	"regexp"

	"pat/internal/python"
)

// Place is where in the user's own code a path waited, or held a lock. Absent parts are None.
type Place struct {
	Function int32 // as the machine runs it
	Written  int32 // that one, or the inlined one that the line lies in
	Line     int32
	Routine  int32 // the library routine that was called there
}

// The standard libraries of C++ and Rust are compiled into the program, but are no more its code than libc is.
// Nor are the headers through which it launches kernels.
var (
	standardName = regexp.MustCompile(`^<?(std|core|alloc|__gnu_cxx|Kokkos|cl|nvtx3)::|^__(gthread|libcpp|glibcxx|device_stub)_`)
	standardFile = regexp.MustCompile(`^/usr/include/|/include/c\+\+/|^/rustc/`)
)

func (e *Experiment) isUsers(a *Attribution, function int32) bool {
	f := &e.Functions[function]
	if e.IsPython(function) {
		return !python.IsStandard(e.Modules[f.Module].Path)
	}
	return a.Groups[function] == GroupUser && !standardName.MatchString(f.Name) &&
		(f.Line == None || !standardFile.MatchString(e.Lines[f.Line].File))
}

// PlaceOf returns the innermost place of a path. Below HeldBy, that is the holder's.
func (e *Experiment) PlaceOf(a *Attribution, id ContextID) Place {
	p := e.placeAmong(a, id, func(function int32) bool { return e.isUsers(a, function) })
	if p.Line != None {
		return p
	}
	// An extension with no lines says less than the script that called it, and the standard library more than nothing.
	for _, isWanted := range []func(int32) bool{func(f int32) bool { return e.IsPython(f) && e.isUsers(a, f) }, e.IsPython} {
		if script := e.placeAmong(a, id, isWanted); script.Function != None {
			return script
		}
	}
	return p
}

func (e *Experiment) placeAmong(a *Attribution, id ContextID, isWanted func(function int32) bool) Place {
	p := Place{None, None, None, None}
	for ; id > Root && !e.isHeldBy(id); id = e.Contexts[id].Parent {
		switch c := e.Contexts[id]; {
		case c.Kind == KindLine && p.Written == None && p.Line == None:
			p.Line = c.Ref
		case c.Kind != KindInline && !c.Kind.IsFunction():
		case !isWanted(c.Ref):
			if p.Written != None && c.Kind != KindInline {
				return p
			}
			if p.Written == None {
				p.Line = None
			}
			if p.Written == None && p.Routine == None && a.Owners[id] == id {
				p.Routine = c.Ref
			}
		default:
			if p.Function = c.Ref; p.Written == None {
				p.Written = c.Ref
			}
			if c.Kind != KindInline {
				return p
			}
		}
	}
	return p
}

// UsersPart cuts a path after the last of the user's own code. One that has none loses only its kernel or copy.
func (e *Experiment) UsersPart(a *Attribution, id ContextID) ContextID {
	host := id
	for end := id; id > Root; id = e.Contexts[id].Parent {
		switch c := e.Contexts[id]; {
		case c.Kind.IsOperation():
			end, host = c.Parent, c.Parent
		case c.Kind != KindInline && !c.Kind.IsFunction():
		case e.isUsers(a, c.Ref):
			return end
		default:
			end = c.Parent
		}
	}
	return host
}

// Waiter returns the path that waited, of one on which LockHeld lies. Any other path is returned as it is.
func (e *Experiment) Waiter(id ContextID) ContextID {
	for above := id; above > Root; above = e.Contexts[above].Parent {
		if e.isHeldBy(above) {
			return e.Contexts[above].Parent
		}
	}
	return id
}

func (e *Experiment) isHeldBy(id ContextID) bool {
	return e.Contexts[id].Kind == KindFunction && e.Functions[e.Contexts[id].Ref].Name == HeldBy
}
