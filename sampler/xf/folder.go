package xf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"pat/sampler/expdir"
)

// Listed is a raw file in a folder.
type Listed struct {
	Name    string
	Node    string // the name of the file that it is a member of, or ""
	PE      int
	IsLater bool // it is of children, or of a later image of the process that the launcher started
}

// IsBrief tells the file of a rank's brief children.
func (e Listed) IsBrief() bool { return e.IsLater && e.Name == expdir.BriefFile(e.PE) }

// Path is what the readers of this package take.
func (e Listed) Path(folder string) string { return filepath.Join(folder, e.Node, e.Name) }

// Listing is what a folder holds.
type Listing struct {
	Entries  []Listed // by PE; its brief children's comes last
	Jobs     []uint64
	Problems []error // each a sentence about a node's file, but for its full stop
}

// List finds the raw files in a folder. It reads only the heads of the nodes' files.
func List(folder string) (*Listing, error) {
	found, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	l := &Listing{}
	var nodes []string
	for _, entry := range found {
		if job, isMarker := expdir.ParseMarker(entry.Name()); isMarker {
			l.Jobs = append(l.Jobs, job)
		} else if pe, isLater, isRaw := expdir.ParseFile(entry.Name()); isRaw {
			l.Entries = append(l.Entries, Listed{Name: entry.Name(), PE: pe, IsLater: isLater})
		} else if expdir.IsNodeFile(entry.Name()) {
			nodes = append(nodes, entry.Name())
		}
	}
	members, failures := make([][]Listed, len(nodes)), make([]error, len(nodes))
	var group errgroup.Group
	group.SetLimit(16) // a shared file system is slow to answer, but takes many questions at once
	for i, node := range nodes {
		group.Go(func() error {
			members[i], failures[i] = Members(filepath.Join(folder, node))
			return nil
		})
	}
	_ = group.Wait() // each has kept its error
	for i, err := range failures {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.Problems = append(l.Problems, fmt.Errorf("%s is left out: %w", nodes[i], err))
		}
	}
	l.Entries = slices.Concat(append(members, l.Entries)...)
	l.Tidy()
	return l, nil
}

// Tidy sorts the entries, and keeps the first of each name.
func (l *Listing) Tidy() {
	slices.SortStableFunc(l.Entries, func(a, b Listed) int {
		switch {
		case a.PE != b.PE:
			return cmp.Compare(a.PE, b.PE)
		case a.IsBrief() == b.IsBrief():
			return cmp.Compare(a.Name, b.Name)
		case a.IsBrief():
			return 1
		}
		return -1
	})
	l.Entries = slices.CompactFunc(l.Entries, func(a, b Listed) bool {
		// Brief children go on in a file of their own once their member is full, and ReadBrief reads both.
		if a.Name == b.Name && !(a.IsBrief() && min(a.Node, b.Node) == "") {
			l.Problems = append(l.Problems, fmt.Errorf("%s is there twice, as when two runs have shared the directory; only one counts", a.Name))
		}
		return a.Name == b.Name
	})
}
