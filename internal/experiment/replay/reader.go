package replay

import (
	"container/heap"
	"errors"
	"iter"
	"time"

	"pat/internal/experiment"
)

// cursor reads a log at its caller's pace.
type cursor struct {
	log   experiment.Log
	piece []experiment.Event
	pull  func() ([]experiment.Event, bool)
	stop  func()
	err   error
}

var errStopped = errors.New("the log was left unread")

func newCursor(l experiment.Log) *cursor {
	c := &cursor{log: l}
	c.pull, c.stop = iter.Pull(func(yield func([]experiment.Event) bool) {
		c.err = l.Read(func(events []experiment.Event) error {
			if !yield(events) {
				return errStopped
			}
			return nil
		})
	})
	return c
}

// peek returns nil at the end. The event is valid until the peek after the next skip.
func (c *cursor) peek() *experiment.Event {
	for isMore := true; len(c.piece) == 0; {
		if c.piece, isMore = c.pull(); !isMore {
			return nil
		}
	}
	return &c.piece[0]
}

func (c *cursor) skip() { c.piece = c.piece[1:] }

// call is a Call with all that the replay knows of it. Its start, and then its end, take the rank's shift as they are reached.
type call struct {
	Call
	rank    *rank
	details []detail
	first   [1]detail     // saves most calls an allocation
	polled  time.Duration // in the polls that found nothing, just before it
	inside  time.Duration // for which the thread had been in MPI with no break, as it began

	receipts []*receipt
	meetings []*meeting
	lacks    int // those of the two that are not there yet
	doubts   int // its messages whose other ends are not known yet

	waits [2]wait // for a sender or a member; for a receiver
}

type detail struct {
	experiment.Envelope
	Kind    experiment.EventKind
	Amount  int64
	receipt *receipt // ties the end of a receive to its posting
}

// action is the start or the end of a call, at the time that the log gives.
type action struct {
	call  *call
	time  time.Duration
	isEnd bool
}

// lane gives the actions of one thread.
type lane struct {
	*cursor
	action
	isPoll []bool // by context

	entered, left time.Duration // the latest stretch of calls with no break
}

// pause is the least time between two calls that is work, or a break.
const pause = 500 * time.Nanosecond

// polling is a loop that has found nothing yet.
type polling struct {
	start, end, waited time.Duration
	spins              int64 // the latest polls, with no pause
	signs              int   // of work since the last: one for a sample, and two for a call
}

// add takes in a poll, and returns the waiting before it. A loop that mostly works is not one that waits. But one that spins,
// and then stands still with no sure sign of work, has only lost its core.
func (p *polling) add(e *experiment.Event) (before time.Duration) {
	const manySpins = 16
	gap := e.Start - p.end
	if p.waited > 0 && (gap < pause || p.spins >= manySpins && p.signs < 2) {
		p.waited += gap
	}
	if p.signs = 0; gap >= pause {
		p.spins = 0
	}
	p.spins += max(e.Amount, 1)
	if p.waited < (e.Start-p.start)/4 {
		p.start, p.waited = e.Start, 0
	}
	before = min(p.waited, e.Start-p.start)
	p.end, p.waited = e.End(), before+e.Length
	return before
}

func (l *lane) advance() {
	if l.call != nil && !l.isEnd {
		l.time, l.isEnd = l.call.End, true
		return
	}
	var c *call
	var loop polling
	var polled time.Duration
	for e := l.peek(); e != nil; e = l.peek() {
		if c != nil && (!e.Kind.HasEnvelope() || e.Start != c.Start) {
			break
		}
		switch {
		case e.Kind.IsStretch():
			if polled = 0; int(e.Context) < len(l.isPoll) && l.isPoll[e.Context] {
				polled = loop.add(e)
			} else {
				loop.signs += 2
			}
		case e.Kind == experiment.Sample:
			loop.signs++
		case e.Kind == experiment.Sleep && loop.waited > 0:
			loop.waited += time.Duration(e.Amount)
		case e.Kind.HasEnvelope():
			if c == nil {
				c = &call{Call: Call{e.Start, e.End(), l.log.Process, l.log.Thread, e.Context}, polled: polled}
				c.details = c.first[:0]
			}
			c.details = append(c.details, detail{Envelope: e.Envelope, Kind: e.Kind, Amount: e.Amount})
		}
		l.skip()
	}
	if l.action = (action{call: c}); c != nil {
		if c.since()-l.left > 10*pause {
			l.entered = c.since()
		}
		l.time, l.left, c.inside = c.Start, c.End, c.Start-l.entered
	}
}

// pollsOf says which contexts are calls that return at once, whether they have found anything or not.
func pollsOf(e *experiment.Experiment) []bool {
	isPoll := make([]bool, len(e.Contexts))
	for id, c := range e.Contexts {
		isPoll[id] = c.Kind.IsFunction() && experiment.IsMPIPoll(e.Functions[c.Ref].Name)
	}
	return isPoll
}

// earliest is a heap of things that happen.
type earliest[T interface{ when() time.Duration }] []T

func (h earliest[T]) Len() int           { return len(h) }
func (h earliest[T]) Less(i, j int) bool { return h[i].when() < h[j].when() }
func (h earliest[T]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *earliest[T]) Push(item any)     { *h = append(*h, item.(T)) }
func (h *earliest[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func (a action) when() time.Duration { return a.time }

// reader gives the actions of a process, and can look ahead for the end of a receive.
type reader struct {
	lanes  earliest[*lane]
	ahead  []action
	posted map[uint64]*receipt // by request
	err    error
}

func (r *reader) add(c *cursor, isPoll []bool) {
	l := &lane{cursor: c, isPoll: isPoll}
	if l.advance(); l.call != nil {
		heap.Push(&r.lanes, l)
	} else if l.err != nil {
		r.err = l.err
	}
}

// next returns an action with no call at the end.
func (r *reader) next() (a action) {
	if len(r.ahead) == 0 {
		return r.read()
	}
	a, r.ahead[0], r.ahead = r.ahead[0], action{}, r.ahead[1:]
	return a
}

// lookFor reads on until a receive has ended, unless that is far off.
func (r *reader) lookFor(receipt *receipt) {
	const furthest = 1 << 15
	for receipt.outcome == unknown && len(r.lanes) > 0 && len(r.ahead) < furthest {
		r.ahead = append(r.ahead, r.read())
	}
}

func (r *reader) read() action {
	if len(r.lanes) == 0 {
		return action{}
	}
	l := r.lanes[0]
	a := l.action
	if l.advance(); l.call != nil {
		heap.Fix(&r.lanes, 0)
	} else if heap.Pop(&r.lanes); l.err != nil {
		r.err = l.err
	}
	for i := range a.call.details {
		r.tie(&a.call.details[i], a)
	}
	return a
}

func (r *reader) tie(d *detail, a action) {
	switch kind, isEnd := d.Kind, a.isEnd; {
	case !isEnd && kind == experiment.Post:
		if d.receipt = new(receipt); r.posted == nil {
			r.posted = map[uint64]*receipt{}
		}
		r.posted[d.Request] = d.receipt
	case !isEnd && kind == experiment.MissedReceives: // which counts those that ended in the pause
		for _, receipt := range r.posted {
			receipt.outcome = void
		}
		clear(r.posted)
	case isEnd && d.Request != 0 && (kind == experiment.Receive || kind == experiment.Probe || kind == experiment.Cancel):
		if d.receipt = r.posted[d.Request]; d.receipt == nil {
			return
		}
		if d.receipt.outcome, d.receipt.took = received, d.Envelope; kind == experiment.Cancel {
			d.receipt.outcome = void
		}
		if kind != experiment.Probe {
			d.receipt.ender = a.call
			delete(r.posted, d.Request)
		}
	}
}
