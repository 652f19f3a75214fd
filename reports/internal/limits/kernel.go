package limits

import (
	"cmp"
	"slices"

	"pat/internal/experiment"
)

// chargeKernel divides the kernel's time outside system calls, which is that of page faults. Samples do not say where it
// fell, so it goes to the loops that store to large arrays, starting with the one whose work explains the least of its time.
func (s *Survey) chargeKernel(loops []*loop) {
	var kernel float64
	for i := range s.Processes {
		kernel += s.Processes[i].System.Seconds()
	}
	for _, r := range s.readers {
		for i := range r.contexts {
			kernel -= r.contexts[i].inCalls
		}
	}
	var suspects []*loop
	for _, l := range loops {
		if l.cycles > 0 && l.explained() < explains && l.mayFault() {
			suspects = append(suspects, l)
		}
	}
	slices.SortStableFunc(suspects, func(a, b *loop) int { return cmp.Compare(a.explained(), b.explained()) })
	for _, l := range suspects {
		part := min(1-l.explained(), ratio(max(kernel, 0), l.own.cpu))
		kernel, l.Kernel, l.cycles = kernel-part*l.own.cpu, part*(l.Seconds-l.Called), (1-part)*l.cycles
	}
}

// explained is the most of its time that its work can account for.
func (l *loop) explained() float64 {
	c := l.Costs
	return (max(c.Issue, c.Divide, c.Chain, c.Stride, c.Latency) + c.Bandwidth + c.Branches) / l.cycles
}

// mayFault reports whether the loop writes to so much that an allocator may have given it fresh pages.
func (l *loop) mayFault() bool {
	const large = 128 << 10
	return l.WorkingSet >= large && slices.ContainsFunc(l.Work.Traffic, func(t experiment.Traffic) bool { return t.Written > 0 })
}
