package ceilings

import (
	"fmt"
	"slices"
	"testing"
	"testing/fstest"
	"time"
)

// bigNode has 128 cores of two threads, which are 128 apart, and a last cache for each 8 cores.
func bigNode(more map[string]string) files {
	tree := fstest.MapFS{}
	put := func(content, format string, arguments ...any) {
		tree[fmt.Sprintf(format, arguments...)] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	put("0-255", cpuFolder+"/online")
	put("MemTotal: 900000000 kB\nMemAvailable: 800000000 kB", "proc/meminfo")
	for cpu := range 256 {
		core, group := cpu%128, cpu%128/8*8
		own := fmt.Sprintf("%d,%d", core, core+128)
		put(own, cpuFolder+"/cpu%d/topology/thread_siblings_list", cpu)
		for index, c := range [][4]string{{"1", "Data", "48K", own}, {"1", "Instruction", "32K", own}, {"2", "Unified", "1024K", own},
			{"3", "Unified", "32768K", fmt.Sprintf("%d-%d,%d-%d", group, group+7, group+128, group+135)}} {
			for i, name := range []string{"level", "type", "size", "shared_cpu_list"} {
				put(c[i], cpuFolder+"/cpu%d/cache/index%d/%s", cpu, index, name)
			}
		}
	}
	for name, content := range more {
		put(content, "%s", name)
	}
	return files{tree}
}

func TestEachCoreIsUsedOnceAndEachLevelHoldsItsWorkingSet(t *testing.T) {
	t.Setenv("SLURM_CPUS_ON_NODE", "5")
	machine := bigNode(nil)
	if cpus := machine.node(machine.online()).cpus; len(cpus) != 5 {
		t.Errorf("Slurm gave 5 cores, and it takes %v", cpus)
	}
	t.Setenv("SLURM_CPUS_ON_NODE", "")
	n := machine.node(machine.online())
	want := []cache{{"L1", 48 << 10, 1, 128}, {"L2", 1 << 20, 1, 128}, {"L3", 32 << 20, 8, 16}}
	if len(n.cpus) != 128 || n.allCores != 128 || !slices.Equal(n.caches, want) {
		t.Fatalf("%d of %d cores, with %v", len(n.cpus), n.allCores, n.caches)
	}
	for _, cores := range []int{1, 128} {
		for level, c := range n.caches {
			bytes := n.workingSet(level, cores)
			if bytes*min(cores, c.sharedBy) > c.bytes || level > 0 && bytes < 2*n.caches[level-1].bytes {
				t.Errorf("%d cores take %d bytes each for %s", cores, bytes, c.name)
			}
		}
	}
	if all := 128 * n.bytesOfEach(); all < 12*16*(32<<20) || all > 16*16*(32<<20) {
		t.Errorf("all cores take %d bytes for memory", all)
	}
}

func TestOnlyWhatTheJobHasIsUsed(t *testing.T) {
	t.Setenv("SLURM_CPUS_ON_NODE", "")
	for version, limits := range map[int]map[string]string{
		1: {"proc/self/cgroup": "4:memory:/job/step\n2:cpu,cpuacct:/job/step\n0::/",
			"sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us": "350000", "sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us": "100000",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
			"sys/fs/cgroup/memory/job/step/memory.limit_in_bytes": "9223372036854771712",
			"sys/fs/cgroup/memory/job/memory.limit_in_bytes":      "300000000", "sys/fs/cgroup/memory/job/memory.usage_in_bytes": "250000000",
			"sys/fs/cgroup/memory/job/memory.stat": "inactive_file 5\ntotal_inactive_file 50000000"},
		2: {"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/cpu.max": "350000 100000", "sys/fs/cgroup/job/step/cpu.max": "max 100000",
			"sys/fs/cgroup/job/step/memory.max": "max", "sys/fs/cgroup/job/memory.max": "300000000",
			"sys/fs/cgroup/job/memory.current": "250000000", "sys/fs/cgroup/job/memory.stat": "anon 1\ninactive_file 50000000"},
	} {
		n := bigNode(limits).node([]int{6, 7, 8, 9, 134, 135})
		if !slices.Equal(n.cpus, []int{6, 7, 8}) || n.allCores != 128 || n.caches[2].copies != 2 || n.freeBytes != 100000000 {
			t.Errorf("version %d: %+v", version, n)
		}
		if taken := n.workingSet(3, 1) + 2*n.bytesOfEach(); taken > n.freeBytes/2 {
			t.Errorf("version %d: it takes %d of %d bytes", version, taken, n.freeBytes)
		}
	}
}

func TestCoresThatTakeTurnsDoNotAddUp(t *testing.T) {
	const length = 120 * time.Millisecond
	during := func(from, to time.Duration) (stints []stint) { // at 10 GB/s
		for ; from < to; from += 100 * time.Microsecond {
			stints = append(stints, stint{from, from + 100*time.Microsecond, 1e6})
		}
		return stints
	}
	for want, stints := range map[int][][]stint{
		10: {during(0, length/2), during(length/2, length)},
		20: {during(0, length), during(length/2, length*2/3), during(0, length/4)},
	} {
		if rate := jointRate(stints, length); int(rate+0.5) != want {
			t.Errorf("%.1f GB/s, not %d", rate, want)
		}
	}
}
