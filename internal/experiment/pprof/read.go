package pprof

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/google/pprof/profile"

	"pat/internal/experiment"
)

// The bounds on a profile. The ratios, which hold beyond a little, keep a small file from asking for much time or memory.
const (
	maxSize       = 256 << 20 // unpacked
	maxRatio      = 64        // of its unpacked size to that of the file
	maxFrameRatio = 32        // of the frames in all its samples to its unpacked size
	little        = 1 << 20
)

// ErrNotProfile is the error for a file that pprof cannot parse.
var ErrNotProfile = errors.New("it is not a pprof profile, or it is damaged")

// Frame is a function and the place in it that an address stands for.
type Frame struct {
	Name, Symbol string
	File         string
	Line         int
}

// ReadOptions supplies what only the binaries know. Either function may be nil.
type ReadOptions struct {
	// Symbolize names the code at an offset in a module's file, for a profile that holds only addresses.
	// It returns the machine's function first, then those inlined there; or nothing.
	Symbolize func(module experiment.Module, offset uint64) []Frame
	// DisplayName makes a link name readable.
	DisplayName func(symbol string) string
}

// Read reads a CPU profile in any format that pprof knows.
func Read(path string, options ReadOptions) (*experiment.Experiment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	p, err := parse(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	e, err := convert(p, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

var gzipMagic = []byte{0x1f, 0x8b}

func parse(file io.Reader, size int64) (p *profile.Profile, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p, err = nil, fmt.Errorf("%w (%v)", ErrNotProfile, cause)
		}
	}()
	buffered := bufio.NewReader(file)
	file = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, gzipMagic) { // pprof would unpack it with no bound
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("%w (%w)", ErrNotProfile, err)
		}
	}
	most := min(little+maxRatio*size, maxSize)
	data, err := io.ReadAll(io.LimitReader(file, most+1))
	if len(data) > maxSize {
		return nil, fmt.Errorf("it holds over %d MiB; shrink it with pprof's -tagfocus or -taghide, and -proto", maxSize>>20)
	} else if int64(len(data)) > most {
		return nil, fmt.Errorf("it unpacks to over %d times its size; if you trust it, unpack it with gunzip and give that",
			maxRatio)
	}
	if bytes.HasPrefix(data, gzipMagic) {
		err = errors.New("it is compressed twice")
	}
	if err == nil {
		p, err = profile.ParseData(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrNotProfile, err)
	}
	if frames := countFrames(p); frames > little+maxFrameRatio*len(data) {
		return nil, fmt.Errorf("its %d bytes stand for %d frames, which no profiler writes; take the profile again", len(data),
			frames)
	}
	return p, nil
}

func countFrames(p *profile.Profile) (frames int) {
	for _, sample := range p.Sample {
		for _, location := range sample.Location {
			frames += len(location.Line)
		}
	}
	return frames
}

func convert(p *profile.Profile, options ReadOptions) (*experiment.Experiment, error) {
	columns, err := findColumns(p)
	if err != nil {
		return nil, err
	}
	b := experiment.NewBuilder()
	e := b.Experiment
	e.Run = experiment.Run{Mode: columns.mode, Interval: columns.interval, Imported: true}
	for _, note := range columns.notes {
		b.Note(experiment.RuntimeWarning, note)
	}
	if p.TimeNanos != 0 {
		e.Run.Start = time.Unix(0, p.TimeNanos)
	}
	tree := newTree(b, p, options)
	ranks := map[int64]map[int64][]experiment.Value{}
	for _, sample := range p.Sample {
		rank, thread := label(sample, rankLabel, "pe", "mpi_rank"), label(sample, threadLabel, "tid", "thread_id", "thread id")
		if rank < 0 || rank >= experiment.MaxPEs {
			return nil, fmt.Errorf("a sample has the rank %d, not between 0 and %d", rank, experiment.MaxPEs-1)
		}
		if ranks[rank] == nil {
			ranks[rank] = map[int64][]experiment.Value{}
		}
		ranks[rank][thread] = columns.appendValues(ranks[rank][thread], sample, tree.add(sample))
	}
	addProcesses(e, ranks, time.Duration(max(p.DurationNanos, 0)))
	return e, e.Check()
}

// label returns the first of some labels that a sample has a number for, or 0.
func label(sample *profile.Sample, names ...string) int64 {
	for _, name := range names {
		if numbers := sample.NumLabel[name]; len(numbers) > 0 {
			return numbers[0]
		}
		for _, text := range sample.Label[name] {
			if number, err := strconv.ParseInt(text, 10, 64); err == nil {
				return number
			}
		}
	}
	return 0
}

func addProcesses(e *experiment.Experiment, ranks map[int64]map[int64][]experiment.Value, elapsed time.Duration) {
	var block experiment.MemoryBlock
	for _, rank := range slices.Sorted(maps.Keys(ranks)) {
		process := experiment.Process{
			PE: int(rank), Program: e.Run.Program, Start: e.Run.Start, Elapsed: elapsed, Ending: experiment.Exited,
		}
		measured := experiment.Measurements{Process: len(e.Processes)}
		for index, id := range slices.Sorted(maps.Keys(ranks[rank])) {
			process.Threads = append(process.Threads, experiment.Thread{TID: int(id), Lives: 1})
			for _, value := range ranks[rank][id] {
				value.Thread = int32(index)
				measured.Values = append(measured.Values, value)
			}
		}
		e.Processes, block = append(e.Processes, process), append(block, measured)
		e.Run.PEs = process.PE + 1
	}
	e.Blocks = []experiment.Block{block}
}
