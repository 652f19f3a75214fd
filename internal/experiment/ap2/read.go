package ap2

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"

	"pat/internal/experiment"
)

// Errors that say why a file is not read.
var (
	ErrForeign = errors.New("is not an experiment of Pat's. Pat does not read CrayPat's own .ap2 files; " +
		"report those with Cray's pat_report, or run the program again under Pat")
	ErrNewer = errors.New("was written by a newer Pat; report it with that one")
)

var (
	errBomb  = fmt.Errorf("it claims to unpack to over %d times its size, as no file of Pat's does", maxRatio)
	errItems = fmt.Errorf("it holds over %d items for each packed byte, as no file of Pat's does", maxItems)
)

// ReadFile reads an open file, which must stay open for as long as the blocks are in use.
func ReadFile(file *os.File) (*experiment.Experiment, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return Read(file, info.Size(), file.Name())
}

// Read loads and checks the tables. Blocks are read, and checked, each time they are visited.
// Errors start with the name.
func Read(r io.ReaderAt, size int64, name string) (*experiment.Experiment, error) {
	e, _, err := read(r, size, name)
	return e, err
}

func read(r io.ReaderAt, size int64, name string) (*experiment.Experiment, *archive, error) {
	a := &archive{name: name, members: map[string]*zip.File{}, logs: map[int][]logPlace{}}
	contents, err := zip.NewReader(r, size)
	if err != nil {
		start := make([]byte, 4)
		if n, _ := r.ReadAt(start, 0); n == len(start) && string(start) != "PK\x03\x04" {
			return nil, nil, fmt.Errorf("%s %w", name, ErrForeign)
		}
		return nil, nil, a.damaged(fmt.Errorf("it is cut short after %d bytes, or its end is unreadable", size))
	}
	contents.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var packed, unpacked uint64
	for _, file := range contents.File {
		a.members[file.Name] = file
		if place, isLog := placeOfLog(file.Name); isLog {
			a.logs[place.block] = append(a.logs[place.block], place)
		} else {
			unpacked += min(file.UncompressedSize64, maxMember)
		}
		packed += min(file.CompressedSize64, uint64(size)+1)
	}
	a.isBomb = packed > uint64(size) || unpacked > little+maxRatio*uint64(size)
	var f format
	if a.members[formatMember] != nil {
		if err := a.document(formatMember, &f); err != nil {
			return nil, nil, a.damaged(err)
		}
	}
	if f.Format != formatName {
		return nil, nil, fmt.Errorf("%s %w", name, ErrForeign)
	}
	if f.Version > Version {
		return nil, nil, fmt.Errorf("%s %w (its format is version %d; this Pat reads up to %d)", name, ErrNewer, f.Version, Version)
	}
	e, err := a.load(f)
	if err != nil {
		return nil, nil, a.damaged(err)
	}
	return e, a, nil
}

type archive struct {
	name    string
	members map[string]*zip.File
	logs    map[int][]logPlace // by block
	isBomb  bool               // it claims to unpack to more than its size allows
}

func (a *archive) damaged(err error) error {
	return fmt.Errorf("%s is damaged: %w. Copy it again, or remove it and report the experiment directory", a.name, err)
}

func (a *archive) load(f format) (*experiment.Experiment, error) {
	if a.isBomb {
		return nil, errBomb
	}
	if min(f.Blocks, f.ProcessMembers) < 0 || max(f.Blocks, f.ProcessMembers) > len(a.members) {
		return nil, fmt.Errorf("it claims %d blocks and %d lists of processes in %d members", f.Blocks, f.ProcessMembers,
			len(a.members))
	}
	e := &experiment.Experiment{}
	processes := make([][]experiment.Process, f.ProcessMembers)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	group.Go(func() error { return a.document(codeMember, codeOf(e)) })
	r := runOf(e)
	group.Go(func() error { return a.document(runMember, r) })
	group.Go(func() error {
		return a.with(contextsMember, func(data []byte) (err error) {
			e.Contexts, err = decodeContexts(data)
			return err
		})
	})
	if a.members[sourceMember] != nil {
		group.Go(func() error { return a.document(sourceMember, &e.Sources) })
	}
	for i := range processes {
		group.Go(func() error { return a.processes(i, &processes[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	e.Processes, e.Run.Original = slices.Concat(processes...), cmp.Or(string(r.OriginalBytes), e.Run.Original)
	e.MaskSecrets() // whatever wrote the file may have known fewer
	// Values are checked against the tables as they were stored, whatever the caller does to its own.
	stored := *e
	for i := range f.Blocks {
		e.Blocks = append(e.Blocks, block{a, &stored, i})
	}
	return e, e.Check()
}

func (a *archive) document(name string, content any) error {
	return a.with(name, func(data []byte) error {
		if itemsLeft(data, a.members[name].CompressedSize64) < 0 {
			return errItems
		}
		return json.Unmarshal(data, content)
	})
}

func (a *archive) processes(number int, processes *[]experiment.Process) error {
	name := columnsMember(number)
	if a.members[name] == nil {
		return a.document(processesMember(number), processes)
	}
	return a.with(name, func(data []byte) error {
		d, allowed := decoder{data: data}, itemsLeft(data, a.members[name].CompressedSize64)
		if allowed < 0 {
			return errItems
		}
		if *processes = d.table(reflect.TypeOf(*processes), &allowed).Interface().([]experiment.Process); d.failed {
			return errNumbers
		}
		return nil
	})
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// with lends a member's bytes to use. Memory follows what really unpacks, not what is claimed.
func (a *archive) with(name string, use func(data []byte) error) error {
	file := a.members[name]
	if file == nil {
		return fmt.Errorf("%s is missing", name)
	}
	if file.UncompressedSize64 > maxMember {
		return fmt.Errorf("%s claims %d bytes, over the limit of %d", name, file.UncompressedSize64, maxMember)
	}
	if a.isBomb && file.UncompressedSize64 > little {
		return errBomb // a little is enough to learn the version
	}
	content, err := file.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer content.Close()
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if _, err = buffer.ReadFrom(content); err == nil {
		err = use(buffer.Bytes())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

type block struct {
	archive *archive
	tables  *experiment.Experiment
	number  int
}

func (b block) Values(visit func(int, []experiment.Value) error) error {
	measured, err := b.measured(valuesMember(b.number))
	if err != nil {
		return err
	}
	if b.archive.members[replayedMember(b.number)] == nil {
		return measured.Values(visit)
	}
	replayed := map[int][]experiment.Value{}
	if err := each(b, replayedMember(b.number), (*decoder).values, b.tables.CheckValues, func(process int, values []experiment.Value) error {
		replayed[process] = slices.Clone(values)
		return nil
	}); err != nil {
		return err
	}
	return measured.Values(func(process int, values []experiment.Value) error {
		return visit(process, append(values, replayed[process]...))
	})
}

func (b block) Timelines(visit func(int, experiment.Timeline) error) error {
	measured, err := b.measured(valuesMember(b.number))
	if err != nil {
		return err
	}
	return measured.Timelines(visit)
}

// each decodes, checks and visits a member's processes, in the same memory. An error of the visitor's comes back as it is.
func each[T any](b block, name string, decode func(*decoder, T) T, check, visit func(int, T) error) error {
	var stopped error
	var content T
	err := b.archive.with(name, func(data []byte) error {
		for d, last := (&decoder{data: data}), -1; d.more() && stopped == nil; {
			process := int(d.index(math.MaxInt32))
			if content = decode(d, content); d.failed || process <= last {
				return errNumbers
			}
			if process >= len(b.tables.Processes) {
				return fmt.Errorf("it holds process %d of %d", process, len(b.tables.Processes))
			}
			if err := check(process, content); err != nil {
				return err
			}
			last, stopped = process, visit(process, content)
		}
		return nil
	})
	if err != nil {
		return b.archive.damaged(err)
	}
	return stopped
}
