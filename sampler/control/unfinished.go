package control

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"pat/internal/proc"
	"pat/sampler/expdir"
	"pat/sampler/xf"
)

// Unfinished is a process of a run that has not recorded its end.
type Unfinished struct {
	Rank, Size, PID int
	Host            string
	IsLocal         bool // it ran on this node
	IsRunning       bool // on this node, now
}

// UnfinishedIn reads the raw files of an experiment directory, passing over those that are damaged.
func UnfinishedIn(directory string) (processes []Unfinished, err error) {
	folder := filepath.Join(directory, expdir.Raw)
	listing, err := xf.List(folder)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	reader := xf.Reader{KeepsOpen: true}
	defer reader.Close()
	for _, entry := range listing.Entries {
		file, err := reader.Read(entry.Path(folder))
		if err != nil || file.Ending == xf.Exited {
			continue
		}
		p := Unfinished{Rank: int(file.PE), Size: int(file.PECount), PID: int(file.PID), Host: file.Text(xf.TextHost)}
		if p.IsLocal = p.Host == host; p.IsLocal {
			// The pid may have gone to another process, but that would not map the file.
			name := "/" + filepath.Base(cmp.Or(file.LocalFile(), entry.Node, entry.Name))
			p.IsRunning = slices.ContainsFunc(proc.Read(p.PID, procfs.Proc.ProcMaps),
				func(m *procfs.ProcMap) bool { return strings.Contains(m.Pathname, name) })
		}
		processes = append(processes, p)
	}
	return processes, nil
}
