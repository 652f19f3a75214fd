package jobs

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// The limits of both flags; docs/pat-jobs.md states them.
const (
	recentRuns     = 3
	leastHistory   = 5
	slowerProgram  = 1.2
	leastNodeJobs  = 5
	slowerNode     = 1.1
	leastSlowShare = 0.75
)

// series is the runs that should take about the same time.
type series struct {
	user, program, cluster, partition string
	ranks, cores                      int
}

func seriesOf(steps []*Step) (runs [][]*Step) {
	known := map[series]int{}
	for _, s := range steps {
		if s.Ending != Completed || s.Elapsed < 0.001 {
			continue
		}
		id := series{s.user, s.Program, s.Cluster, s.Partition, s.Ranks, s.Cores}
		if _, isKnown := known[id]; !isKnown {
			known[id], runs = len(runs), append(runs, nil)
		}
		runs[known[id]] = append(runs[known[id]], s)
	}
	return runs
}

func medianOf(steps []*Step, value func(*Step) float64) float64 {
	values := make([]float64, len(steps))
	for i, s := range steps {
		values[i] = value(s)
	}
	return median(values)
}

func elapsed(s *Step) float64 { return s.Elapsed }

// usual returns the median time of some runs, and a standard deviation that a few odd ones do not move.
func usual(runs []*Step) (seconds, spread float64) {
	seconds = medianOf(runs, elapsed)
	return seconds, 1.4826 * medianOf(runs, func(s *Step) float64 { return math.Abs(s.Elapsed - seconds) })
}

// slowdown is a program whose latest runs all took clearly longer than it used to.
type slowdown struct {
	since       *Step // the first of the slow runs
	runs        int
	before, now float64
	grown       string // what most of the added time went to
}

func slowdowns(runs [][]*Step, since time.Time) (found []slowdown) {
	for _, all := range runs {
		if len(all) < leastHistory+recentRuns || all[len(all)-1].Start.Before(since) {
			continue
		}
		start := len(all) - recentRuns
		seconds, spread := usual(all[:start])
		isSlow := func(s *Step) bool { return s.Elapsed > max(slowerProgram*seconds, seconds+3*spread) }
		if slices.ContainsFunc(all[start:], func(s *Step) bool { return !isSlow(s) }) {
			continue
		}
		for start > leastHistory && isSlow(all[start-1]) {
			start--
		}
		history, recent := all[:start], all[start:]
		found = append(found, slowdown{recent[0], len(recent), medianOf(history, elapsed), medianOf(recent, elapsed),
			mostGrown(history, recent)})
	}
	slices.SortStableFunc(found, func(a, b slowdown) int { return cmp.Compare(b.now/b.before, a.now/a.before) })
	return found
}

func mostGrown(history, recent []*Step) (label string) {
	most := math.Inf(-1)
	consider := func(name string, percent func(*Step) float64) {
		seconds := func(s *Step) float64 { return s.Elapsed * percent(s) / 100 }
		if growth := medianOf(recent, seconds) - medianOf(history, seconds); growth > most {
			most, label = growth, name
		}
	}
	consider("computing", func(s *Step) float64 { return 100 - s.Shares.byCause().sum() })
	for cause := range causes {
		consider(causes[cause].label, func(s *Step) float64 { return s.Shares.byCause()[cause] })
	}
	return label
}

// slowNode is a node that took longer than its peers in most of its jobs.
type slowNode struct {
	name, cluster string
	ratio         float64
	jobs, slow    int
	users         int
}

// slowNodes compares a node with the others of the same step or, where it ran alone, with the same runs on other nodes.
func slowNodes(steps []*Step, runs [][]*Step, since time.Time) (found []slowNode) {
	type host struct{ cluster, name string }
	type evidence struct {
		ratios []float64
		jobs   map[string]bool
		users  map[string]bool
	}
	nodes := map[host]*evidence{}
	note := func(s *Step, node string, value, usual float64) {
		if s.Start.Before(since) || usual < 0.001 {
			return
		}
		e := nodes[host{s.Cluster, node}]
		if e == nil {
			e = &evidence{jobs: map[string]bool{}, users: map[string]bool{}}
			nodes[host{s.Cluster, node}] = e
		}
		// The steps of one job count once, since they share their work's layout.
		if s.Job == "" || !e.jobs[s.Job] {
			e.ratios, e.jobs[s.Job], e.users[s.user] = append(e.ratios, value/usual), true, true
		}
	}
	for _, s := range steps {
		if len(s.Nodes) > 1 {
			typical := typicalWork(s.Nodes)
			for _, node := range s.Nodes {
				note(s, node.Name, node.Work, typical(node))
			}
		}
	}
	for _, all := range runs {
		alone := slices.DeleteFunc(slices.Clone(all), func(s *Step) bool { return len(s.Nodes) != 1 })
		if len(alone) < leastHistory {
			continue
		}
		// Runs whose inputs differ say nothing of their nodes.
		if seconds, spread := usual(alone); spread < (slowerNode-1)*seconds &&
			slices.ContainsFunc(alone, func(s *Step) bool { return s.Nodes[0].Name != alone[0].Nodes[0].Name }) {
			for _, s := range alone {
				note(s, s.Nodes[0].Name, s.Elapsed, seconds)
			}
		}
	}
	for at, e := range nodes {
		typical := median(e.ratios)
		fast, _ := slices.BinarySearch(e.ratios, slowerNode)
		if jobs := len(e.ratios); jobs >= leastNodeJobs && float64(jobs-fast) >= leastSlowShare*float64(jobs) {
			found = append(found, slowNode{at.name, at.cluster, typical, jobs, jobs - fast, len(e.users)})
		}
	}
	slices.SortFunc(found, func(a, b slowNode) int { return cmp.Or(cmp.Compare(b.ratio, a.ratio), cmp.Compare(a.name, b.name)) })
	return found
}

// typicalWork returns what gives, for one of some nodes, the median work of the others.
func typicalWork(nodes []Node) func(Node) float64 {
	work := make([]float64, len(nodes))
	for i, node := range nodes {
		work[i] = node.Work
	}
	slices.Sort(work)
	return func(node Node) float64 {
		own, _ := slices.BinarySearch(work, node.Work)
		other := func(i int) float64 {
			if i >= own {
				i++
			}
			return work[i]
		}
		return (other((len(work)-1)/2) + other((len(work)-2)/2)) / 2
	}
}
