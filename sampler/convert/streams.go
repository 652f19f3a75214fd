package convert

// The operations of all devices share one log, in the order in which they were reported. Each goes to the first lane of its
// stream that is free by then, so that those which overlap, or came very late, lie side by side.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

const mostLanes = 64

// deviceLog is read once for each lane.
type deviceLog struct {
	raw     xf.Log
	shapes  map[uint32]loggedShape
	entries int
}

type loggedShape struct {
	context experiment.ContextID
	device  int
}

type lane struct {
	device int
	stream uint64
	free   time.Duration
}

// streamLogs follows addDevices.
func (r *recording) streamLogs(name string) (logs []experiment.Log) {
	if r.raw.DeviceLog.IsEmpty() {
		return nil
	}
	l, interrupted := &deviceLog{raw: r.raw.DeviceLog, shapes: map[uint32]loggedShape{}, entries: -1}, r.interrupted
	devices := map[uint32]int{}
	for i := range r.process.Devices {
		devices[r.raw.Devices[i].Number] = i
	}
	for _, s := range r.findShapes(devices) {
		l.shapes[uint32(s.ID)] = loggedShape{r.shapeContext(s), s.device}
	}
	lost := 0
	lanes, err := l.place(func(lane int, _ experiment.Event) error {
		if lane == experiment.None {
			lost++
		}
		return interrupted()
	})
	if err != nil {
		r.raw.Damaged("its log cannot be read again")
		return nil
	}
	if lost > 0 {
		r.Note(experiment.PartialTrace, fmt.Sprintf("The trace lacks some kernels and copies, since over %d ran at once. "+
			"The tables count them.", mostLanes), r.pe)
	}
	var streams []lane
	for i, this := range lanes {
		if this.free = 0; !slices.Contains(streams, this) {
			streams = append(streams, this)
		}
		r.process.Streams = append(r.process.Streams, experiment.Stream{Device: this.device,
			Name: fmt.Sprintf("device %d stream %d", this.device, slices.Index(streams, this))})
		logs = append(logs, experiment.Log{Thread: int32(len(r.process.Threads) + i), Read: func(visit func([]experiment.Event) error) error {
			var piece []experiment.Event
			_, err := l.place(func(lane int, e experiment.Event) (err error) {
				if lane == i {
					piece = append(piece, e)
				}
				if len(piece) == experiment.EventsInPiece {
					err, piece = cmp.Or(interrupted(), visit(piece)), piece[:0]
				}
				return err
			})
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return visit(piece)
		}})
	}
	return logs
}

// place gives each operation its lane, or None.
func (l *deviceLog) place(visit func(lane int, e experiment.Event) error) (lanes []lane, err error) {
	type run struct {
		lane
		experiment.Event
	}
	const window = 2048 // within which the operations are sorted
	var runs []run
	pass := func(count int) {
		slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.Start, b.Start) })
		for _, r := range runs[:count] {
			at := slices.IndexFunc(lanes, func(o lane) bool { return o.device == r.device && o.stream == r.stream && o.free <= r.Start })
			if at < 0 && len(lanes) < mostLanes {
				at, lanes = len(lanes), append(lanes, r.lane)
			} else if at < 0 {
				at = slices.IndexFunc(lanes, func(o lane) bool { return o.device == r.device && o.free <= r.Start })
			}
			if at >= 0 {
				lanes[at].free = r.End()
			}
			if err == nil {
				err = visit(at, r.Event)
			}
		}
		runs = slices.Delete(runs, 0, count)
	}
	seen := 0
	readError := l.raw.Read(func(entry *xf.Entry) bool {
		if seen == l.entries {
			return false
		}
		if s, isKnown := l.shapes[entry.Subject]; isKnown && entry.Kind == xf.EntryRun {
			runs = append(runs, run{lane{device: s.device, stream: entry.Operands[2]}, experiment.Event{Context: s.context,
				Start: time.Duration(amount(entry.Operands[0])), Length: time.Duration(amount(entry.Operands[1]))}})
		}
		if seen++; len(runs) == 2*window {
			pass(window)
		}
		return err == nil
	})
	if pass(len(runs)); l.entries < 0 {
		l.entries = seen
	}
	return lanes, cmp.Or(readError, err)
}
