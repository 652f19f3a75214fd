package advice

import (
	"path"
	"regexp"
	"strings"

	"pat/internal/experiment"
	"pat/reports/internal/document"
	"pat/reports/internal/table"
)

const none = experiment.None

// spot is a place in user code. Absent parts are none.
type spot struct {
	function int32 // as the machine runs it
	written  int32 // that one, or the inlined one that the line lies in
	line     int32
}

// site is what a context inherits from the path above it. Absent parts are none.
type site struct {
	spot                 // in the nearest user function
	caller         int32 // the context from which that was called
	inlined        int32 // the innermost function, inlined or not
	leaf           int32 // the innermost function that was called, in a library too
	loop           int32
	region         int32
	routine        int32 // the library function that user code called
	file           int32
	peer           int32
	call           int32 // the index in calls, inside a call that the runtime wrapped
	activity       experiment.Activity
	small          bool // the messages here are small
	cut            bool
	belowGenerated bool // the cut is at generated code
	transfer       bool // inside a system call for I/O
}

// callKey tells apart the wrapped calls. A collective and the wait before it are one.
type callKey struct {
	spot
	name string
	file int32
}

// call is the totals of a wrapped call at one place.
type call struct {
	callKey
	activity     experiment.Activity
	isCollective bool
	callSums
}

type callSums struct{ seconds, waiting, calls, messages, smallMessages, bytes float64 }

var systemCallName = regexp.MustCompile(
	`^_*(GI_+)?(libc_)?(p?(read|write)v?|open(at)?|close|lseek|f(data)?sync)(64)?(_nocancel)?$`)

// locate describes every context, and lists the wrapped calls.
func (r *run) locate() {
	attribution := r.Attribute(true)
	r.groups = attribution.Groups
	activities := make([]experiment.Activity, len(r.Functions))
	r.findPackaged()
	r.locatePython()
	for i := range r.Functions {
		activities[i] = r.activityOf(int32(i))
	}
	calls, regions, peers := map[callKey]int32{}, r.Innermost(experiment.KindParallel), r.Innermost(experiment.KindPeer)
	r.sites = make([]site, len(r.Contexts))
	for id, context := range r.Contexts {
		if context.Parent == none {
			r.sites[id] = site{spot: spot{none, none, none}, caller: none, inlined: none, leaf: none, loop: none, region: none, routine: none,
				file: none, peer: none, call: none, activity: experiment.InLibrary}
			continue
		}
		s := r.sites[context.Parent]
		if attribution.Owners[id] == int32(id) {
			s.enter(context, activities[context.Ref])
		} else {
			r.descend(&s, context)
		}
		if context.Kind.IsFunction() {
			s.leaf = context.Ref
			s.transfer = s.activity == experiment.InIO && (s.transfer || systemCallName.MatchString(r.Functions[context.Ref].Name))
		}
		if s.routine != none && s.call == none && r.Functions[s.routine].Group != "" {
			s.call = r.callAt(s, calls)
		}
		s.region, s.peer = regions[id], peers[id]
		r.sites[id] = s
	}
	r.setImportsApart()
}

func (s *site) enter(frame experiment.Context, a experiment.Activity) {
	s.activity, s.routine, s.call, s.file = a, frame.Ref, none, none
	if a == experiment.InUserCode {
		s.spot, s.inlined, s.caller, s.loop, s.routine = spot{frame.Ref, frame.Ref, none}, frame.Ref, frame.Parent, none, none
	}
}

func (r *run) descend(s *site, context experiment.Context) {
	switch own := s.activity == experiment.InUserCode; context.Kind {
	case experiment.KindLine:
		// A line in a header, such as one of std::vector, seldom is what a user wants to edit.
		if own && (s.line == none || !isHeader(r.Lines[context.Ref].File)) {
			s.written, s.line = s.inlined, context.Ref
		}
	case experiment.KindInline:
		s.inlined = context.Ref
	case experiment.KindLoop:
		if own {
			s.loop = context.Ref
		}
	case experiment.KindCut:
		s.cut = r.Labels[context.Ref] != experiment.CutAtThreadEnd
		s.belowGenerated = r.Labels[context.Ref] == experiment.CutGenerated
	case experiment.KindFile:
		s.file, s.call = context.Ref, none
	case experiment.KindSize:
		s.small = int(context.Ref) < len(experiment.SizeBins) && experiment.SizeBins[context.Ref] <= smallMessage
	}
}

func isHeader(file string) bool {
	extension := path.Ext(file)
	return extension == "" || extension == ".tcc" || strings.HasPrefix(extension, ".h")
}

func (r *run) callAt(s site, known map[callKey]int32) int32 {
	key := callKey{s.spot, strings.TrimSuffix(r.Functions[s.routine].Name, "(sync)"), s.file}
	index, found := known[key]
	if !found {
		c := call{callKey: key, activity: experiment.FunctionActivity(r.Functions[s.routine].Group, key.name)}
		if s.activity == experiment.InMPIWait {
			c.activity = experiment.FunctionActivity(experiment.GroupMPI, key.name)
		}
		c.isCollective = c.activity == experiment.InMPI && table.IsCollective(key.name)
		index, known[key], r.calls = int32(len(r.calls)), int32(len(r.calls)), append(r.calls, c)
	}
	if c := &r.calls[index]; c.activity == experiment.InMPI && key.name != r.Functions[s.routine].Name {
		c.isCollective = true // as a wait for a non-blocking one is
	}
	return index
}

// place is nil outside user code. Without a line of its own, a spot has that of its function.
func (r *run) place(s spot) *document.Place {
	if s.function == none {
		return nil
	}
	if s.line == none {
		return r.placeOf(int(s.function), r.Functions[s.function].Line)
	}
	return r.placeOf(int(s.written), int(s.line))
}

func (r *run) placeOf(function, line int) *document.Place {
	place := &document.Place{Function: r.Functions[function].Name}
	if line != none {
		place.File, place.Line = r.Lines[line].File, r.Lines[line].Number
	}
	return place
}
