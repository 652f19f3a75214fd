package table

import (
	"pat/internal/experiment"
	"pat/reports/internal/machine"
)

var (
	packageEnergy = ofNode(func(p *experiment.Process) int64 { return p.PackageEnergy })
	memoryEnergy  = ofNode(func(p *experiment.Process) int64 { return p.MemoryEnergy })
	nodeEnergy    = ofNode(func(p *experiment.Process) int64 { return p.PackageEnergy + p.MemoryEnergy })
	meteredTime   = ofNode(func(p *experiment.Process) int64 { return min(p.PackageEnergy, 1) * int64(p.Elapsed) })
)

// ofNode shares out among the PEs of a node what each of them read from the node's own meters.
func ofNode(amount func(*experiment.Process) int64) *quantity {
	return &quantity{ofPE: func(p *machine.PE) float64 { return float64(amount(&p.Processes[0])) / float64(len(p.Node.PEs)) }}
}
