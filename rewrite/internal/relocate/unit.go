package relocate

import (
	"slices"

	"pat/internal/object/flow"
	"pat/internal/probe"
)

// A unit is the copy of a group of parts that jump into one another. Its offsets count from its own start.
type unit struct {
	code, tables Buffer
	alignment    int
	sites        []probe.Site
	entries      []entry
	returns      []entry
	frames       []frameRecord
	copies       []Copy
	spans        probe.Spans
	switches     []siteSwitch
	returning    int // the site whose switch leads back to the old code, so that calls must come by way of that; or none

	// What it takes to copy it again, and to decide on that.
	group                 flow.Addr
	targets               []*target
	instructions, promise int
	hasTwin               bool

	version      version
	versions     *versions // nil if it has no twin
	doors        []door
	burstLengths []uint16 // for each loop

	codeAt, tablesAt int64   // within the plan
	siteNumbers      []int32 // within the plan
}

// jumps returns the ways into the unit that are planted in the old code.
func (u *unit) jumps() []entry {
	if u.version != usualCopy {
		return nil
	}
	return slices.Concat(u.entries, u.returns)
}

// gather makes the unit from the code as it was laid out.
func (c *Copier) gather() (*unit, error) {
	u := &unit{alignment: 16, returning: flow.None, version: c.version}
	if c.aligned != nil {
		u.alignment = Alignment
	}
	for i := range c.parts {
		p := &c.parts[i]
		record := frameRecord{start: c.offset(p.start), end: c.offset(p.end), lsda: noLSDA}
		u.copies = append(u.copies, Copy{
			Extent{flow.Addr(record.start), uint64(record.end - record.start)}, Extent{p.Start, uint64(p.End - p.Start)},
			versionNames[c.version],
		})
		if p.FDE == nil {
			continue
		}
		if p.LSDA != nil {
			record.lsda = c.writeLSDA(p)
		}
		var err error
		if record.instructions, err = c.frameInstructions(p.FDE.CIE, p.start, p.end); err != nil {
			return nil, err
		}
		record.cie = p.FDE.CIE
		u.frames = append(u.frames, record)
	}
	for _, address := range c.Graph.Entries {
		if e := c.entries[address]; e != nil {
			e.offset, e.arrivalOffset = c.offset(c.labels[e.label]), c.offset(c.labels[e.arrival])
			u.entries = append(u.entries, *e)
		}
	}
	for _, e := range c.returns {
		e.arrivalOffset = c.offset(c.labels[e.arrival])
		u.returns = append(u.returns, *e)
	}
	u.spans, u.code = c.spans(), c.finish()
	u.tables = Buffer{Bytes: c.Tables.Bytes, fixups: c.resolveLabels(c.Tables.fixups)}
	return u, nil
}

func (a *assembler) spans() probe.Spans {
	var spans probe.Spans
	for _, o := range a.origins {
		span := probe.Span{New: uint64(a.offset(o.at)), Old: uint64(o.old), Probe: o.isProbe}
		if last := len(spans) - 1; last >= 0 && spans[last].New == span.New {
			spans = spans[:last]
		}
		if last := len(spans) - 1; last >= 0 && spans[last].Probe == span.Probe {
			if before := spans[last]; span.Probe && before.Old == span.Old || !span.Probe && span.New-before.New == span.Old-before.Old {
				continue
			}
		}
		spans = append(spans, span)
	}
	return spans
}
