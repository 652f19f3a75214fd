package replay

import (
	"container/heap"
	"time"

	"pat/internal/experiment"
)

// turn is a moment at which a thread of an OpenMP team takes up its work, or lays it down.
type turn struct {
	time   time.Duration
	kind   experiment.EventKind
	isEnd  bool
	region experiment.ContextID
}

// teamLane gives the turns of one thread, in order.
type teamLane struct {
	*cursor
	turn
	open []turn // the ends to come
}

func (l *teamLane) when() time.Duration { return l.time }

func (l *teamLane) advance() bool {
	e := l.peek()
	for ; e != nil && (e.Kind < experiment.Team || e.Kind > experiment.TeamHalt); e = l.peek() {
		l.skip()
	}
	last := len(l.open) - 1
	if last >= 0 && (e == nil || l.open[last].time <= e.Start) {
		l.turn, l.open = l.open[last], l.open[:last]
		return true
	}
	if e == nil {
		return false
	}
	if l.turn = (turn{e.Start, e.Kind, false, e.Context}); e.Kind == experiment.TeamHalt && last >= 0 {
		l.region = l.open[last].region
	}
	l.open = append(l.open, turn{e.End(), e.Kind, true, l.region})
	l.skip()
	return true
}

// addTeamWaits finds whom the threads of a process waited for. A worker begins once its team has been started, and a wait
// ends once the last of the others has laid down its work.
func (a *analysis) addTeamWaits(logs []experiment.Log) error {
	type moment struct {
		time   time.Duration
		thread int32
	}
	var lanes earliest[*teamLane]
	for _, l := range logs {
		lane := &teamLane{cursor: newCursor(l)}
		defer lane.stop()
		if lane.advance() {
			heap.Push(&lanes, lane)
		} else if lane.err != nil {
			return lane.err
		}
	}
	started, halted := map[experiment.ContextID]moment{}, map[experiment.ContextID]moment{}
	since := map[int32]time.Duration{}
	for len(lanes) > 0 {
		l := lanes[0]
		here, cause := moment{l.time, l.log.Thread}, moment{}
		switch {
		case l.kind == experiment.Team && !l.isEnd:
			started[l.region] = here
		case l.kind == experiment.TeamPart && !l.isEnd:
			cause = started[l.region]
		case l.kind == experiment.TeamHalt && l.isEnd:
			cause = halted[l.region]
		case l.kind != experiment.Team:
			since[here.thread] = l.time
			halted[l.region] = here
		}
		if cause.thread != here.thread && cause.time > since[here.thread] {
			a.trackOf(l.log.Process, here.thread).teamWaits.push(record{cause.time, int64(l.log.Process)<<32 | int64(cause.thread)})
		}
		if l.advance() {
			heap.Fix(&lanes, 0)
		} else if heap.Pop(&lanes); l.err != nil {
			return l.err
		}
	}
	return nil
}
