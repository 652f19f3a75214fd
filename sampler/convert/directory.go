package convert

import (
	"cmp"
	"errors"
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
	job      uint64  // 0 when nothing tells it
	problems []error // with the files of nodes
	isSingle bool    // one file was asked for, so no rank is missing
}

type rawFile struct {
	name    string
	node    string // the file that it is a member of, or ""
	pe      int
	isLater bool // a child, or a later image of the process that the launcher started
}

func (f rawFile) isBrief() bool { return f.isLater && f.name == expdir.BriefFile(f.pe) }

// List finds the raw files in a folder. It reads none.
func List(folder string) (*Files, error) {
	listing, err := xf.List(folder)
	if err != nil {
		return nil, err
	}
	return filesOf(folder, listing), nil
}

func filesOf(folder string, listing *xf.Listing) *Files {
	f := &Files{folder: folder, problems: listing.Problems, files: make([]rawFile, 0, len(listing.Entries))}
	for _, e := range listing.Entries {
		if e.PE < experiment.MaxPEs {
			f.files = append(f.files, rawFile{e.Name, e.Node, e.PE, e.IsLater})
		}
	}
	if len(listing.Jobs) == 1 {
		f.job = listing.Jobs[0]
	}
	return f
}

// Single stands for one file of any name, as a run of its processes alone. A member of a node's file
// goes by the path that it would have as a file of its own.
func Single(path string) (*Files, error) {
	folder, name := filepath.Dir(path), filepath.Base(path)
	members, _ := xf.Members(path) // else it is read as a raw file
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if all, err := xf.List(folder); err == nil {
			members = slices.DeleteFunc(all.Entries, func(e xf.Listed) bool { return e.Name != name })
		}
	}
	if len(members) == 0 {
		file, err := new(xf.Reader).Read(path)
		if err == nil && file.PE >= experiment.MaxPEs {
			err = fmt.Errorf("its header is damaged: it claims to be of PE %d", file.PE)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		members = []xf.Listed{{Name: name, PE: int(file.PE)}}
	}
	listing := &xf.Listing{Entries: members}
	listing.Tidy()
	f := filesOf(folder, listing)
	f.isSingle = true
	return f, nil
}

// Names returns the names of the files.
func (f *Files) Names() (names []string) {
	for _, file := range f.files {
		names = append(names, file.name)
	}
	return names
}

// Job is what tells this run from others, or 0.
func (f *Files) Job() uint64 { return f.job }

// First returns the path of the file that the run's command is taken from.
func (f *Files) First() string {
	return filepath.Join(f.folder, cmp.Or(f.files[0].node, f.files[0].name))
}

// Denied returns the error if this user may not read the first file.
func (f *Files) Denied() error {
	if len(f.files) == 0 && len(f.problems) > 0 && errors.Is(f.problems[0], fs.ErrPermission) {
		return fmt.Errorf("%s: %w", f.folder, f.problems[0])
	}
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

func (f *Files) path(file rawFile) string { return filepath.Join(f.folder, file.node, file.name) }

// AreNewer says whether the files hold anything that an experiment of this origin does not. It does not go by
// their times, which a mapping need not set and a copy resets. Files that were removed or cut hold nothing new.
func (f *Files) AreNewer(origin experiment.Origin) bool {
	if len(f.files) > origin.Files || len(f.files) > 0 && f.job != 0 && origin.Job != 0 && f.job != origin.Job {
		return true
	}
	reader := xf.Reader{KeepsOpen: true}
	defer reader.Close()
	for _, file := range f.files {
		if known, isUnsettled := origin.Unsettled[file.name]; file.isBrief() {
			if uint64(xf.BriefSize(f.path(file))) > known {
				return true
			}
		} else if isUnsettled {
			if now, err := reader.Read(f.path(file)); err == nil && now.Progress() > known {
				return true
			}
		}
	}
	return false
}

// batches cuts the files into the units of work, each of whole PEs. They become the blocks, so they
// depend on the files alone: a small run has one for each PE, and a large one fewer.
func (f *Files) batches() (batches [][]rawFile) {
	const wanted, largest = 128, 256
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
		if header, err := reader.Read(f.path(file)); err == nil && header.PECount <= experiment.MaxPEs {
			// A script that starts an MPI program may not know what the program learns from MPI.
			if header.PECount > 0 || i+1 == len(f.files) || f.files[i+1].pe != file.pe {
				return int(header.PECount)
			}
		}
	}
	return 0
}
