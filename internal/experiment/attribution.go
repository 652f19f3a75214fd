package experiment

// Attribution says whose row the values of each context belong to.
type Attribution struct {
	// Groups holds the group of each function.
	Groups []string
	// Owners holds, for each context, the KindFunction context at or above it that stands for it,
	// or None where there is no function above. The owner's Ref is the function of the row.
	Owners []ContextID
}

// Attribute finds the owner of every context. That is the nearest frame, unless prune is set and the
// frame is in a system library: then it is the routine that user code called. A callback into user code
// owns itself again, and so does a wrapped call, which the runtime measured under its own name.
//
// Some stacks hold no user code: start-up, a library's own threads, those that were cut. There the
// owner is the outermost frame that has a group other than ETC, or else the nearest frame.
func (e *Experiment) Attribute(prune bool) Attribution {
	a := Attribution{Groups: e.Groups(), Owners: make([]ContextID, len(e.Contexts))}
	const (
		noUserCode = iota
		inUserCode
		inLibrary
	)
	states := make([]uint8, len(e.Contexts))
	for id, context := range e.Contexts {
		owner, state := ContextID(None), uint8(noUserCode)
		if context.Parent != None {
			owner, state = a.Owners[context.Parent], states[context.Parent]
		}
		if context.Kind == KindFunction {
			switch group := a.Groups[context.Ref]; {
			case group == GroupUser || !prune:
				owner, state = ContextID(id), inUserCode
			case state == noUserCode && group == GroupOther:
				owner = ContextID(id)
			case state != inLibrary || e.Functions[context.Ref].Group != "":
				owner, state = ContextID(id), inLibrary
			}
		}
		a.Owners[id], states[id] = owner, state
	}
	return a
}
