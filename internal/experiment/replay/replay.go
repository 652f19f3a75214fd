// Package replay goes through the logs of all ranks side by side, as the job went. It matches their messages and
// collectives, and from that puts their clocks right and finds their waits and the critical path.
//
// A rank's events are taken in order until one needs something that another rank has yet to reach. So no clock need be
// right, and only the messages that are under way are in memory.
package replay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pat/internal/experiment"
)

// Call is a call of MPI. Its times are since Run.Start.
type Call struct {
	Start, End time.Duration
	Process    int
	Thread     int32
	Context    experiment.ContextID
}

// Message is one that has both ends: the call that began the send, and the one that ended the receive.
type Message struct {
	Send, Receive Call
	Bytes         int64
	Tag           int32
}

// Messages visits those of an experiment, as they arrive in each rank.
func Messages(ctx context.Context, e *experiment.Experiment, visit func(Message)) error {
	if e.Run.Trace == nil || e.Run.Trace.Messages == 0 {
		return nil
	}
	logs, err := e.Logs()
	if err != nil {
		return err
	}
	return (&replay{e: e, onMessage: visit}).run(ctx, logs)
}

type replay struct {
	e *experiment.Experiment

	// Any of these may be nil.
	onMessage func(Message)
	onWaits   func(*call)
	bounds    *bounds

	takesSteps bool // it delays a rank's clock for a message that would arrive too soon
	worst      time.Duration
	matched    int64
	unmatched  int64

	ranks    []*rank
	running  map[int32]int // processes, by PE
	hasEnded bool          // a PE, since the channels were last looked through
	ready    []*rank
	channels map[channelKey]*channel
	meetings map[meetingKey]*meeting
}

// rank is a process, with the calls of its threads in one order.
type rank struct {
	reader
	process int
	pe      int32

	serial uint64 // of its latest posting
	shift  time.Duration
	steps  []experiment.Step

	posts    map[channelKey][]*receipt // by what they take, which may have wildcards; until they have a place in a channel
	sends    map[uint64]*send          // by request
	parts    map[uint64]*meeting       // likewise
	met      map[uint64]int64          // collectives, by communicator
	doubtful []*call                   // that have ended, until all their waits are known

	waiting           *call // that cannot end yet
	underWay, allowed int   // messages that it has sent
	isReady, isDone   bool
	usesMPI           bool
}

func (r *replay) run(ctx context.Context, logs []experiment.Log) error {
	r.running, r.channels, r.meetings = map[int32]int{}, map[channelKey]*channel{}, map[meetingKey]*meeting{}
	isPoll := pollsOf(r.e)
	for _, l := range logs {
		if len(r.ranks) == 0 || r.ranks[len(r.ranks)-1].process != l.Process {
			r.addRank(l.Process)
		}
		if int(l.Thread) < len(r.e.Processes[l.Process].Threads) {
			c := newCursor(r.e.Aligned(l))
			defer c.stop()
			r.ranks[len(r.ranks)-1].add(c, isPoll)
		}
	}
	for turns := 0; len(r.ready) > 0 || r.unblock(); turns++ {
		k := r.ready[0]
		r.ready, k.isReady = r.ready[1:], false
		if r.advance(k); k.err != nil {
			return k.err
		}
		if turns%1024 == 0 || k.isReady {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	for _, k := range r.ranks {
		r.settle(k, 0)
	}
	return nil
}

func (r *replay) addRank(process int) {
	const ahead = 1024
	k := &rank{process: process, pe: int32(r.e.Processes[process].PE), allowed: ahead, posts: map[channelKey][]*receipt{},
		sends: map[uint64]*send{}, parts: map[uint64]*meeting{}, met: map[uint64]int64{}}
	r.running[k.pe]++
	r.ranks = append(r.ranks, k)
	r.wake(k)
}

func (r *replay) wake(k *rank) {
	if !k.isReady && !k.isDone {
		k.isReady, r.ready = true, append(r.ready, k)
	}
}

// advance takes a rank as far as it can go, or a good way.
func (r *replay) advance(k *rank) {
	for range 4096 {
		if k.waiting != nil {
			if k.waiting.lacks > 0 {
				return
			}
			r.leave(k, k.waiting)
			k.waiting = nil
		}
		if k.underWay >= k.allowed {
			return
		}
		switch a := k.next(); {
		case a.call == nil:
			r.finish(k)
			return
		case a.isEnd:
			r.await(k, a.call)
			k.waiting = a.call
		default:
			r.enter(k, a.call)
		}
	}
	r.wake(k)
}

// unblock finds a way on when no rank can move. Some may only be far ahead. Otherwise they wait for a rank that did not
// record, or not at that time.
func (r *replay) unblock() bool {
	if r.hasEnded {
		r.hasEnded = false
		if r.hangUp(); len(r.ready) > 0 {
			return true
		}
	}
	var first *rank
	for _, k := range r.ranks {
		if k.waiting == nil && !k.isDone {
			k.allowed *= 2
			r.wake(k)
		} else if k.waiting != nil && (first == nil || givesUpSooner(k.waiting, first.waiting)) {
			first = k
		}
	}
	if len(r.ready) > 0 || first == nil {
		return len(r.ready) > 0
	}
	for _, m := range first.waiting.meetings {
		r.close(m)
	}
	for _, receipt := range first.waiting.receipts {
		r.answer(receipt, nil)
	}
	return true
}

func givesUpSooner(a, b *call) bool {
	return cmp.Or(cmp.Compare(min(len(b.meetings), 1), min(len(a.meetings), 1)), cmp.Compare(a.End, b.End)) < 0
}

func (r *replay) enter(k *rank, c *call) {
	c.rank, k.usesMPI = k, true
	c.Start += k.shift
	for i := range c.details {
		switch d := &c.details[i]; d.Kind {
		case experiment.Send:
			r.send(k, c, d)
		case experiment.Post:
			r.post(k, c, d)
		case experiment.Collective:
			r.arrive(k, c, d)
		case experiment.MissedSends, experiment.MissedReceives:
			r.miss(k, d)
		case experiment.MissedCollectives:
			k.met[d.Communicator] += d.Amount
		}
	}
}

// await finds out what a call needs of others in order to end.
func (r *replay) await(k *rank, c *call) {
	for i := range c.details {
		switch d := &c.details[i]; d.Kind {
		case experiment.Receive, experiment.Probe:
			r.receive(k, c, d)
		case experiment.Complete:
			if s := k.sends[d.Request]; s != nil {
				s.endIn(c)
				s.complete(c)
			} else if m := k.parts[d.Request]; m != nil {
				m.endIn(c)
			}
			delete(k.sends, d.Request)
			delete(k.parts, d.Request)
		case experiment.Cancel:
			r.cancel(k, d)
		}
	}
}

func (r *replay) leave(k *rank, c *call) {
	c.End += k.shift
	for _, receipt := range c.receipts {
		if s := receipt.send; s != nil && s.key.isSignal() {
			c.mayWaitFor(s.call, s.call.Start, experiment.LateSenderTime)
		} else if s != nil {
			r.follow(c, s.call, experiment.LateSenderTime)
			r.bounds.add(s.call, c)
		}
	}
	for _, m := range c.meetings {
		r.part(m, c)
	}
	for _, receipt := range c.receipts {
		if s := receipt.send; s != nil && receipt.takenBy == c && !s.key.isSignal() {
			s.arriveIn(c)
			if r.matched++; r.onMessage != nil {
				r.onMessage(Message{s.call.Call, c.Call, s.bytes, receipt.key.tag})
			}
		}
	}
	c.receipts, c.meetings, c.details, c.first = nil, nil, nil, [1]detail{} // or each call would keep all before it alive
	if r.onWaits != nil {
		k.doubtful = append(k.doubtful, c)
		const most = 1 << 14
		r.settle(k, most)
	}
}

// follow takes note that a call cannot have ended before another began.
func (r *replay) follow(c, cause *call, metric experiment.Metric) {
	if early := cause.Start - c.End; early >= 0 && cause.rank != c.rank {
		if r.worst = max(r.worst, early+1); r.takesSteps {
			// With some room, a clock that keeps falling behind takes fewer steps. No round trip is as short as two of these.
			const room = 32 * time.Nanosecond
			k := c.rank
			k.steps = append(k.steps, experiment.Step{At: c.End - k.shift - r.e.Offset(k.process), Shift: k.shift + early + room})
			k.shift, c.End = k.shift+early+room, c.End+early+room
		}
	}
	c.waitFor(cause, cause.Start, metric)
}

// settle passes on the calls whose waits are known, and enough others to leave only so many.
func (r *replay) settle(k *rank, most int) {
	settled := slices.IndexFunc(k.doubtful, func(c *call) bool { return c.doubts > 0 })
	if settled < 0 {
		settled = len(k.doubtful)
	}
	settled = max(settled, len(k.doubtful)-most)
	for _, c := range k.doubtful[:settled] {
		r.onWaits(c)
	}
	if clear(k.doubtful[:settled]); settled == len(k.doubtful) {
		k.doubtful = k.doubtful[:0]
	} else {
		k.doubtful = k.doubtful[settled:]
	}
}

func (r *replay) finish(k *rank) {
	k.isDone, r.hasEnded = true, true
	r.running[k.pe]--
}
