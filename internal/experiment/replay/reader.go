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

	receipts []*receipt
	meetings []*meeting
	lacks    int // those of the two that are not there yet
	doubts   int // its sends whose receives are not known yet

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
}

func (l *lane) advance() {
	if l.call != nil && !l.isEnd {
		l.time, l.isEnd = l.call.End, true
		return
	}
	var c *call
	var polled time.Duration
	var poll experiment.ContextID
	for e := l.peek(); e != nil; e = l.peek() {
		if c != nil && (!e.Kind.HasEnvelope() || e.Start != c.Start) {
			break
		}
		switch {
		case e.Kind == experiment.Polls:
			poll, polled = e.Context, polled+e.Length
		case e.Kind.IsStretch():
			if e.Context != poll {
				polled = 0
			}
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
		l.time = c.Start
	}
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

func (r *reader) add(c *cursor) {
	l := &lane{cursor: c}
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
		r.tie(&a.call.details[i], a.isEnd)
	}
	return a
}

func (r *reader) tie(d *detail, isEnd bool) {
	switch kind := d.Kind; {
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
			delete(r.posted, d.Request)
		}
	}
}
