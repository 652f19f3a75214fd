package ceilings

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"pat/internal/experiment"
)

func TestTheRingHasEveryLineAndNoStride(t *testing.T) {
	for _, lines := range []int{384, 4096, 5001} {
		a, err := newArena(lines*lineBytes, farOff)
		if err != nil {
			t.Fatal(err)
		}
		a.chasing(lines * lineBytes)
		seen, strides, p := map[unsafe.Pointer]bool{}, map[uintptr]bool{}, a.at(0)
		for ; !seen[p]; p = *(*unsafe.Pointer)(p) {
			seen[p], strides[*(*uintptr)(p)-uintptr(p)] = true, true
		}
		if len(seen) != lines || len(strides) < lines/3 {
			t.Errorf("a ring of %d lines visits %d, with %d strides", lines, len(seen), len(strides))
		}
		a.free()
	}
}

func TestATriadMovesTheBytesThatItCounts(t *testing.T) {
	for _, bytes := range []int{24 << 10, 7 << 20} {
		a, err := newArena(bytes, farOff)
		if err != nil {
			t.Fatal(err)
		}
		once := func(a, b, c unsafe.Pointer, bytes, _ int) { kernelsHere().triad(a, b, c, bytes, 1) }
		run, counted, times := a.sweeping(once, 3, bytes), 0, max(sweepBytes/(bytes/3-sweepStep), 1)
		for counted < bytes/2 {
			counted += run() / times
		}
		written := len(slices.DeleteFunc(slices.Clone(a.words), func(word float64) bool { return word != filling+filling*filling }))
		if 24*written != counted {
			t.Errorf("%d elements were written, and %d bytes counted", written, counted)
		}
		a.free()
	}
}

// The figures are held only to what is so of every CPU, by wide margins.
func TestWithLittleMemoryAndNoTimeItStillMeasuresAndSaysSo(t *testing.T) {
	n := root.node(OwnCPUs())
	n.cpus, n.allCores, n.freeBytes = n.cpus[:min(2, len(n.cpus))], 1000, 8<<20
	r, err := measure(n, time.Now().Add(600*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	c := r.Ceilings
	if doubts := strings.Join(c.Doubts, "; "); !r.Spoiled || !strings.Contains(doubts, "MiB of memory") || !strings.Contains(doubts, "1000 cores") {
		t.Errorf("the doubts are %q", doubts)
	}
	if c.DivideLatency < 1.5*c.MultiplyLatency || c.Mispredict < 3 || c.Widths[1].GFLOPS < c.Widths[0].GFLOPS || math.Abs(c.GHz-3.3) > 3 {
		t.Error(r)
	}
}

func madeUp(cores int, spoiled bool, age time.Duration) *Record {
	return &Record{CPU: experiment.CPU{Model: "Made Up/9", MHz: 2000, VectorBits: 256}, NodeCores: 8, Spoiled: spoiled,
		Measured: time.Now().Add(-age), Ceilings: experiment.Ceilings{Cores: cores, GHz: 3, Issue: 4, AddLatency: 1, MultiplyLatency: 1,
			DivideLatency: 1, RootLatency: 1, ForwardLatency: 1, IntegerDivide: 1, IntegerDivideLatency: 1, Mispredict: 1,
			Levels: []experiment.MemoryLevel{{SharedBy: 1, Bandwidth: 1, AllBandwidth: 1, Read: 1, Latency: 1, Scattered: 1}},
			Widths: []experiment.Width{{Bits: 64, GFLOPS: 1, Multiplies: 1, Arithmetic: 1, Loads: 1, Stores: 1, Divide: 1, Root: 1,
				SingleDivide: 1, SingleRoot: 1}}}}
}

func TestOnlyASoundAndWholeRecordServesForGood(t *testing.T) {
	const day = 24 * time.Hour
	for i, c := range []struct {
		record *Record
		cores  int
		serves bool
	}{
		{madeUp(8, false, 900*day), 8, true}, {nil, 1, false},
		{madeUp(8, true, time.Minute), 8, true}, {madeUp(8, true, 2*time.Hour), 8, false}, {madeUp(8, true, -day), 8, false},
		{madeUp(4, false, 2*time.Hour), 4, true}, {madeUp(4, false, 0), 5, false}, {madeUp(4, false, 2*day), 1, false},
	} {
		if c.record.serves(c.cores) != c.serves {
			t.Errorf("case %d does not give %v", i, c.serves)
		}
	}
	sound := madeUp(8, false, day)
	if madeUp(8, true, 0).isBetter(sound, 8) || madeUp(4, false, 0).isBetter(sound, 4) || !madeUp(8, true, 0).isBetter(madeUp(8, true, day), 8) {
		t.Error("a worse record replaces a better, or a stale one stays")
	}
}

func cacheFile(t *testing.T, name string) string {
	folder, _ := userFolder()
	if err := os.MkdirAll(folder, 0o777); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(folder, name)
}

func TestReadersSeeOnlyWholeRecordsAndRefuseDamage(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	path := cacheFile(t, "a.json")
	var jobs sync.WaitGroup
	for cores := range 16 {
		jobs.Go(func() {
			if err := madeUp(cores+1, false, 0).write(path); err != nil || read(path) == nil {
				t.Errorf("written with %v, and read as %v", err, read(path))
			}
		})
	}
	jobs.Wait()
	whole, _ := os.ReadFile(path)
	for _, damaged := range []string{"", "null", "{}", string(whole[:len(whole)/2]), strings.Replace(string(whole), `"Read": 1`, `"Read": 0`, 1),
		strings.Replace(string(whole), `"Method": 1`, `"Method": 0`, 1)} {
		if err := os.WriteFile(path, []byte(damaged), 0o666); err != nil || read(path) != nil {
			t.Errorf("%v, or this was read: %s", err, damaged)
		}
	}
}

func TestAnotherNodeFindsTheRecordOfARunsCPUOnly(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	r := madeUp(8, false, 0)
	if err := r.write(cacheFile(t, "Made-Up-9_1_8cpus.json")); err != nil {
		t.Fatal(err)
	}
	for cpu, isFound := range map[experiment.CPU]bool{{Model: "Made Up/9", MHz: 2003, VectorBits: 256}: true,
		{Model: "Made Up/9", MHz: 2400, VectorBits: 256}: false, {Model: "Made Up/9", MHz: 2000, VectorBits: 512}: false,
		{Model: "Made Up", MHz: 2000, VectorBits: 256}: false} {
		if (Find(cpu, false) != nil) != isFound {
			t.Errorf("%v is found: %v", cpu, !isFound)
		}
	}
	if err := r.write(cacheFile(t, "Made-Up-9_1_16cpus.json")); err != nil || Find(r.CPU, false) != nil {
		t.Errorf("%v, or one of two types of node was chosen", err)
	}
}
