package ceilings

import (
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// OwnCPUs lists those that this process is bound to.
func OwnCPUs() (cpus []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // it fails only beyond 1,024 CPUs
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	if cpus == nil {
		return []int{0}
	}
	return cpus
}

// permitted drops the CPUs that a cpuset keeps this process from. Mere binding does not.
func permitted(cpus []int) []int {
	answer := make(chan []int)
	go func() {
		answer <- slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool { return bind(cpu) != nil })
	}()
	return <-answer
}

// groups returns the folders of this process's cgroup and of all above it, in both versions. In a container only the last exist.
func (f files) groups(controller string) (folders []string) {
	for line := range strings.Lines(f.text("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && !slices.Contains(strings.Split(fields[1], ","), controller) {
			continue
		}
		for group, last := path.Join("/", fields[2]), ""; group != last; group, last = path.Dir(group), group {
			folders = append(folders, path.Join("sys/fs/cgroup", fields[1], group))
		}
	}
	return folders
}

// numberAfter reads the word after a key, or the first word for "". It is 0 for one that is absent, or is "max".
func numberAfter(content, key string) int {
	words := append([]string{""}, strings.Fields(content)...)
	if at := slices.Index(words, key); at >= 0 && at+1 < len(words) {
		number, _ := strconv.Atoi(words[at+1])
		return number
	}
	return 0
}

// coreQuota is how many cores the job can keep busy. Slurm says what it gave even where it confines nothing.
func (f files) coreQuota() int {
	cores := math.MaxInt
	if given := numberAfter(os.Getenv("SLURM_CPUS_ON_NODE"), ""); given > 0 {
		cores = given
	}
	for _, group := range f.groups("cpu") {
		quota, period, isVersion2 := strings.Cut(f.text("%s/cpu.max", group), " ")
		if !isVersion2 {
			quota, period = f.text("%s/cpu.cfs_quota_us", group), f.text("%s/cpu.cfs_period_us", group)
		}
		if quota, period := numberAfter(quota, ""), numberAfter(period, ""); quota > 0 && period > 0 {
			cores = min(cores, max(quota/period, 1))
		}
	}
	return cores
}

// freeBytes is what the process can take without swapping, or meeting a limit.
func (f files) freeBytes() int {
	free := numberAfter(f.text("proc/meminfo"), "MemAvailable:") << 10
	for _, group := range f.groups("memory") {
		number := func(name string) int { return numberAfter(f.text("%s/%s", group, name), "") }
		stat := f.text("%s/memory.stat", group)
		droppable := max(numberAfter(stat, "inactive_file"), numberAfter(stat, "total_inactive_file"))
		used := max(number("memory.current")+number("memory.usage_in_bytes")-droppable, 0)
		for _, name := range []string{"memory.max", "memory.high", "memory.limit_in_bytes"} {
			if limit := number(name); limit > 0 {
				free = min(free, limit-used)
			}
		}
	}
	for resource, key := range map[int]string{unix.RLIMIT_AS: "VmSize:", unix.RLIMIT_DATA: "VmData:"} {
		if limit := new(unix.Rlimit); unix.Getrlimit(resource, limit) == nil && limit.Cur < math.MaxInt {
			free = min(free, int(limit.Cur)-numberAfter(f.text("proc/self/status"), key)<<10)
		}
	}
	return max(free, 0)
}
