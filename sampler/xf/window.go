package xf

// Control is enum xf_control: a process's state, or a command that leads to it.
type Control uint32

// The states.
const (
	Recording Control = iota
	Paused
	Stopped
	Cancelled
	controls
)

// Window is struct xf_window.
type Window struct {
	LastClock, OpenedNs, ClosedNs uint64
	Closings, IsClosed            uint32
}

// Course is struct xf_course.
type Course struct {
	State                     Control
	IsOn                      uint32
	SinceNs, StartsNs, LeftNs uint64
	Obeyed, Settings          uint64
}

// Commands is struct xf_commands.
type Commands struct {
	Count, Visitor uint64
	Latest         [64]uint64
}

// mark is xf_mark.
type mark uint64

// loopMarks is struct xf_loop_marks.
type loopMarks struct {
	Hits, Trips    mark
	Most, NotLeast uint64
}

const hitUncounted ID = 1 << 31

func (m mark) isClosed() bool { return m&1 != 0 }

// kept returns the part of a slot's total that lay in the window.
func (m mark) kept(total int64) int64 {
	if m.isClosed() {
		return max(int64(m)>>1, 0)
	}
	return max(total-int64(m)>>1, 0)
}

// readMarks takes what follows the slots in their record.
func (s *Slots) readMarks(data []byte) {
	calls, loops := len(s.Calls)*sizeOf[mark](), len(s.Loops)*sizeOf[loopMarks]()
	if calls+loops <= len(data) {
		s.callMarks, s.loopMarks = view[mark](data[:calls]), view[loopMarks](data[calls:][:loops])
	}
}

// applyWindow makes the file read as if the process had lived only while it recorded.
func (f *File) applyWindow() {
	f.LifetimeNs = f.ElapsedNs
	if clock := f.Window.LastClock; clock != 0 && f.LastTicks > f.StartTicks {
		clock = max(clock, f.StartTicks)
		f.ElapsedNs = uint64(float64(f.ElapsedNs) * float64(clock-f.StartTicks) / float64(f.LastTicks-f.StartTicks))
		f.LastTicks = clock
	}
	for _, slots := range f.Slots {
		for i, m := range slots.callMarks {
			slots.Calls[i] = Count(-m.kept(slots.Calls[i].Calls()))
		}
		for i, marks := range slots.loopMarks {
			f.applyLoopMarks(&slots.Loops[i], marks)
		}
	}
}

// A hit that is still open ends with the file, and so counts if the window is open.
func (f *File) applyLoopMarks(loop *LoopSlot, marks loopMarks) {
	loop.Hits, loop.Trips = Count(-marks.Hits.kept(loop.Hits.Calls())), uint64(marks.Trips.kept(int64(loop.Trips)))
	isClosed, isCounted := marks.Hits.isClosed(), loop.Node&hitUncounted == 0
	loop.Node &^= hitUncounted
	if node := f.NodeAt(uint64(loop.Node)); loop.Frame != 0 && node != None && len(f.Nodes[node].Values) > Calls {
		if isClosed && isCounted {
			f.Nodes[node].Values[Calls] = max(f.Nodes[node].Values[Calls]-1, 0)
		} else if !isClosed && !isCounted {
			f.Nodes[node].Values[Calls]++
		}
	}
	if isClosed {
		loop.Frame, loop.Most, loop.NotLeast = 0, marks.Most, marks.NotLeast
	}
}
