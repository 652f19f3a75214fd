package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/experiment"
	"pat/reports/internal/document"
)

// machine is where the program ran: the PEs that recorded, and their nodes.
type machine struct {
	pes       []*pe
	ofProcess []*pe
	hosts     []string
	workers   bool                   // some thread is an OpenMP worker
	busy      []map[string]int       // for each node, its busy threads by the cores that they may use
	crowds    map[nodeCores]Crowd    // answers of crowd
	cores     map[string]map[int]any // answers of coreSet
}

type nodeCores struct {
	node  int32
	cores string
}

// pe is a rank with the children that it started.
type pe struct {
	index     int32 // in machine.pes
	number    int
	node      int32
	first     int // index in Experiment.Processes of processes[0]
	processes []experiment.Process
	offsets   []int32 // for each process, the index in threads of its first
	threads   []thread
	active    int
	onNode    int // the PEs of its node, itself included
}

type thread struct {
	experiment.Thread
	active bool // takes part in the work, unlike the helpers that an MPI library starts
}

// place is a part of the machine. Its fields are none where it takes in all.
type place struct{ node, pe, thread int32 }

var everywhere = place{none, none, none}

func newMachine(e *experiment.Experiment) *machine {
	m := &machine{ofProcess: make([]*pe, len(e.Processes)), crowds: map[nodeCores]Crowd{}, cores: map[string]map[int]any{}}
	nodes := map[string]int32{}
	for i, process := range e.Processes {
		if i == 0 || process.PE != e.Processes[i-1].PE {
			if _, known := nodes[process.Host]; !known {
				nodes[process.Host] = int32(len(m.hosts))
				m.hosts, m.busy = append(m.hosts, process.Host), append(m.busy, map[string]int{})
			}
			m.pes = append(m.pes, &pe{index: int32(len(m.pes)), number: process.PE, node: nodes[process.Host], first: i})
		}
		p := m.pes[len(m.pes)-1]
		p.processes, p.offsets, m.ofProcess[i] = e.Processes[p.first:i+1], append(p.offsets, int32(len(p.threads))), p
		for _, t := range process.Threads {
			p.threads = append(p.threads, thread{Thread: t})
		}
		if len(process.Threads) == 0 {
			p.threads = append(p.threads, thread{})
		}
	}
	onNode := make([]int, len(m.hosts))
	for _, p := range m.pes {
		onNode[p.node]++
	}
	for _, p := range m.pes {
		p.onNode = onNode[p.node]
		m.surveyThreads(p)
	}
	return m
}

// Threads counts, for each PE, the threads that take part in the work, and the others.
func Threads(e *experiment.Experiment) (working, idle []int) {
	for _, p := range newMachine(e).pes {
		working, idle = append(working, p.active), append(idle, len(p.threads)-p.active)
	}
	return working, idle
}

// queuedShare is the part of their time that the PEs' first threads waited for a core.
func (m *machine) queuedShare() float64 {
	var queued, elapsed float64
	for _, p := range m.pes {
		queued, elapsed = queued+p.threads[0].Runnable.Seconds(), elapsed+p.threads[0].Elapsed.Seconds()
	}
	return queued / max(elapsed, 1)
}

func (m *machine) surveyThreads(p *pe) {
	var most time.Duration
	for _, t := range p.threads {
		most = max(most, t.CPU)
	}
	elapsed := p.elapsed()
	for i := range p.threads {
		t := &p.threads[i]
		m.workers = m.workers || t.Worker
		if t.active = i == 0 || t.Worker || t.CPU > most/20; t.active {
			p.active++
		}
		// A team's threads want their cores at the same time, however long the serial parts are.
		least := elapsed / 2
		if t.Worker || i == 0 && slices.ContainsFunc(p.threads, func(t thread) bool { return t.Worker }) {
			least = elapsed / 20
		}
		if t.Cores != "" && t.CPU+t.Runnable > least {
			m.busy[p.node][t.Cores]++
		}
	}
}

// elapsed runs from the start of the PE to the end of its last process.
func (p *pe) elapsed() (elapsed time.Duration) {
	for _, process := range p.processes {
		// What came before a child's start may not have been recorded.
		if elapsed = max(elapsed, process.Elapsed); process.Window == nil && p.processes[0].Window == nil {
			elapsed = max(elapsed, process.Start.Sub(p.processes[0].Start)+process.Elapsed)
		}
	}
	return elapsed
}

// threadAt returns the thread that a place stands for: the first of a PE, and none above that.
func (m *machine) threadAt(at place) (*pe, thread) {
	if at.pe == none && len(m.pes) > 1 || at == everywhere {
		return nil, thread{}
	}
	p := m.pes[max(at.pe, 0)]
	return p, p.threads[max(at.thread, 0)]
}

// Crowd is more busy threads than there are cores in the list that confines them. Its zero value is no crowd.
type Crowd struct {
	Threads, Cores int
	List           string
}

// Crowds returns, for each PE, the densest crowd that one of its working threads is in.
func Crowds(e *experiment.Experiment) []Crowd {
	m := newMachine(e)
	crowds := make([]Crowd, len(m.pes))
	for i, p := range m.pes {
		for _, t := range p.threads {
			if c, worst := m.crowd(p.node, t.Cores), crowds[i]; t.active && c.Threads*max(worst.Cores, 1) > worst.Threads*c.Cores {
				crowds[i] = c
			}
		}
	}
	return crowds
}

func (m *machine) sharing(node int32, cores string) string {
	if c := m.crowd(node, cores); c.Threads > 0 {
		return fmt.Sprintf("%d threads on %s", c.Threads, document.Counted(c.Cores, "core"))
	}
	return ""
}

func (m *machine) crowd(node int32, cores string) Crowd {
	crowd, known := m.crowds[nodeCores{node, cores}]
	if known {
		return crowd
	}
	own, threads := m.coreSet(cores), 0
	for others, count := range m.busy[node] {
		within := true
		for core := range m.coreSet(others) {
			if _, within = own[core]; !within {
				break
			}
		}
		if within {
			threads += count
		}
	}
	if threads > len(own) && len(own) > 0 {
		crowd = Crowd{threads, len(own), cores}
	}
	m.crowds[nodeCores{node, cores}] = crowd
	return crowd
}

// maxCores is the most that Linux can be built for.
const maxCores = 8192

// coreSet reads a list such as "0-3,8".
func (m *machine) coreSet(list string) map[int]any {
	if m.cores[list] == nil {
		m.cores[list] = map[int]any{}
		for span := range strings.SplitSeq(list, ",") {
			low, high, _ := strings.Cut(span, "-")
			first, err := strconv.Atoi(low)
			last, _ := strconv.Atoi(high)
			for core := first; err == nil && core <= min(max(first, last), maxCores); core++ {
				m.cores[list][core] = nil
			}
		}
	}
	return m.cores[list]
}
