package replay

// A correct program gets on even if every collective makes its members wait for each other. So here they all do, and by the
// time that one ends, all that it may have waited for are known.

import (
	"cmp"
	"slices"
	"time"

	"pat/internal/experiment"
)

type meetingKey struct {
	communicator uint64
	serial       int64
}

// meeting is one collective, with the calls that began it in each member.
type meeting struct {
	key meetingKey
	experiment.Envelope
	members []*call // by start, once it is closed
	hub     *call   // the root, or else the first process
	waiters []*call

	isClosed bool
	isEmpty  bool // some member may have needed nothing of another
}

// flow says who needs whom.
type flow uint8

const (
	unsure flow = iota // each may need any
	allToAll
	fromRoot
	toRoot
)

var flows = [experiment.LastOperation + 1]flow{
	experiment.Barrier: allToAll, experiment.Finalize: allToAll, experiment.Allreduce: allToAll, experiment.Allgather: allToAll,
	experiment.Alltoall: allToAll, experiment.ReduceScatterBlock: allToAll,
	experiment.Bcast: fromRoot, experiment.Scatter: fromRoot, experiment.Scatterv: fromRoot,
	experiment.Reduce: toRoot, experiment.Gather: toRoot, experiment.Gatherv: toRoot,
}

func (r *replay) arrive(k *rank, c *call, d *detail) {
	key := meetingKey{d.Communicator, k.met[d.Communicator]}
	k.met[d.Communicator]++
	m := r.meetings[key]
	if m == nil {
		m = &meeting{key: key, Envelope: d.Envelope, isEmpty: d.Operation == experiment.Scatterv}
		r.meetings[key] = m
	}
	m.members = append(m.members, c)
	if isRoot := m.Peer == k.pe; isRoot || m.Peer == experiment.None && (m.hub == nil || c.Process < m.hub.Process) {
		m.hub = c
	}
	if d.Amount == 0 && d.Operation != experiment.Barrier && d.Operation != experiment.Finalize {
		m.isEmpty = m.isEmpty || flows[d.Operation] != fromRoot || m.hub == c
	}
	if d.Request != 0 {
		k.parts[d.Request] = m
	} else {
		m.endIn(c)
	}
	if len(m.members) >= int(m.Size) {
		r.close(m)
	}
}

func (m *meeting) endIn(c *call) {
	if c.meetings = append(c.meetings, m); !m.isClosed {
		m.waiters = append(m.waiters, c)
		c.lacks++
	}
}

func (r *replay) close(m *meeting) {
	if m.isClosed {
		return
	}
	m.isClosed = true
	delete(r.meetings, m.key)
	slices.SortStableFunc(m.members, func(a, b *call) int { return cmp.Compare(a.Start, b.Start) })
	for _, c := range m.waiters {
		c.lacks--
		r.wake(c.rank)
	}
	m.waiters = nil
}

// part ends a call's part in a collective.
func (r *replay) part(m *meeting, c *call) {
	flow, isHub := flows[m.Operation], m.hub != nil && m.hub.rank == c.rank
	needed := m.members
	if flow == fromRoot && (isHub || m.hub == nil) || flow == toRoot && !isHub {
		return
	} else if flow == fromRoot {
		needed = []*call{m.hub}
	}
	if flow == unsure || m.isEmpty {
		inTime, _ := slices.BinarySearchFunc(needed, c.End, func(c *call, t time.Duration) int { return cmp.Compare(c.Start, t) })
		if inTime > 0 {
			c.waitFor(needed[inTime-1], needed[inTime-1].Start, experiment.LateMemberTime)
		}
		return
	}
	r.follow(c, needed[len(needed)-1], experiment.LateMemberTime)
	if !isHub {
		needed = []*call{m.hub}
	}
	for _, other := range needed {
		r.bounds.add(other, c)
	}
	if flow == allToAll && !isHub && m.Request == 0 {
		r.bounds.hint(m.hub, c)
	}
}
