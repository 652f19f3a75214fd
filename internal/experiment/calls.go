package experiment

// Entries settles which entries to parallel regions count as calls. None do, except where they are all that is
// left of a function's calls because the rest of it was inlined. Then those that started its most frequent region do.
type Entries struct {
	e       *Experiment
	entered map[int]bool      // by function
	starts  map[int32]float64 // by region
	chosen  map[int]int32     // a region, by function
}

// NewEntries is for the Calls of one PE or process.
func (e *Experiment) NewEntries() *Entries {
	return &Entries{e, map[int]bool{}, map[int32]float64{}, map[int]int32{}}
}

// Add takes in a value of Calls.
func (n *Entries) Add(id ContextID, amount float64, byWorker bool) {
	switch context := n.e.Contexts[id]; {
	case context.Kind.IsFunction() && amount > 0:
		n.entered[int(context.Ref)] = true
	case context.Kind == KindParallel && !byWorker:
		region, function := context.Ref, n.e.Parallels[context.Ref].Function
		n.starts[region] += amount
		if best, found := n.chosen[function]; !found || n.starts[region] > n.starts[best] ||
			n.starts[region] == n.starts[best] && region < best {
			n.chosen[function] = region
		}
	}
}

// IsExtra tells, once all have been added, whether a value is an entry to a region that is no call.
func (n *Entries) IsExtra(id ContextID, byWorker bool) bool {
	context := n.e.Contexts[id]
	if context.Kind != KindParallel {
		return false
	}
	function := n.e.Parallels[context.Ref].Function
	return byWorker || n.entered[function] || n.chosen[function] != context.Ref
}
