package ceilings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"pat/internal/experiment"
	"pat/internal/whole"
)

// Record is one measurement, as the cache keeps it.
type Record struct {
	Method    int                 `json:"Method"`
	CPU       experiment.CPU      `json:"CPU"`
	NodeCores int                 `json:"NodeCores"`
	Measured  time.Time           `json:"Measured"`
	Spoiled   bool                `json:"Spoiled"` // by other work, or for want of memory
	Ceilings  experiment.Ceilings `json:"Ceilings"`

	Path string `json:"-"` // of its file, if it has one
}

// method rises when figures of an earlier release would no longer compare.
const method = 1

// Jobs use a spoiled record or one of part of a node only for so long. They would else each pay for a new one that is no better.
const spoiledLife, partialLife = time.Hour, 24 * time.Hour

func (r *Record) isPartial() bool { return r.Ceilings.Cores < r.NodeCores }

// serves says whether a job on so many cores need not measure.
func (r *Record) serves(cores int) bool {
	if r == nil || r.Ceilings.Cores < cores {
		return false
	}
	age := time.Since(r.Measured).Abs()
	return !(r.Spoiled && age > spoiledLife || r.isPartial() && age > partialLife)
}

// isBetter prefers, for a job on so many cores, a record that serves it, then an unspoiled one, then more cores, then the newer.
func (r *Record) isBetter(other *Record, cores int) bool {
	switch {
	case other == nil:
		return true
	case r.serves(cores) != other.serves(cores):
		return r.serves(cores)
	case r.Spoiled != other.Spoiled:
		return other.Spoiled
	case r.Ceilings.Cores != other.Ceilings.Cores:
		return r.Ceilings.Cores > other.Ceilings.Cores
	}
	return r.Measured.After(other.Measured)
}

// isWhole says whether every figure is there. Only FMA may be absent.
func isWhole(c *experiment.Ceilings) bool {
	figures := []float64{float64(c.Cores), c.AddLatency, c.MultiplyLatency, c.DivideLatency, c.RootLatency, c.ForwardLatency,
		c.IntegerDivide, c.IntegerDivideLatency, c.Mispredict}
	for _, l := range c.Levels {
		figures = append(figures, float64(l.SharedBy), l.Bandwidth, l.AllBandwidth, l.Read, l.Latency, l.Scattered)
	}
	for _, w := range c.Widths {
		figures = append(figures, float64(w.Bits), w.GFLOPS, w.Multiplies, w.Arithmetic, w.Loads, w.Stores,
			w.Divide, w.Root, w.SingleDivide, w.SingleRoot)
	}
	return c.IsUsable() && slices.Min(figures) > 0 && slices.Max(figures) < 1e9
}

// read returns nil for a file that is missing, damaged or of another method.
func read(path string) *Record {
	const largest = 1 << 16
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	r := &Record{Path: path}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() ||
		json.NewDecoder(io.LimitReader(file, largest)).Decode(r) != nil || r.Method != method || !isWhole(&r.Ceilings) {
		return nil
	}
	return r
}

// write replaces a file in one step, so any number of jobs may write and read it at once.
func (r *Record) write(path string) error {
	r.Method = method
	content, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return whole.WriteFile(path, append(content, '\n'), 0o666)
}

// keep writes the record to the user's cache.
func (r *Record) keep() error {
	folder, err := userFolder()
	if err == nil {
		err = os.MkdirAll(folder, 0o777)
	}
	path := filepath.Join(folder, nameHere())
	if err == nil {
		err = r.write(path)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the ceilings: %w; set XDG_CACHE_HOME to a folder that you can write", err)
	}
	r.Path = path
	return nil
}

func userFolder() (string, error) {
	folder, err := os.UserCacheDir()
	if err == nil && !filepath.IsAbs(folder) {
		err = errors.New("HOME is not an absolute path")
	}
	return filepath.Join(folder, "pat", "ceilings"), err
}

// folders are the user's, and the site's beside the commands.
func folders() (all []string) {
	if folder, err := userFolder(); err == nil {
		all = append(all, folder)
	}
	if command, err := os.Executable(); err == nil {
		all = append(all, filepath.Join(command, "..", "..", "share", "pat", "ceilings"))
	}
	return all
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9.]+`)

func prefixOf(model string) string {
	return strings.Trim(notInNames.ReplaceAllString(model, "-"), "-") + "_"
}

// nameHere is that of the file for this type of node. The same CPU comes in nodes of one socket and of two.
func nameHere() string {
	model, numbers := modelHere()
	return fmt.Sprintf("%s%s_%dcpus.json", prefixOf(model), numbers, len(root.online()))
}

// cached returns the best record in files of a name, for a job on so many cores, or nil.
func cached(name string, cores int) (best *Record) {
	for _, folder := range folders() {
		if r := read(filepath.Join(folder, name)); r != nil && r.isBetter(best, cores) {
			best = r
		}
	}
	return best
}

// areAlike allows for the error in a run's clock rate, which a very short one lacks.
func areAlike(a, b experiment.CPU) bool {
	return a.Model == b.Model && a.VectorBits == b.VectorBits && (a.MHz == 0 || 50*max(a.MHz-b.MHz, b.MHz-a.MHz) <= b.MHz)
}

// IsHere says whether a run's CPU is of the model that this process is on.
func IsHere(cpu experiment.CPU) bool { return areAlike(cpu, cpuHere()) }

// Find returns what is cached for the CPU of a run, or nil. It measures nothing, and works on any node that sees the cache.
// Where several types of node have that CPU, it is this node's record if the run was here, and else none.
func Find(cpu experiment.CPU, ranHere bool) *Record {
	if ranHere && IsHere(cpu) {
		return cached(nameHere(), 1)
	}
	types := map[string]*Record{}
	for _, folder := range folders() {
		entries, _ := os.ReadDir(folder) // there may be none
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, prefixOf(cpu.Model)) && strings.HasSuffix(name, ".json") {
				if r := cached(name, 1); r != nil && areAlike(cpu, r.CPU) {
					types[name] = r
				}
			}
		}
	}
	for _, r := range types {
		if len(types) == 1 {
			return r
		}
	}
	return nil
}
