// Package synthetic makes up the raw files of a large job, for tests and benchmarks.
package synthetic

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"pat/internal/object"
	"pat/sampler/expdir"
	"pat/sampler/xf"
)

// Job is a sampled run of a real program that never took place. Its ranks each have
// the same number of calling contexts, drawn from twice as many.
type Job struct {
	SharesFiles bool // its nodes have a file each, and not its ranks
	// Depth, unless 0, makes each stack go on by so many frames that no other rank has, as in a search of a tree.
	Depth int

	module   xf.Module
	contexts int
	stacks   [][]xf.Code
}

const (
	jobNumber      = 0x5ca1e
	interval       = 10 * time.Millisecond
	libraries      = 30 // loaded and never sampled, as most of an MPI program's are
	ranksPerNode   = 128
	mostSamples    = 4
	callsPerCaller = 4
)

// NewJob takes its addresses from a program that has a build id.
func NewJob(program string, contexts int) (*Job, error) {
	program, err := filepath.Abs(program)
	if err != nil {
		return nil, err
	}
	file, err := object.Open(program)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	j := &Job{module: xf.Module{Path: program}, contexts: contexts}
	buildID, _ := hex.DecodeString(file.BuildID()) // it is hexadecimal
	j.module.Number, j.module.BuildIDSize = 1, uint8(copy(j.module.BuildID[:], buildID))
	functions := file.Functions()
	if len(buildID) == 0 || len(functions) == 0 {
		return nil, fmt.Errorf("%s has no build id or no functions; give another program", program)
	}
	random := rand.New(rand.NewPCG(1, 2))
	anywhere := func() xf.Code {
		part := functions[random.IntN(len(functions))].Parts[0]
		return xf.NewCode(1, uint64(part.Start)+random.Uint64N(uint64(part.End-part.Start)))
	}
	j.stacks = [][]xf.Code{{anywhere(), anywhere()}}
	for i := 1; i < 2*contexts; i++ {
		caller := j.stacks[(i-1)/callsPerCaller]
		j.stacks = append(j.stacks, append(caller[:len(caller):len(caller)], anywhere()))
	}
	return j, nil
}

// Rank returns the raw file of one of some ranks, and the samples in it.
func (j *Job) Rank(rank, ranks int) (raw []byte, samples int64) {
	random := rand.New(rand.NewPCG(uint64(rank), 3))
	w := xf.NewWriter(xf.Header{
		Job: jobNumber, PE: uint32(rank), PECount: uint32(ranks), PID: uint32(1000 + rank), Ending: xf.Exited,
		IntervalNs: uint64(interval), StartUnixNs: 1e18 + random.Uint64N(1e9), HighWaterBytes: 1<<28 + random.Uint64N(1<<24),
	})
	w.Text(xf.TextHost, hostOf(rank))
	w.Text(xf.TextProgram, j.module.Path)
	w.Text(xf.TextArgument, filepath.Base(j.module.Path))
	w.Module(j.module)
	for i := range uint32(libraries) {
		start := random.Uint64N(1<<35) * xf.PageSize
		w.Module(xf.Module{
			ModuleRecord: xf.ModuleRecord{Number: 2 + i, Bias: start, Start: start, End: start + 1<<20},
			Path:         fmt.Sprintf("/usr/lib/libunsampled%d.so", i),
		})
	}
	thread := w.Thread(xf.ThreadRecord{TID: w.PID, Lives: 1, Cores: [16]uint64{1 << (rank % 64)}})
	type step struct {
		parent xf.ID
		code   xf.Code
	}
	nodes := map[step]xf.ID{}
	root := w.Node(thread, 0, xf.KindRoot, 0, 0, 0)
	var sampled []xf.ID
	below := func(node xf.ID, code xf.Code) xf.ID {
		s := step{node, code}
		if nodes[s] == 0 && len(nodes) < j.contexts {
			count := 1 + random.Int64N(mostSamples)
			nodes[s] = w.Node(thread, node, xf.KindFrame, uint64(code), 0, count)
			for range count {
				sampled = append(sampled, nodes[s])
			}
		}
		return nodes[s]
	}
	for _, chosen := range random.Perm(len(j.stacks)) {
		node := root
		for _, code := range j.stacks[chosen] {
			node = below(node, code)
		}
		for range min(j.Depth, j.contexts-len(nodes)) {
			other := j.stacks[random.IntN(len(j.stacks))]
			node = below(node, other[len(other)-1])
		}
	}
	timeline := make([]xf.TimedSample, len(sampled))
	for i, chosen := range random.Perm(len(sampled)) {
		timeline[i] = xf.NewTimedSample(sampled[chosen], 0, int64(i))
	}
	w.Timeline(thread, timeline)
	w.ElapsedNs = uint64(len(sampled)) * uint64(interval)
	w.UserNs, w.LastTicks = w.ElapsedNs, 2*w.ElapsedNs
	return w.Bytes(), int64(len(sampled))
}

// Write makes an experiment directory, and returns the samples in it.
func (j *Job) Write(directory string, ranks int) (samples int64, err error) {
	folder := filepath.Join(directory, expdir.Raw)
	if err := os.MkdirAll(filepath.Join(folder, expdir.Marker(jobNumber)), 0o777); err != nil {
		return 0, err
	}
	var node [][]byte
	for rank := range ranks {
		raw, some := j.Rank(rank, ranks)
		samples += some
		name := expdir.FirstFile(rank)
		if j.SharesFiles {
			if node = append(node, raw); len(node) < ranksPerNode && rank+1 < ranks {
				continue
			}
			name, raw, node = expdir.NodeFile(hostOf(rank), jobNumber), xf.NodeFile(node...), nil
		}
		if err := os.WriteFile(filepath.Join(folder, name), raw, 0o666); err != nil {
			return 0, err
		}
	}
	return samples, nil
}

func hostOf(rank int) string { return fmt.Sprintf("node%05d", rank/ranksPerNode) }
