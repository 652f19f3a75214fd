// Package control looks at a running job, and gives it commands, through its raw files.
//
// A file's mapping is coherent only on the node that runs its process, so all of this is of the present node.
package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"pat/internal/experiment"
	"pat/sampler/xf"
)

// Job is the ranks that have raw files in a folder.
type Job struct {
	Ranks  []*Rank // in order
	Size   int     // of the whole job
	folder string
}

// Fate says whether a rank runs.
type Fate string

// The fates.
const (
	Running   Fate = "running"
	Exited    Fate = "exited"
	Killed    Fate = "killed"
	Elsewhere Fate = "elsewhere" // it is unfinished, on another node
	Unread    Fate = "unread"    // its file is damaged, or is just being made
)

// Rank is a PE with its children.
type Rank struct {
	PE     int
	Host   string
	Fate   Fate
	Bytes  int64 // of raw data
	PID    int   // of the process that last showed life, like all that follows
	Status int   // when it has exited

	State    xf.Control
	StartsIn time.Duration // what is left of PAT_RT_START_AFTER
	StopsIn  time.Duration // what is left of PAT_RT_DURATION, or 0
	Idle     time.Duration // since it was last seen on a CPU; 0 when that was just now

	first     *process // it holds the commands
	processes []*process
}

type process struct {
	xf.Header
	path      string
	live      string // the file that it maps
	host      string
	isLocal   bool
	isRunning bool
	lastSeen  time.Time
}

// Open reads the state of the job whose raw files are in a folder.
func Open(ctx context.Context, folder string) (*Job, error) {
	listing, err := xf.List(folder)
	if err != nil {
		return nil, err
	}
	for _, problem := range listing.Problems {
		if errors.Is(problem, fs.ErrPermission) {
			return nil, fmt.Errorf("%s: %w", folder, problem)
		}
	}
	j := &Job{folder: folder}
	ranks, reader := map[int]*Rank{}, &xf.Reader{KeepsOpen: true}
	defer reader.Close()
	for _, entry := range listing.Entries {
		pe, path := entry.PE, entry.Path(folder)
		if ctx.Err() != nil {
			break
		}
		if ranks[pe] == nil {
			ranks[pe] = &Rank{PE: pe}
			j.Ranks = append(j.Ranks, ranks[pe])
		}
		p, err := readProcess(reader, path)
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%s: %w", path, err)
		} else if err != nil {
			continue
		}
		if ranks[pe].processes = append(ranks[pe].processes, p); !entry.IsLater {
			ranks[pe].first, j.Size = p, max(j.Size, int(min(p.PECount, experiment.MaxPEs)))
		}
	}
	for _, rank := range j.Ranks {
		rank.describe()
	}
	return j, ctx.Err()
}

// readProcess reads as far as the texts that a process writes as it starts.
func readProcess(reader *xf.Reader, path string) (*process, error) {
	const pastHost, pastLocalFile = 64 << 10, 4 << 20
	raw, err := reader.ReadStart(path, pastHost)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	p := &process{path: path, live: path, host: raw.Text(xf.TextHost), isLocal: raw.Text(xf.TextHost) == host}
	if p.isLocal && raw.Ending != xf.Exited && raw.Flags&xf.Copied != 0 {
		if more, err := new(xf.Reader).ReadStart(path, pastLocalFile); err == nil {
			name := more.LocalFile()
			if local, err := new(xf.Reader).ReadStart(name, pastHost); err == nil && local.Job == raw.Job && local.PID == raw.PID {
				raw, p.live = local, name
			}
		}
	}
	p.isRunning = raw.Ending != xf.Exited && raw.IsAlive()
	p.Header, p.lastSeen = raw.Header, time.Unix(0, int64(raw.StartUnixNs+raw.LifetimeNs))
	return p, nil
}

func (r *Rank) describe() {
	if r.first == nil {
		r.Fate = Unread
		return
	}
	for _, p := range r.processes {
		r.Bytes += int64(p.Pages) * xf.PageSize
	}
	// After an exec, the process that the launcher started goes on in a later file.
	latest := func(suits func(*process) bool) (found *process) {
		for _, p := range r.processes {
			if suits(p) && (found == nil || p.lastSeen.After(found.lastSeen)) {
				found = p
			}
		}
		return found
	}
	running := latest(func(p *process) bool { return p.isRunning })
	p := cmp.Or(running, latest(func(p *process) bool { return p.PID == r.first.PID }))
	r.Host, r.PID, r.Status = p.host, int(p.PID), int(p.Status)
	switch {
	case running != nil:
		r.Fate = Running
		r.describeRunning(p)
	case p.Ending == xf.Exited:
		r.Fate = Exited
	case p.isLocal:
		r.Fate = Killed
	default:
		r.Fate = Elsewhere
	}
}

func (r *Rank) describeRunning(p *process) {
	now := xf.Now()
	current := p.ControlState.At(now, &r.first.Commands)
	if r.State = current.State; current.StartsNs != 0 {
		r.StartsIn = time.Duration(current.StartsNs - now)
	}
	if current.LeftNs != xf.Endless && current.State < xf.Stopped {
		r.StopsIn = time.Duration(current.LeftNs)
	}
	// Samples are its signs of life, and come late on a busy node.
	if idle := time.Since(p.lastSeen); idle > time.Second+2*time.Duration(p.IntervalNs) {
		r.Idle = idle
	}
}

// With returns the numbers of the ranks that have one of these fates.
func (j *Job) With(fates ...Fate) (pes []int) {
	for _, rank := range j.Ranks {
		if slices.Contains(fates, rank.Fate) {
			pes = append(pes, rank.PE)
		}
	}
	return pes
}

// Absent returns the ranks that have no raw file.
func (j *Job) Absent() (pes []int) {
	for pe, next := 0, 0; pe < j.Size; pe++ {
		if next < len(j.Ranks) && j.Ranks[next].PE == pe {
			next++
		} else {
			pes = append(pes, pe)
		}
	}
	return pes
}
