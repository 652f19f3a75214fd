package ceilings

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
)

// files is the root of the file system, or a made-up one.
type files struct{ fs.FS }

var root = files{os.DirFS("/")}

const cpuFolder = "sys/devices/system/cpu"

func (f files) text(format string, arguments ...any) string {
	content, _ := fs.ReadFile(f, fmt.Sprintf(format, arguments...)) // callers do without what the kernel does not tell
	return strings.TrimSpace(string(content))
}

// node is the part of this machine that may be used.
type node struct {
	cpus      []int // one of each core
	allCores  int   // of the whole machine
	caches    []cache
	freeBytes int
}

type cache struct {
	name     string
	bytes    int
	sharedBy int // cores of the machine
	copies   int // that the cpus have among them
}

// coresOf keeps one of the CPUs that are threads of the same core.
func (f files) coresOf(cpus []int) (kept []int) {
	isTaken := map[int]bool{}
	for _, cpu := range cpus {
		if !isTaken[cpu] {
			kept = append(kept, cpu)
			for _, sibling := range append(text.ReadCPUs(f.text("%s/cpu%d/topology/thread_siblings_list", cpuFolder, cpu)), cpu) {
				isTaken[sibling] = true
			}
		}
	}
	return kept
}

func (f files) online() []int { return text.ReadCPUs(f.text("%s/online", cpuFolder)) }

// node describes the cores of some CPUs, as far as the job's limits let it use them.
func (f files) node(cpus []int) *node {
	n := &node{cpus: f.coresOf(cpus), freeBytes: f.freeBytes()}
	n.allCores = max(len(f.coresOf(f.online())), len(n.cpus))
	n.cpus = n.cpus[:min(len(n.cpus), f.coreQuota())]
	for index := 0; ; index++ {
		about := func(cpu int, name string) string {
			return f.text("%s/cpu%d/cache/index%d/%s", cpuFolder, cpu, index, name)
		}
		kind := about(n.cpus[0], "type")
		kibibytes, _ := strconv.Atoi(strings.TrimSuffix(about(n.cpus[0], "size"), "K"))
		if kind == "" {
			break
		} else if kind == "Instruction" || kibibytes == 0 {
			continue
		}
		sharers := map[string]bool{}
		for _, cpu := range n.cpus {
			sharers[about(cpu, "shared_cpu_list")] = true
		}
		n.caches = append(n.caches, cache{"L" + about(n.cpus[0], "level"), kibibytes << 10,
			max(len(f.coresOf(text.ReadCPUs(about(n.cpus[0], "shared_cpu_list")))), 1), len(sharers)})
	}
	slices.SortStableFunc(n.caches, func(a, b cache) int { return a.bytes - b.bytes })
	return n
}

func (n *node) levels() (levels []experiment.MemoryLevel) {
	for _, c := range n.caches {
		levels = append(levels, experiment.MemoryLevel{Name: c.name, Bytes: int64(c.bytes), SharedBy: c.sharedBy})
	}
	return append(levels, experiment.MemoryLevel{Name: "memory", SharedBy: n.allCores})
}

// cachedBytes is what the caches of one core can hold, or of all that are used. A last cache may hold just what the others do not.
func (n *node) cachedBytes(cores int) (bytes int) {
	if len(n.caches) == 0 {
		return cores * (64 << 20) // the kernel does not say, so it is a generous guess
	}
	for _, c := range n.caches {
		bytes += c.bytes * min(c.copies, cores)
	}
	return bytes
}

// The working set for memory is so many times the caches: STREAM asks for 4 in each of its arrays. Below the least, too much of it stays cached.
const beyondCaches, leastBeyondCaches = 12, 4

// workingSet is the bytes for each of so many cores that lie in one level: well above the level before, and well within this.
func (n *node) workingSet(level, cores int) int {
	if level == len(n.caches) {
		// Half of what is free is left alone, and the first core keeps its own arena while all are measured.
		allowed := n.freeBytes / 2 / min(len(n.cpus), 2)
		return max(min(beyondCaches*n.cachedBytes(cores), allowed)/cores/pageBytes, 16) * pageBytes
	}
	c := n.caches[level]
	share := c.bytes * min(c.copies, cores) / cores
	if level == 0 {
		return share / 2
	}
	before := n.caches[level-1].bytes
	return min(int(math.Sqrt(float64(before)*float64(c.bytes))), before+share/2)
}

func (n *node) bytesOfEach() int { return n.workingSet(len(n.caches), len(n.cpus)) }
