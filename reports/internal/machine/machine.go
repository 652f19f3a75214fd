// Package machine says where a program ran: it gathers processes into PEs, and PEs into nodes.
package machine

import (
	"slices"
	"time"

	"pat/internal/experiment"
)

// Machine is the PEs that recorded, and their nodes.
type Machine struct {
	PEs       []*PE
	OfProcess []*PE
	Nodes     []*Node // in the order of their first PEs
	Workers   bool    // some thread is an OpenMP worker

	coreSets map[string]map[int]bool // answers of coreSet
}

// Node is a host, with the PEs that started on it.
type Node struct {
	Index int32 // in Machine.Nodes
	Host  string
	PEs   []*PE

	busy   map[string]int   // its busy threads, by the cores that they may use
	crowds map[string]Crowd // answers of Crowd
}

// PE is a rank with the children that it started.
type PE struct {
	Index     int32 // in Machine.PEs
	Number    int
	Node      *Node
	First     int                  // index in Experiment.Processes of Processes[0]
	Processes []experiment.Process // the first is the one that the launcher started
	Offsets   []int32              // for each process, the index in Threads of its first
	Threads   []Thread
	Active    int // how many of those are
}

// Thread is a thread of any of a PE's processes.
type Thread struct {
	experiment.Thread
	Active bool // takes part in the work, unlike the helpers that an MPI library starts
}

// New describes the machine of an experiment.
func New(e *experiment.Experiment) *Machine {
	m := &Machine{OfProcess: make([]*PE, len(e.Processes)), coreSets: map[string]map[int]bool{}}
	nodes := map[string]*Node{}
	for i := range e.Processes {
		process := &e.Processes[i]
		if i == 0 || process.PE != e.Processes[i-1].PE {
			node := nodes[process.Host]
			if node == nil {
				node = &Node{Index: int32(len(m.Nodes)), Host: process.Host, busy: map[string]int{}, crowds: map[string]Crowd{}}
				nodes[process.Host], m.Nodes = node, append(m.Nodes, node)
			}
			p := &PE{Index: int32(len(m.PEs)), Number: process.PE, Node: node, First: i}
			m.PEs, node.PEs = append(m.PEs, p), append(node.PEs, p)
		}
		p := m.PEs[len(m.PEs)-1]
		p.Processes, p.Offsets, m.OfProcess[i] = e.Processes[p.First:i+1], append(p.Offsets, int32(len(p.Threads))), p
		for _, t := range process.Threads {
			p.Threads, m.Workers = append(p.Threads, Thread{Thread: t}), m.Workers || t.Worker
		}
		if len(process.Threads) == 0 {
			p.Threads = append(p.Threads, Thread{})
		}
	}
	for _, p := range m.PEs {
		p.surveyThreads()
	}
	return m
}

func (p *PE) surveyThreads() {
	var most time.Duration
	for _, t := range p.Threads {
		most = max(most, t.CPU)
	}
	elapsed, hasTeam := p.Elapsed(), slices.ContainsFunc(p.Threads, func(t Thread) bool { return t.Worker })
	for i := range p.Threads {
		t := &p.Threads[i]
		if t.Active = i == 0 || t.Worker || t.CPU > most/20; t.Active {
			p.Active++
		}
		// A team's threads want their cores at the same time, however long the serial parts are.
		least := elapsed / 2
		if t.Worker || i == 0 && hasTeam {
			least = elapsed / 20
		}
		if t.Cores != "" && t.CPU+t.Runnable > least {
			p.Node.busy[t.Cores]++
		}
	}
}

// Elapsed runs from the start of the PE to the end of its last process.
func (p *PE) Elapsed() (elapsed time.Duration) {
	first := &p.Processes[0]
	for _, process := range p.Processes {
		// What came before a child's start may not have been recorded.
		if elapsed = max(elapsed, process.Elapsed); process.Window == nil && first.Window == nil {
			elapsed = max(elapsed, process.Start.Sub(first.Start)+process.Elapsed)
		}
	}
	return elapsed
}

// Last returns the process that tells how the PE ended: the last that its first process turned into by exec.
func (p *PE) Last() *experiment.Process {
	last := &p.Processes[0]
	for i := range p.Processes {
		if last.Ending == experiment.Replaced && p.Processes[i].PID == last.PID {
			last = &p.Processes[i]
		}
	}
	return last
}

// MostThreads is the most threads of any PE that take part in the work, and at least 1.
func (m *Machine) MostThreads() int {
	most := 1
	for _, p := range m.PEs {
		most = max(most, p.Active)
	}
	return most
}

// Busy is the share of its time that a program waits for a core, from which the machine is called busy.
const Busy = 0.1

// QueuedShare is the part of their time that the PEs' first threads waited for a core.
func (m *Machine) QueuedShare() float64 {
	var queued, elapsed float64
	for _, p := range m.PEs {
		queued, elapsed = queued+p.Threads[0].Runnable.Seconds(), elapsed+p.Threads[0].Elapsed.Seconds()
	}
	return queued / max(elapsed, 1)
}
