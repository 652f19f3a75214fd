package experiment

import "cmp"

// Attribution says whose row the values of each context belong to.
type Attribution struct {
	// Groups holds the group of each function.
	Groups []string
	// Owners holds, for each context, the function's context at or above it that stands for it,
	// or None where there is no function above. The owner's Ref is the function of the row.
	Owners []ContextID
	// Frames is like Owners, but takes in the frames that are no functions, such as regions.
	Frames []ContextID

	contexts []Context
}

// Attribute finds the owner of every context. That is the nearest frame, unless prune is set and the
// frame is in a system library: then it is the routine that user code called. A callback into user code
// owns itself again, and so do a wrapped call and a traced function, which were measured under their own names.
//
// Python's interpreter works for the frame above it, and so do the routines that it calls for memory and strings.
//
// Some stacks hold no user code: start-up, a library's own threads, those that were cut. There the
// owner is the outermost frame that has a group other than ETC, or else the nearest frame.
func (e *Experiment) Attribute(prune bool) Attribution {
	a := Attribution{e.Groups(), make([]ContextID, len(e.Contexts)), make([]ContextID, len(e.Contexts)), e.Contexts}
	const (
		noUserCode = iota
		inUserCode
		inInterpreter
		inLibrary
	)
	states := make([]uint8, len(e.Contexts))
	for id, context := range e.Contexts {
		owner, frame, state := ContextID(None), ContextID(None), uint8(noUserCode)
		if context.Parent != None {
			owner, frame, state = a.Owners[context.Parent], a.Frames[context.Parent], states[context.Parent]
		}
		if context.Kind.IsFunction() {
			switch group := a.Groups[context.Ref]; {
			case group == GroupUser || !prune:
				owner, state = ContextID(id), inUserCode
			case e.Functions[context.Ref].Traced:
				owner, state = ContextID(id), inLibrary
			case state == noUserCode && (group == GroupOther || group == GroupPython):
				owner = ContextID(id)
			case group == GroupPython && state != inLibrary:
				state = inInterpreter
			case state == inInterpreter && servesInterpreter(&e.Functions[context.Ref], group):
				state = inLibrary
			case state != inLibrary || e.Functions[context.Ref].Group != "":
				owner, state = ContextID(id), inLibrary
			}
		}
		if owner == ContextID(id) || context.Kind.Info().Frame && !context.Kind.IsFunction() {
			frame = ContextID(id)
		}
		a.Owners[id], a.Frames[id], states[id] = owner, frame, state
	}
	return a
}

// Frame returns the step whose row takes a context's values, or else the root.
func (a *Attribution) Frame(id ContextID) Context { return a.contexts[max(a.Frames[id], Root)] }

// Group returns the group that a context's values count in: that of its frame.
func (a *Attribution) Group(id ContextID) string { return a.OwnGroup(a.Frame(id)) }

// OwnGroup returns the group of a step, whatever lies above it.
func (a *Attribution) OwnGroup(c Context) string {
	if c.Kind.IsFunction() {
		return a.Groups[c.Ref]
	}
	return cmp.Or(c.Kind.Info().Group, GroupOther)
}
