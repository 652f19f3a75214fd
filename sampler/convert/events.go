package convert

// A log stays in its raw file, and its entries are paired each time that it is read. A first reading, while the file's
// nodes are at hand, learns what they mean, and when those calls end that outlast a piece.

import (
	"fmt"
	"math"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

func (r *recording) logs(name string) (logs []experiment.Log) {
	meanings, interrupted := map[uint32]meaning{}, r.interrupted
	for i := range r.raw.Threads {
		if r.raw.Threads[i].Log.IsEmpty() {
			continue
		}
		l := &threadLog{raw: r.raw.Threads[i].Log, thread: int32(i), meanings: meanings, nsPerTick: r.nsPerTick,
			ends: map[int64]time.Duration{}, entries: math.MaxInt64, name: name, end: r.process.Lifetime(), stop: largestAmount}
		if r.raw.LogStoppedTicks != 0 {
			l.stop = l.duration(int64(r.raw.LogStoppedTicks - r.raw.StartTicks))
			l.end, r.process.LogEnd = l.stop, l.stop
		}
		if l.raw.IsFull {
			l.end = 0
		}
		first, count := pairer{threadLog: l, recording: r}, 0
		err := first.run(func(events []experiment.Event) error { count += len(events); return interrupted() })
		if l.entries = first.seen; err != nil {
			r.raw.Damaged("its log cannot be read again")
		} else if count > 0 {
			logs = append(logs, experiment.Log{Thread: l.thread, Read: func(visit func([]experiment.Event) error) error {
				return (&pairer{threadLog: l}).run(func(events []experiment.Event) error {
					if err := interrupted(); err != nil {
						return err
					}
					return visit(events)
				})
			}})
		}
	}
	return logs
}

type threadLog struct {
	raw       xf.Log
	name      string
	thread    int32
	nsPerTick float64
	end, stop time.Duration // open calls last until the first at least; nothing lies beyond the second
	entries   int64         // a process that runs may add more

	meanings map[uint32]meaning
	ends     map[int64]time.Duration // by the number of the entry that began the call
}

func (l *threadLog) duration(ticks int64) time.Duration {
	return time.Duration(min(max(float64(ticks)*l.nsPerTick+0.5, 0), largestAmount))
}

// meaning is what a node stands for in a log.
type meaning struct {
	context experiment.ContextID
	body    int32 // the parallel region that it is, or None
	thread  int32
	kind    xf.Kind // 0 for a node that is not there
	isLoop  bool
	sample  experiment.EventKind // what a sample of it is
}

func (r *recording) meaningOf(id uint32) meaning {
	node := r.raw.NodeAt(uint64(id))
	if node == xf.None {
		return meaning{}
	}
	n := &r.raw.Nodes[node]
	m := meaning{kind: n.Kind, thread: n.Thread, body: experiment.None, sample: experiment.Sample}
	switch n.Kind {
	case xf.KindParallel:
		m.context = r.regionContext(n)
	case xf.KindShare:
		wait := r.binaries.wrapped.namedFunction(experiment.OpenMPWait, experiment.GroupOpenMP, 0)
		if region := r.raw.NodeAt(n.Key); r.isKind(region, xf.KindParallel) {
			m.context = r.belowFunction(r.regionContext(&r.raw.Nodes[region]), wait)
		}
	case xf.KindWait:
		if m.context = r.placeContext(r.raw.NodeAt(n.Key)); n.Value(xf.WaitCause) == int64(xf.CauseSleep) {
			m.sample = experiment.Sleep
		}
	default:
		m.context = r.contextOf(node)
	}
	c := r.Contexts[m.context]
	if m.isLoop = c.Kind == experiment.KindLoop; c.Kind == experiment.KindParallel {
		m.body = c.Ref
	}
	return m
}

// pairer makes events of entries. Whatever those say, the events nest: time never goes back, and an end also ends the
// calls inside it, which an exception or a longjmp has left.
type pairer struct {
	*threadLog
	recording *recording // in the first reading

	events  []experiment.Event
	open    []openCall
	details []experiment.Event // of the open calls
	now     time.Duration
	seen    int64
}

type openCall struct {
	meaning
	node    uint32
	entry   int64
	start   time.Duration
	event   int // in the piece; or None
	details int // where its own begin
	isPart  bool
}

func (p *pairer) run(visit func([]experiment.Event) error) (err error) {
	readError := p.raw.Expand(func(entry *xf.Entry) bool {
		if entry.Kind.IsTimed() {
			p.now = max(p.now, p.duration(entry.Number))
		}
		if p.seen == p.entries || p.now > p.stop {
			return false
		}
		if p.seen++; len(p.events) >= experiment.EventsInPiece && entry.Kind.IsTimed() && entry.Kind != xf.EntryEnd {
			err = p.flush(visit)
		}
		p.take(entry)
		return err == nil
	})
	if readError != nil {
		return fmt.Errorf("%s: %w; report again once nothing changes it", p.name, readError)
	}
	if err != nil {
		return err
	}
	p.now = min(max(p.now, p.end), p.stop)
	p.endFrom(0)
	return p.flush(visit)
}

func (p *pairer) flush(visit func([]experiment.Event) error) error {
	for i := len(p.open) - 1; i >= 0 && (p.open[i].event != experiment.None || p.open[i].isPart); i-- {
		if c := &p.open[i]; !c.isPart {
			p.events[c.event].Length, c.event = max(p.ends[c.entry]-c.start, 0), experiment.None
		}
	}
	piece := p.events
	p.events = p.events[:0]
	return visit(piece)
}

func (p *pairer) meaningOf(id uint32) meaning {
	m, isKnown := p.meanings[id]
	if !isKnown && p.recording != nil {
		m = p.recording.meaningOf(id)
		p.meanings[id] = m
	}
	return m
}

func (p *pairer) take(entry *xf.Entry) {
	amount := amount(entry.Operands[0])
	switch kind := entry.Kind; {
	case kind == xf.EntryBegin || kind == xf.EntryEnd:
		for depth := len(p.open) - 1; depth >= 0; depth-- {
			if p.open[depth].node == entry.Subject { // none is open twice
				p.endFrom(depth)
				break
			}
		}
		if kind == xf.EntryBegin {
			p.begin(entry.Subject)
		}
	case kind == xf.EntrySample:
		if m := p.meaningOf(entry.Subject); m.kind != 0 {
			p.events = append(p.events, experiment.Event{Kind: m.sample, Start: p.now, Context: m.context, Amount: amount})
		}
	case kind == xf.EntryPause:
		p.events = append(p.events, experiment.Event{Kind: experiment.Pause, Start: p.now, Amount: int64(p.duration(amount))})
	case kind == xf.EntryPolls:
		if last := len(p.events) - 1; last >= 0 && p.events[last].Kind == experiment.Call {
			p.events[last].Kind, p.events[last].Amount = experiment.Polls, entry.Number
		}
	case kind <= xf.EntryMissedCollectives && len(p.open) > 0:
		p.details = append(p.details, p.detailOf(entry))
	}
}

func (p *pairer) detailOf(entry *xf.Entry) experiment.Event {
	e := experiment.Event{Kind: experiment.FileRead + experiment.EventKind(entry.Kind-xf.EntryRead),
		Context: p.open[len(p.open)-1].context, Amount: amount(entry.Operands[0])}
	if !e.Kind.HasEnvelope() {
		e.Context = p.meaningOf(entry.Subject).context
		return e
	}
	e.Envelope = experiment.Envelope{Peer: int32(min(entry.Subject, experiment.MaxPEs)) - 1, Tag: int32(entry.Number),
		Communicator: entry.Operands[1], Request: entry.Operands[2]}
	if e.Kind == experiment.Collective {
		e.Tag, e.Size, e.Rank = 0, max(e.Tag, 1), int32(min(entry.Operands[4], math.MaxInt32))
		e.Operation = experiment.Operation(min(entry.Operands[3], uint64(experiment.LastOperation)))
	}
	return e
}

func (p *pairer) begin(node uint32) {
	c := openCall{meaning: p.meaningOf(node), node: node, entry: p.seen, start: p.now, event: experiment.None, details: len(p.details)}
	if c.kind == 0 {
		return
	}
	// A part that the compiler split off a function is no call of its own, nor is a traced body inside its region.
	if c.isPart = c.isLoop; len(p.open) > 0 && c.kind != xf.KindParallel {
		outer := &p.open[len(p.open)-1]
		c.isPart = c.isPart || outer.context == c.context || c.body != experiment.None && outer.body == c.body
	}
	if !c.isPart {
		e := experiment.Event{Start: p.now, Context: c.context}
		switch {
		case c.kind == xf.KindShare:
			e.Kind = experiment.TeamHalt
		case c.kind == xf.KindParallel && c.thread == p.thread:
			e.Kind = experiment.Team
		case c.kind == xf.KindParallel:
			e.Kind = experiment.TeamPart
		}
		c.event, p.events = len(p.events), append(p.events, e)
	}
	p.open = append(p.open, c)
}

func (p *pairer) endFrom(depth int) {
	for len(p.open) > depth {
		c := &p.open[len(p.open)-1]
		place, details := len(p.events), p.details[c.details:]
		if c.event != experiment.None {
			place, p.events[c.event].Length = c.event+1, p.now-c.start
		} else if p.recording != nil && !c.isPart {
			p.ends[c.entry] = p.now
		}
		for i := range details {
			details[i].Start, details[i].Length = c.start, p.now-c.start
		}
		p.events = slices.Insert(p.events, place, details...)
		p.open, p.details = p.open[:len(p.open)-1], p.details[:c.details]
	}
}
