package unwind

// An LSDA is laid out as: header, call sites, actions, types, exception specifications. Only the call sites
// have a stated length. The rest is found by following each call site's chain of actions, whose filters
// count types backwards from the type base and specifications forwards from it.

import (
	"errors"
	"fmt"
)

// LSDA tells a personality routine where an exception lands in one FDE's code.
//
// Actions and Specs hold only offsets into themselves and indexes into Types, so they can be copied as they are.
type LSDA struct {
	Address, End Addr // its extent; with clang's basic-block sections, it may share its tail with others
	CallSites    []CallSite
	Actions      []byte
	TypeEncoding Encoding // Omit when there is no type table
	// Types[i] is what filter i+1 catches: 0 for anything, else a type or, under an Indirect encoding, its slot.
	// The file holds them in the opposite order, ending at TypeBase.
	Types    []Addr
	TypeBase Addr
	Specs    []byte // the exception specifications, which start at TypeBase
}

// CallSite is a range of code whose calls may throw. In C++, a throw from outside every range ends the program.
type CallSite struct {
	Start, End Addr
	LandingPad Addr   // 0 when the exception just passes through
	Action     uint64 // 1 + an offset into Actions, or 0 for a mere clean-up
}

// ParseLSDA reads an FDE's LSDA. The data starts at f.LSDA and may run on past its end.
func (f *FDE) ParseLSDA(data []byte) (*LSDA, error) {
	r := reader{data: data, base: f.LSDA}
	lsda := &LSDA{Address: f.LSDA}
	padBase := f.Start
	if encoding := Encoding(r.byte()); encoding != Omit {
		padBase = r.pointer(encoding)
	}
	if lsda.TypeEncoding = Encoding(r.byte()); lsda.TypeEncoding != Omit {
		distance := r.uleb()
		lsda.TypeBase = r.address() + Addr(distance)
	}
	encoding := Encoding(r.byte())
	sites := r.part(r.uleb())
	lsda.readCallSites(&sites, encoding, f, padBase)
	r.fail(sites.err)
	filters := lsda.readActions(&r)
	lsda.readTypes(&r, filters)
	if r.err != nil {
		return nil, fmt.Errorf("the exception table at %v is damaged: %w", f.LSDA, r.err)
	}
	return lsda, nil
}

func (l *LSDA) readCallSites(r *reader, encoding Encoding, f *FDE, padBase Addr) {
	for previous := f.Start; r.more(); {
		site := CallSite{Start: f.Start + Addr(r.number(encoding))}
		site.End = site.Start + Addr(r.number(encoding))
		if pad := r.number(encoding); pad != 0 {
			site.LandingPad = padBase + Addr(pad)
		}
		site.Action = r.uleb()
		if site.Start < previous || site.End < site.Start || site.End > f.End {
			// The stated length may span the tables of a function's other sections. These have a base for
			// their landing pads, and a personality routine never reads so far.
			if padBase != f.Start || previous == f.End {
				r.err = nil
				return
			}
			r.fail(fmt.Errorf("the call site at %v is out of place", site.Start))
		}
		l.CallSites = append(l.CallSites, site)
		previous = site.End
	}
}

// readActions finds the end of the action table, and returns the filters that it uses.
func (l *LSDA) readActions(r *reader) (filters []int64) {
	start, end := r.at, r.at
	seen := map[int]bool{}
	for _, site := range l.CallSites {
		for next := int64(site.Action) - 1; site.Action != 0 && r.err == nil; {
			if next < 0 {
				r.fail(errors.New("an action lies before the action table"))
			}
			if r.seek(int64(start) + next); seen[r.at] {
				break
			}
			seen[r.at] = true
			filters = append(filters, r.sleb())
			link := r.at
			distance := r.sleb()
			end = max(end, r.at)
			if distance == 0 {
				break
			}
			next = int64(link-start) + distance
		}
	}
	l.Actions, l.End = r.data[start:end:end], r.base+Addr(end)
	return filters
}

func (l *LSDA) readTypes(r *reader, filters []int64) {
	if l.TypeEncoding == Omit {
		return
	}
	r.seek(int64(l.TypeBase - r.base))
	base, end := r.at, r.at
	var count uint64
	seen := map[int]bool{}
	for _, filter := range filters {
		if filter >= 0 {
			count = max(count, uint64(filter))
			continue
		}
		for r.seek(int64(base) - filter - 1); r.err == nil && !seen[r.at]; {
			seen[r.at] = true
			index := r.uleb()
			count, end = max(count, index), max(end, r.at)
			if index == 0 {
				break
			}
		}
	}
	size := l.TypeEncoding.Size()
	if size == 0 || count > uint64(base/size) {
		r.fail(fmt.Errorf("it has no room for %d types", count))
		return
	}
	for i := range int(count) {
		r.seek(int64(base - (i+1)*size))
		l.Types = append(l.Types, r.pointer(l.TypeEncoding))
	}
	if end >= base {
		l.Specs = r.data[base:end:end]
	}
	l.End = max(l.End, r.base+Addr(end))
}
