package machine

import "pat/internal/text"

// Crowd is more busy threads than there are cores in the list that confines them. Its zero value is no crowd.
type Crowd struct {
	Threads, Cores int
	List           string
}

// DensestCrowd returns the worst crowd that one of a PE's working threads is in.
func (m *Machine) DensestCrowd(p *PE) (worst Crowd) {
	for _, t := range p.Threads {
		if c := m.Crowd(p.Node, t.Cores); t.Active && c.Threads*max(worst.Cores, 1) > worst.Threads*c.Cores {
			worst = c
		}
	}
	return worst
}

// Crowd returns the crowd on a list of a node's cores.
func (m *Machine) Crowd(node *Node, cores string) Crowd {
	crowd, known := node.crowds[cores]
	if known {
		return crowd
	}
	own, threads := m.coreSet(cores), 0
	for others, count := range node.busy {
		if isSubset(m.coreSet(others), own) {
			threads += count
		}
	}
	if threads > len(own) && len(own) > 0 {
		crowd = Crowd{threads, len(own), cores}
	}
	node.crowds[cores] = crowd
	return crowd
}

func isSubset(part, whole map[int]bool) bool {
	for core := range part {
		if !whole[core] {
			return false
		}
	}
	return true
}

// maxCores is the most that Linux can be built for.
const maxCores = 8192

// coreSet reads a list such as "0-3,8".
func (m *Machine) coreSet(list string) map[int]bool {
	if m.coreSets[list] == nil {
		m.coreSets[list] = map[int]bool{}
		for _, span := range text.ReadRanges(list) {
			for core := span.First; core <= min(max(span.First, span.Last), maxCores); core++ {
				m.coreSets[list][core] = true
			}
		}
	}
	return m.coreSets[list]
}
