package xf

import (
	"math"

	"golang.org/x/sys/unix"
)

// Endless is ControlState.LeftNs without PAT_RT_DURATION.
const Endless = math.MaxUint64

// Now reads the clock of control states and commands.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has it
	return uint64(now.Nano())
}

// At returns the state that the process will reach when it catches up with a time. The runtime's control.c alone acts on
// commands, but a blocked process cannot say what has become of it. A test holds the two to each other.
func (c ControlState) At(now uint64, commands *Commands) ControlState {
	kept := uint64(len(commands.Latest))
	for c.Obeyed = max(c.Obeyed, commands.Count-min(commands.Count, kept)); c.Obeyed < commands.Count; c.Obeyed++ {
		at := commands.Latest[c.Obeyed%kept]
		command := Control(at % uint64(controls))
		c.passTime(min(at, now))
		if c.IsOn, c.StartsNs = 0, 0; command == Recording {
			c.IsOn = 1
		} else if command >= Stopped {
			c.State = max(c.State, command)
		}
		c.settle(min(at, now))
	}
	c.passTime(now)
	return c
}

func (c *ControlState) passTime(until uint64) {
	if at := c.StartsNs; at != 0 && at <= until {
		c.StartsNs = 0
		c.settle(at)
	}
	c.settle(until)
}

func (c *ControlState) settle(at uint64) {
	at = max(at, c.SinceNs)
	if c.State == Recording && c.LeftNs != Endless {
		c.LeftNs -= min(at-c.SinceNs, c.LeftNs)
	}
	switch c.SinceNs = at; {
	case c.State >= Stopped:
	case c.LeftNs == 0:
		c.State = Stopped
	case c.IsOn != 0 && c.StartsNs == 0:
		c.State = Recording
	default:
		c.State = Paused
	}
}
