package otf2

import "pat/internal/experiment"

// eventWriter writes the events of one location. Whatever a log says, time never goes back and calls nest.
type eventWriter struct {
	*chunks
	*definitions
	location

	now         uint64
	open        []openCall
	details     []experiment.Event          // those of the open calls that belong at their ends
	collectives map[uint64]experiment.Event // under way, by request
	scratch     fields
}

type openCall struct {
	end, region uint64
	details     int
	kind        experiment.EventKind
	team        *team
}

func (w *eventWriter) put(kind byte, f fields) {
	w.event(w.now, kind, f)
	w.scratch = f[:0]
}

func (w *eventWriter) add(e *experiment.Event) {
	switch {
	case e.Kind.IsStretch():
		w.leaveUntil(uint64(e.Start))
		w.now = max(w.now, uint64(e.Start))
		w.open = append(w.open, openCall{uint64(e.End()), w.regionOf(e), len(w.details), e.Kind, w.beginTeam(e)})
		if w.put(enter, w.scratch.numbers(w.open[len(w.open)-1].region)); e.Kind == experiment.Polls {
			w.put(unsignedParameter, w.scratch.numbers(callsParameter, uint64(e.Amount)))
		}
	case e.Kind.IsDetail() && len(w.open) > 0:
		w.begin(e)
		w.details = append(w.details, *e)
	}
}

func (w *eventWriter) leaveUntil(time uint64) {
	for ; len(w.open) > 0 && w.open[len(w.open)-1].end <= time; w.open = w.open[:len(w.open)-1] {
		c := w.open[len(w.open)-1]
		w.now = max(w.now, c.end)
		for i := c.details; i < len(w.details); i++ {
			w.end(&w.details[i])
		}
		w.details = w.details[:c.details]
		w.put(leave, w.scratch.numbers(c.region))
		w.endTeam(c)
	}
}

// begin writes what a detail has at the start of its call.
func (w *eventWriter) begin(e *experiment.Event) {
	if e.Kind.HasEnvelope() {
		w.ranks[w.pe] = w.location.first // of a PE's processes, this is the one with MPI
	}
	switch e.Kind {
	case experiment.Send:
		w.message(e, mpiSend, mpiIsend)
	case experiment.Post:
		w.put(mpiIrecvRequest, w.scratch.numbers(e.Request))
	case experiment.Collective:
		if e.Request == 0 {
			w.put(mpiCollectiveBegin, w.scratch)
		} else {
			w.collectives[e.Request] = *e
			w.put(collectiveRequest, w.scratch.numbers(e.Request))
		}
	case experiment.FileRead, experiment.FileWrite:
		const noFlags = 0
		w.put(ioBegin, w.scratch.numbers(w.handleOf(e.Context)).bytes(byte(e.Kind-experiment.FileRead)).
			numbers(noFlags, uint64(e.Amount), uint64(w.thread)))
	}
}

func (w *eventWriter) end(e *experiment.Event) {
	switch e.Kind {
	case experiment.Receive:
		w.message(e, mpiRecv, mpiIrecv)
	case experiment.Complete:
		if begun, isCollective := w.collectives[e.Request]; isCollective {
			delete(w.collectives, e.Request)
			w.put(collectiveComplete, w.collective(&begun).numbers(e.Request))
		} else {
			w.put(mpiIsendComplete, w.scratch.numbers(e.Request))
		}
	case experiment.Cancel:
		w.put(mpiCancelled, w.scratch.numbers(e.Request))
	case experiment.Collective:
		if e.Request == 0 {
			w.put(mpiCollectiveEnd, w.collective(e))
		}
	case experiment.FileRead, experiment.FileWrite:
		w.put(ioComplete, w.scratch.numbers(w.handleOf(e.Context), uint64(e.Amount), uint64(w.thread)))
	}
}

func (w *eventWriter) isRank(peer int32) bool { return peer >= 0 && int(peer) < w.e.Run.PEs }

// message leaves out a signal, and one whose peer is of another job.
func (w *eventWriter) message(e *experiment.Event, blocking, immediate byte) {
	if !w.isRank(e.Peer) || e.Tag == experiment.SignalTag {
		return
	}
	c := w.communicatorOf(e.Communicator)
	c.add(int32(w.pe), experiment.None)
	c.add(e.Peer, experiment.None)
	if f := w.scratch.numbers(uint64(e.Peer), c.number, uint64(max(e.Tag, 0)), uint64(e.Amount)); e.Request == 0 {
		w.put(blocking, f)
	} else {
		w.put(immediate, f.numbers(e.Request))
	}
}

// OTF2 numbers the operations as the model does, but for the last two.
func (w *eventWriter) collective(e *experiment.Event) fields {
	const destroyHandle, unknownSize = 18, 0
	c, operation, root := w.communicatorOf(e.Communicator), byte(e.Operation), uint64(undefined)
	if c.add(int32(w.pe), e.Rank); w.isRank(e.Peer) {
		c.add(e.Peer, experiment.None)
		root = uint64(e.Peer)
	}
	switch e.Operation {
	case experiment.Finalize:
		operation = destroyHandle
	case experiment.Fence:
		operation = byte(experiment.Barrier)
	}
	return w.scratch.bytes(operation).numbers(c.number, root, uint64(e.Amount), unknownSize)
}
