package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"pat/internal/experiment"
)

// Device is one device of a node, with the processes that used it.
type Device struct {
	*experiment.Device // as the first of them saw it
	Node               *Node
	Number             int // among those that the job used on the node
	Uses               []Use
}

// Use is one process's part in a device.
type Use struct {
	*experiment.Device
	PE      *PE
	Process *experiment.Process
}

// Devices lists those that the job used, node by node. Kernels that the host ran are on none.
func (m *Machine) Devices() (all []*Device) {
	for _, node := range m.Nodes {
		var own []*Device
		for _, pe := range node.PEs {
			for i := range pe.Processes {
				own = addUses(own, pe, &pe.Processes[i])
			}
		}
		slices.SortStableFunc(own, func(a, b *Device) int { return cmp.Compare(a.ID, b.ID) })
		for number, d := range own {
			d.Number = number
		}
		all = append(all, own...)
	}
	return all
}

func addUses(devices []*Device, pe *PE, p *experiment.Process) []*Device {
	for i := range p.Devices {
		used := &p.Devices[i]
		if used.IsHost {
			continue
		}
		at := slices.IndexFunc(devices, func(d *Device) bool { return d.ID != "" && d.ID == used.ID && d.Source == used.Source })
		if at < 0 {
			at, devices = len(devices), append(devices, &Device{Device: used, Node: pe.Node})
		}
		devices[at].Uses = append(devices[at].Uses, Use{used, pe, p})
	}
	return devices
}

// Label is the name of its row.
func (d *Device) Label() string { return fmt.Sprintf("nid.%d.device.%d", d.Node.Index, d.Number) }

// PEs lists those that used the device.
func (d *Device) PEs() (pes []*PE) {
	for _, use := range d.Uses {
		pes = append(pes, use.PE)
	}
	return slices.Compact(pes)
}

// Elapsed is the time for which the job had the device: that of the longest of its PEs.
func (d *Device) Elapsed() (elapsed time.Duration) {
	for _, use := range d.Uses {
		elapsed = max(elapsed, use.PE.Elapsed(), use.Busy)
	}
	return elapsed
}

// BusyTime is exact for one process. Several are taken to have had turns, as far as each time bin has room for that.
func (d *Device) BusyTime() time.Duration {
	var longest, sum time.Duration
	from, to := d.Uses[0].Process.Start, d.Uses[0].Process.Start
	for _, use := range d.Uses {
		longest, sum = max(longest, use.Busy), sum+use.Busy
		if start := use.Process.Start; start.Before(from) {
			from = start
		}
		if end := use.Process.Start.Add(use.Last); end.After(to) {
			to = end
		}
	}
	if len(d.Uses) == 1 {
		return sum
	}
	step := experiment.BinWidth(to.Sub(from))
	kernels, copies := d.shares(from, step, experiment.MaxBins)
	for i := range kernels {
		sum -= time.Duration(max(kernels[i]+copies[i]-1, 0) * float64(step))
	}
	return min(max(sum, longest), d.Elapsed())
}

// Timeline gives the share of each of so many steps in which the device ran kernels, and in which it only copied.
func (d *Device) Timeline(from time.Time, step time.Duration, steps int) (kernels, copies []float64) {
	kernels, copies = d.shares(from, step, steps)
	for i := range kernels {
		kernels[i] = min(kernels[i], 1)
		copies[i] = min(copies[i], 1-kernels[i])
	}
	return kernels, copies
}

// shares adds up the processes, so a step may have more than 1.
func (d *Device) shares(from time.Time, step time.Duration, steps int) (kernels, copies []float64) {
	kernels, copies = make([]float64, steps), make([]float64, steps)
	for _, use := range d.Uses {
		start, width := float64(use.Process.Start.Sub(from))/float64(step), float64(use.BinWidth)/float64(step)
		spread(kernels, use.Kernels, start, width)
		spread(copies, use.Copies, start, width)
	}
	return kernels, copies
}

// spread lays bins over steps. Their start and their width are in steps.
func spread(steps []float64, percents []uint8, start, width float64) {
	for bin, percent := range percents {
		from, to := max(start+float64(bin)*width, 0), min(start+float64(bin+1)*width, float64(len(steps)))
		for from < to {
			step := int(from)
			end := min(float64(step+1), to)
			steps[step] += (end - from) * float64(percent) / 100
			from = end
		}
	}
}

// CopyingTime is the part of Busy in which no kernel ran.
func (u Use) CopyingTime() time.Duration {
	total := func(percents []uint8) (sum float64) {
		for _, percent := range percents {
			sum += float64(percent)
		}
		return sum
	}
	copies := total(u.Copies)
	return time.Duration(float64(u.Busy) * copies / max(copies+total(u.Kernels), 1))
}
