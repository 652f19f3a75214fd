package experiment

// Numbering says what the numbers in a block stand for. A block keeps those of the part that it was made in, so joining
// parts need not read it.
type Numbering struct {
	FirstProcess int
	Contexts     []ContextID
	Counters     []Metric
}

// Then returns the numbering that does this one and then the next.
func (n Numbering) Then(next Numbering) Numbering {
	both := Numbering{n.FirstProcess + next.FirstProcess, make([]ContextID, len(n.Contexts)), make([]Metric, len(n.Counters))}
	for i, context := range n.Contexts {
		both.Contexts[i] = next.Contexts[context]
	}
	for i, counter := range n.Counters {
		both.Counters[i] = next.Counters[counter-FirstCounter]
	}
	return both
}

// Of returns a part's block as the whole sees it.
func (n Numbering) Of(block Block) Block { return renumbered{block, n} }

// Renumber changes a part's values into the whole's.
func (n Numbering) Renumber(values []Value) {
	for i := range values {
		values[i].Context = n.Contexts[values[i].Context]
		if metric := values[i].Metric; metric >= FirstCounter {
			values[i].Metric = n.Counters[metric-FirstCounter]
		}
	}
}

// Log does the same for a log.
func (n Numbering) Log(l Log) Log {
	l.Process += n.FirstProcess
	return l.Changed(func(e *Event) { e.Context = n.Contexts[e.Context] })
}

type renumbered struct {
	block Block
	Numbering
}

func (r renumbered) Values(visit func(int, []Value) error) error {
	var copied []Value
	return r.block.Values(func(process int, values []Value) error {
		copied = append(copied[:0], values...)
		r.Renumber(copied)
		return visit(r.FirstProcess+process, copied)
	})
}

func (r renumbered) Timelines(visit func(int, Timeline) error) error {
	var copied []TimedSample
	return r.block.Timelines(func(process int, timeline Timeline) error {
		copied = append(copied[:0], timeline.Samples...)
		for i := range copied {
			copied[i].Context = r.Contexts[copied[i].Context]
		}
		return visit(r.FirstProcess+process, Timeline{timeline.BinWidth, copied})
	})
}

func (r renumbered) Logs() ([]Log, error) {
	logs, err := r.block.Logs()
	for i, l := range logs {
		logs[i] = r.Log(l)
	}
	return logs, err
}
