package convert

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"pat/internal/experiment"
	"pat/sampler/expdir"
	"pat/sampler/xf"
)

// Files is the raw files of one run, in the order of their PEs.
type Files struct {
	folder   string
	files    []rawFile
	job      uint64 // 0 when nothing tells it
	isSingle bool   // one file was asked for, so no rank is missing
}

type rawFile struct {
	name    string
	pe      int
	isLater bool // a child, or a later image of the process that the launcher started
}

func (f rawFile) isBrief() bool { return f.name == expdir.BriefFile(f.pe) }

// List finds the raw files in a folder. It reads none.
func List(folder string) (*Files, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	f := &Files{folder: folder}
	var jobs []uint64
	for _, entry := range entries {
		if job, isMarker := expdir.ParseMarker(entry.Name()); isMarker {
			jobs = append(jobs, job)
		} else if pe, isLater, isRaw := expdir.ParseFile(entry.Name()); isRaw && pe < experiment.MaxPEs {
			f.files = append(f.files, rawFile{entry.Name(), pe, isLater})
		}
	}
	if len(jobs) == 1 {
		f.job = jobs[0]
	}
	slices.SortStableFunc(f.files, func(a, b rawFile) int {
		return cmp.Or(cmp.Compare(a.pe, b.pe), compareBools(a.isBrief(), b.isBrief()))
	})
	return f, nil
}

// Single stands for one raw file of any name, as a run of that process alone.
func Single(path string) (*Files, error) {
	file, err := new(xf.Reader).Read(path)
	if err == nil && file.PE >= experiment.MaxPEs {
		err = fmt.Errorf("its header is damaged: it claims to be of PE %d", file.PE)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Files{folder: filepath.Dir(path), files: []rawFile{{name: filepath.Base(path), pe: int(file.PE)}},
		isSingle: true}, nil
}

// Names returns the names of the files.
func (f *Files) Names() (names []string) {
	for _, file := range f.files {
		names = append(names, file.name)
	}
	return names
}

// First returns the path of the file that the run's command is taken from.
func (f *Files) First() string { return f.path(f.files[0].name) }

// Denied returns the error if this user may not read the first file.
func (f *Files) Denied() error {
	if len(f.files) == 0 || syscall.Access(f.First(), unix.R_OK) != syscall.EACCES {
		return nil
	}
	return &fs.PathError{Op: "open", Path: f.First(), Err: syscall.EACCES}
}

// AreOwn says whether the run was this user's.
func (f *Files) AreOwn() bool { return len(f.files) > 0 && int(f.owner()) == os.Geteuid() }

// owner is the user whose run it was.
func (f *Files) owner() uint32 {
	var status syscall.Stat_t
	_ = syscall.Lstat(f.First(), &status) // it has been read
	return status.Uid
}

func (f *Files) path(name string) string { return filepath.Join(f.folder, name) }

// AreNewer says whether the files hold anything that an experiment of this origin does not. It does not go by
// their times, which a mapping need not set and a copy resets. Files that were removed or cut hold nothing new.
func (f *Files) AreNewer(origin experiment.Origin) bool {
	if len(f.files) > origin.Files || len(f.files) > 0 && f.job != 0 && origin.Job != 0 && f.job != origin.Job {
		return true
	}
	var reader xf.Reader
	for _, file := range f.files {
		if known, isUnsettled := origin.Unsettled[file.name]; file.isBrief() {
			if now, err := os.Stat(f.path(file.name)); err == nil && uint64(now.Size()) > known {
				return true
			}
		} else if isUnsettled {
			if now, err := reader.Read(f.path(file.name)); err == nil && now.Progress() > known {
				return true
			}
		}
	}
	return false
}

// batches cuts the files into the units of work, each of whole PEs. They become the blocks, so they
// depend on the files alone: a small run has one for each PE, and a large one fewer.
func (f *Files) batches() (batches [][]rawFile) {
	const wanted, largest = 128, 32
	size := min(len(f.files)/wanted+1, largest)
	for rest := f.files; len(rest) > 0; {
		end := min(size, len(rest))
		for end < len(rest) && rest[end].pe == rest[end-1].pe {
			end++
		}
		batches, rest = append(batches, rest[:end]), rest[end:]
	}
	return batches
}

// jobSize is the ranks that the first readable header speaks of, or 0.
func (f *Files) jobSize() int {
	var reader xf.Reader
	for i, file := range f.files {
		if header, err := reader.Read(f.path(file.name)); err == nil && header.PECount <= experiment.MaxPEs {
			// A script that starts an MPI program may not know what the program learns from MPI.
			if header.PECount > 0 || i+1 == len(f.files) || f.files[i+1].pe != file.pe {
				return int(header.PECount)
			}
		}
	}
	return 0
}
