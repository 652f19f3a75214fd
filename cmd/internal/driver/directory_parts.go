package driver

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"pat/internal/audience"
	"pat/internal/version"
	"pat/internal/whole"
	"pat/sampler"
)

const (
	partsPrefix = ".shares-"
	partName    = "%d-%d.%16s.ap2"
)

// partsFolder holds the partial indexes of a directory. They outlast a conversion that is cut short, for the next to use.
type partsFolder struct {
	directory, path string
	launch          string
	names           []string // sorted
	parts           []part
	opened          []*os.File
}

type part struct {
	sampler.Range
	launch string
}

func (p part) name() string { return fmt.Sprintf(partName, p.First, p.End, p.launch) }

func digest(words ...string) string {
	hash := fnv.New64a()
	for _, word := range words {
		_, _ = io.WriteString(hash, word+"\x00") // it cannot fail
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// choose names the folder by all that the parts depend on, so tasks that see different files do not meet.
func (f *partsFolder) choose(raw *sampler.RawFiles, program string) {
	f.launch = digest(f.launch)
	f.path = filepath.Join(f.directory, partsPrefix+digest(digest(raw.Names()...), fmt.Sprint(raw.Job(), os.Geteuid()), program,
		version.Number, os.Getenv("PAT_SYSTEM_LIBRARIES")))
}

func (f *partsFolder) pathOf(name string) string { return filepath.Join(f.path, name) }

// list reads the folder. NFS remembers for 30 s that a look-up has failed, so no name is opened before it is listed.
func (f *partsFolder) list() error {
	entries, err := os.ReadDir(f.path)
	f.names, f.parts = nil, nil
	for _, entry := range entries {
		f.names = append(f.names, entry.Name())
		var p part
		if _, err := fmt.Sscanf(entry.Name(), partName, &p.First, &p.End, &p.launch); err == nil && p.name() == entry.Name() && p.First < p.End {
			f.parts = append(f.parts, p)
		}
	}
	return err
}

func (f *partsFolder) has(name string) bool {
	_, found := slices.BinarySearch(f.names, name)
	return found
}

// within returns the parts that lie in a range, by their starts; the longest first, and then this launch's.
func (f *partsFolder) within(some sampler.Range) []part {
	parts := slices.DeleteFunc(slices.Clone(f.parts), func(p part) bool { return p.First < some.First || p.End > some.End })
	slices.SortFunc(parts, func(a, b part) int { return cmp.Or(a.First-b.First, b.End-a.End, f.age(a)-f.age(b)) })
	return parts
}

func (f *partsFolder) age(p part) int {
	if p.launch == f.launch {
		return 0
	}
	return 1
}

// chosen returns the parts that a range is joined from.
func (f *partsFolder) chosen(some sampler.Range) (parts []part) {
	next := some.First
	for _, p := range f.within(some) {
		if p.First >= next {
			parts, next = append(parts, p), p.End
		}
	}
	return parts
}

// gaps returns what a join of the second range would lack of the first.
func (f *partsFolder) gaps(some, joined sampler.Range) (gaps []sampler.Range) {
	next := some.First
	for _, p := range append(f.chosen(joined), part{Range: sampler.Range{First: some.End}}) {
		if end := min(p.First, some.End); end > next {
			gaps = append(gaps, sampler.Range{First: next, End: end})
		}
		next = max(next, p.End, min(p.First, some.End))
	}
	return gaps
}

// adopt checks the earlier parts that start in a task's share, which would else fall to task 0. A sound one gains a name of
// this launch. The others are removed, and so converted again.
func (f *partsFolder) adopt(share, all sampler.Range, isSound func(*sampler.Part) bool) {
	defer f.close()
	for next := share.First; ; {
		chosen := f.chosen(all)
		at := slices.IndexFunc(chosen, func(p part) bool { return p.First >= next && p.First < share.End })
		if at < 0 {
			return
		}
		p := chosen[at]
		if stored := f.open(p); stored != nil && isSound(stored) {
			_ = os.Link(f.pathOf(p.name()), f.pathOf(part{p.Range, f.launch}.name())) // else it is checked again
			next = p.End
		} else {
			_ = os.Remove(f.pathOf(p.name())) // else a join passes it over
			f.parts = slices.DeleteFunc(f.parts, func(other part) bool { return other == p })
		}
	}
}

// opener gives the parts of a range to its join. They stay open until close.
func (f *partsFolder) opener(some sampler.Range) sampler.Parts {
	chosen := f.chosen(some)
	return func(first int) *sampler.Part {
		at, found := slices.BinarySearchFunc(chosen, first, func(p part, first int) int { return p.First - first })
		if !found {
			return nil
		}
		return f.open(chosen[at])
	}
}

func (f *partsFolder) open(p part) *sampler.Part {
	file, err := openRegular(f.pathOf(p.name()))
	if err != nil {
		return nil
	}
	f.opened = append(f.opened, file)
	if info, err := file.Stat(); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil // an index is not made of what another user says
	}
	return &sampler.Part{Range: p.Range, File: file, IsOld: f.age(p) > 0}
}

func (f *partsFolder) close() {
	for _, file := range f.opened {
		_ = file.Close() // it was only read
	}
	f.opened = nil
}

func (f *partsFolder) write(some sampler.Range, write func(io.Writer) error) error {
	d, err := whole.NewDraft(f.path, 0o600)
	if err != nil {
		return err
	}
	defer d.Close()
	if err := write(d); err != nil {
		return err
	}
	d.KeepTo(audience.NoOne)
	return d.PublishUnsynced(f.pathOf(part{some, f.launch}.name())) // its checksum tells what a crash has lost
}

// remove takes away the parts that a larger one has been made of.
func (f *partsFolder) remove(parts []part, larger sampler.Range) {
	for _, p := range parts {
		if p != (part{larger, f.launch}) {
			_ = os.Remove(f.pathOf(p.name())) // else it goes with the folder
		}
	}
}

// removeAll also removes the parts of other raw files or options.
func (f *partsFolder) removeAll() {
	f.close()
	entries, _ := os.ReadDir(f.directory)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partsPrefix) {
			_ = os.RemoveAll(filepath.Join(f.directory, entry.Name())) // else the next conversion does
		}
	}
}
