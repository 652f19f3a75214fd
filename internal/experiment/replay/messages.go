package replay

// Messages with one sender, receiver, communicator and tag do not overtake each other. So the Nth send on such a channel
// belongs to the Nth receive, in the order in which they were posted. That is not always the order in which they ended, and
// a wildcard's channel is known only then.

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"pat/internal/experiment"
)

type channelKey struct {
	communicator  uint64
	from, to, tag int32
}

func (k *rank) keyFrom(e experiment.Envelope) channelKey {
	if e.Tag != experiment.SignalTag {
		e.Tag = max(e.Tag, experiment.None)
	}
	return channelKey{e.Communicator, e.Peer, k.pe, e.Tag}
}

func (key channelKey) isSignal() bool { return key.tag == experiment.SignalTag }

// channel holds the sends or else the receives, whichever are ahead.
type channel struct {
	sent, claimed int64
	sends         []*send
	receipts      []*receipt
	probed        *receipt // has been seen, and is the next to be received
}

type send struct {
	call     *call // that began it
	key      channelKey
	place    int64
	bytes    int64
	ender    *call // that ended it
	receiver *call // that posted its receive
	isKnown  bool  // the receiver, or that there is none

	ready time.Duration // when both ends had been posted
	// The calls that completed the requests of its two ends, and one that took it while the first was not known.
	completer, taker, doubter *call
	isUnderWay                bool // it has a request that is not complete
}

type receipt struct {
	outcome outcome
	took    experiment.Envelope

	poster, takenBy *call
	ender           *call      // of its request, which may be known before it is reached
	serial          uint64     // rises with posting
	key             channelKey // has wildcards until it has a place
	place           int64
	hasPlace        bool

	send    *send
	isKnown bool  // the send, or that there is none
	waiter  *call // that lacks it
}

type outcome uint8

const (
	unknown outcome = iota
	received
	void // it took no message, or none that still has to be counted
)

func (r *replay) channel(key channelKey) *channel {
	ch := r.channels[key]
	if ch == nil {
		ch = new(channel)
		r.channels[key] = ch
	}
	return ch
}

// tidy drops a channel that holds nothing, once there are many: some programs never use a tag twice.
func (r *replay) tidy(key channelKey, ch *channel) {
	const kept = 1 << 12
	if len(r.channels) > kept && ch.sent == ch.claimed && ch.probed == nil {
		delete(r.channels, key)
	}
}

func (r *replay) isRunning(pe int32) bool { return r.running[pe] > 0 }

func (r *replay) send(k *rank, c *call, d *detail) {
	s := &send{call: c, key: channelKey{d.Communicator, k.pe, d.Peer, d.Tag}, bytes: d.Amount, isUnderWay: d.Request != 0}
	if k.underWay++; d.Request != 0 {
		k.sends[d.Request] = s
	} else if !s.key.isSignal() {
		s.endIn(c)
	}
	ch := r.channel(s.key)
	s.place, ch.sends = ch.sent, append(ch.sends, s)
	ch.sent++
	r.match(s.key, ch)
}

// match pairs what a channel holds, and gives up on what the other side has gone past.
func (r *replay) match(key channelKey, ch *channel) {
	for {
		hasSend, hasReceipt := len(ch.sends) > 0, len(ch.receipts) > 0
		switch {
		case hasSend && hasReceipt && ch.sends[0].place == ch.receipts[0].place:
			r.answer(ch.receipts[0], ch.sends[0])
			r.deliver(takeFirst(&ch.sends), takeFirst(&ch.receipts))
		case hasSend && ch.sends[0].place < ch.claimed && (!hasReceipt || ch.sends[0].place < ch.receipts[0].place):
			r.deliver(takeFirst(&ch.sends), nil)
		case hasReceipt && (ch.receipts[0].place < ch.sent || !r.isRunning(key.from)):
			r.answer(takeFirst(&ch.receipts), nil)
		case hasSend && !r.isRunning(key.to):
			r.deliver(takeFirst(&ch.sends), nil)
		default:
			r.tidy(key, ch)
			return
		}
	}
}

func takeFirst[T any](queue *[]*T) *T {
	first := (*queue)[0]
	if (*queue)[0] = nil; len(*queue) == 1 {
		*queue = (*queue)[:0]
	} else {
		*queue = (*queue)[1:]
	}
	return first
}

// deliver tells a send of its receive, or that it has none.
func (r *replay) deliver(s *send, receipt *receipt) {
	k := s.call.rank
	if k.underWay--; k.underWay == k.allowed/2 {
		r.wake(k)
	}
	if s.isKnown = true; receipt != nil {
		s.receiver, s.taker, s.ready = receipt.poster, receipt.ender, max(s.call.Start, receipt.poster.Start)
	} else if !s.key.isSignal() {
		r.unmatched++
	}
	if s.ender != nil {
		s.ender.doubts--
		s.endIn(s.ender)
	}
}

func (s *send) endIn(c *call) {
	if !s.isKnown {
		s.ender = c
		c.doubts++
	} else if s.ender = nil; s.receiver != nil {
		c.mayWaitFor(s.receiver, s.receiver.Start, experiment.LateReceiverTime)
		if s.taker != nil {
			c.waitForProgress(s.taker, s, experiment.LateReceiverTime)
		}
	}
}

// complete and arriveIn, in either order, find whether a receive waited for the sender to complete its request.
func (s *send) complete(c *call) {
	if s.completer, s.isUnderWay = c, false; s.doubter != nil {
		s.doubter.doubts--
		s.arriveIn(s.doubter)
	}
}

func (s *send) arriveIn(c *call) {
	if s.completer != nil {
		c.waitForProgress(s.completer, s, experiment.LateSenderTime)
	} else if s.isUnderWay && s.bytes > surelyEager {
		s.doubter = c
		c.doubts++
	}
}

// answer tells a receive of its send, or that it has none.
func (r *replay) answer(receipt *receipt, s *send) {
	if receipt.isKnown {
		return
	}
	if receipt.send, receipt.isKnown = s, true; s == nil && !receipt.key.isSignal() {
		r.unmatched++
	}
	if c := receipt.waiter; c != nil {
		c.lacks--
		r.wake(c.rank)
	}
}

func (r *replay) post(k *rank, c *call, d *detail) {
	k.serial++
	receipt := d.receipt
	receipt.poster, receipt.serial, receipt.key = c, k.serial, k.keyFrom(d.Envelope)
	k.posts[receipt.key] = append(k.posts[receipt.key], receipt)
}

func (k *rank) withdraw(post *receipt) {
	posts := k.posts[post.key]
	switch at := slices.Index(posts, post); {
	case at < 0:
	case len(posts) == 1:
		delete(k.posts, post.key)
	case at == 0:
		k.posts[post.key] = posts[1:]
	default:
		k.posts[post.key] = slices.Delete(posts, at, at+1)
	}
}

func (r *replay) receive(k *rank, c *call, d *detail) {
	key, own := k.keyFrom(d.Envelope), d.receipt
	if own == nil {
		own = &receipt{poster: c, serial: k.serial + 1}
	}
	if !own.hasPlace {
		r.place(k, own, key, d.Kind == experiment.Probe && d.receipt == nil)
	}
	if d.Kind == experiment.Receive {
		own.takenBy = c
	}
	if c.receipts = append(c.receipts, own); !own.isKnown && own.waiter == nil {
		own.waiter = c
		c.lacks++
	}
}

// place puts a receive in its channel, behind all that were posted before it and belong there.
func (r *replay) place(k *rank, own *receipt, key channelKey, onlyLooks bool) {
	k.withdraw(own)
	for _, earlier := range k.postedBefore(own, key) {
		k.withdraw(earlier)
		if earlier.outcome != void {
			r.claim(earlier, key)
		}
	}
	if r.claim(own, key); onlyLooks {
		r.channel(key).probed = own
	}
}

func (k *rank) postedBefore(own *receipt, key channelKey) (found []*receipt) {
	if len(k.posts) == 0 {
		return nil
	}
	for _, from := range []int32{key.from, experiment.None} {
		for _, tag := range []int32{key.tag, experiment.None} {
			for _, post := range k.posts[channelKey{key.communicator, from, key.to, tag}] {
				if post.serial >= own.serial {
					break
				}
				// One that never ends would have had this message, had it not had an earlier one.
				if k.lookFor(post); post.outcome == void || post.outcome == received && k.keyFrom(post.took) == key ||
					post.outcome == unknown && post.key == key {
					found = append(found, post)
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b *receipt) int { return cmp.Compare(a.serial, b.serial) })
	return slices.Compact(found)
}

// claim gives a receive the next message of a channel.
func (r *replay) claim(own *receipt, key channelKey) {
	ch := r.channel(key)
	own.key, own.hasPlace = key, true
	if probed := ch.probed; probed != nil {
		own.send, own.isKnown, ch.probed = probed.send, true, nil
		return
	}
	own.place, ch.receipts = ch.claimed, append(ch.receipts, own)
	ch.claimed++
	r.match(key, ch)
}

func (r *replay) cancel(k *rank, d *detail) {
	if d.receipt != nil {
		k.withdraw(d.receipt)
	}
	s := k.sends[d.Request]
	if delete(k.sends, d.Request); s == nil || s.isKnown {
		return
	}
	ch := r.channel(s.key)
	at := slices.Index(ch.sends, s)
	for _, later := range ch.sends[at:] {
		later.place--
	}
	ch.sends = slices.Delete(ch.sends, at, at+1)
	ch.sent--
	k.underWay--
}

func (r *replay) miss(k *rank, d *detail) {
	key := k.keyFrom(d.Envelope)
	if d.Kind == experiment.MissedSends {
		key.from, key.to = key.to, key.from
		r.channel(key).sent += d.Amount
	} else if ch := r.channel(key); ch.probed != nil {
		ch.claimed, ch.probed = ch.claimed+d.Amount-1, nil
	} else {
		ch.claimed += d.Amount
	}
	r.match(key, r.channel(key))
}

// hangUp gives up on what waits for a PE that has ended. The order is fixed, so that an index is.
func (r *replay) hangUp() {
	for _, key := range slices.SortedFunc(maps.Keys(r.channels), func(a, b channelKey) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to), cmp.Compare(a.tag, b.tag), cmp.Compare(a.communicator, b.communicator))
	}) {
		r.match(key, r.channels[key])
	}
}
