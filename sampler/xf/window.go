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

// ControlState is struct xf_control_state.
type ControlState struct {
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

// baseline is xf_baseline.
type baseline uint64

// loopBaselines is struct xf_loop_baselines.
type loopBaselines struct {
	Hits, Trips    baseline
	Most, NotLeast uint64
}

const hitUncounted ID = 1 << 31

func (m baseline) isClosed() bool { return m&1 != 0 }

// kept returns the part of a slot's total that lay in the window.
func (m baseline) kept(total int64) int64 {
	if m.isClosed() {
		return max(int64(m)>>1, 0)
	}
	return max(total-int64(m)>>1, 0)
}

// readBaselines takes what follows the slots in their record.
func (s *Slots) readBaselines(data []byte) {
	calls, loops := len(s.Calls)*sizeOf[baseline](), len(s.Loops)*sizeOf[loopBaselines]()
	if calls+loops <= len(data) {
		s.callBaselines, s.loopBaselines = view[baseline](data[:calls]), view[loopBaselines](data[calls:][:loops])
		if s.Counting, data = split[Counting](data[calls+loops:]); s.Counting != nil {
			s.Stops = view[Stop](data[:min(len(s.Calls)+len(s.Loops), len(data))])
		}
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
		for i, m := range slots.callBaselines {
			slots.Calls[i] = Count(-m.kept(slots.Calls[i].Calls()))
		}
		for i, baselines := range slots.loopBaselines {
			f.applyLoopBaselines(&slots.Loops[i], baselines)
		}
	}
}

// A hit that is still open ends with the file, and so counts if the window is open.
func (f *File) applyLoopBaselines(loop *LoopSlot, baselines loopBaselines) {
	loop.Hits, loop.Trips = Count(-baselines.Hits.kept(loop.Hits.Calls())), uint64(baselines.Trips.kept(int64(loop.Trips)))
	isClosed, isCounted := baselines.Hits.isClosed(), loop.Node&hitUncounted == 0
	loop.Node &^= hitUncounted
	if node := f.NodeAt(uint64(loop.Node)); loop.Frame != 0 && node != None && len(f.Nodes[node].Values) > Calls {
		if isClosed && isCounted {
			f.Nodes[node].Values[Calls] = max(f.Nodes[node].Values[Calls]-1, 0)
		} else if !isClosed && !isCounted {
			f.Nodes[node].Values[Calls]++
		}
	}
	if isClosed {
		loop.Frame, loop.Most, loop.NotLeast = 0, baselines.Most, baselines.NotLeast
	}
}
