// Package stacks shows where the ranks of a job are, in a hang or a crash, as one merged tree.
package stacks

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pat/internal/audience"
	"pat/internal/text"
)

// Job is the stacks of some processes.
type Job struct {
	Processes []Process
	Snapshots int
	Interval  time.Duration // between snapshots
	Notes     []string
	Binaries  []string // that the names came from
	IsSaved   bool     // by a crash, so the processes are gone
}

// Readers returns those who may read the binaries that the names came from, for an output in a folder.
func (j *Job) Readers(folder string) audience.Readers {
	return audience.OfAll(slices.Compact(slices.Sorted(slices.Values(j.Binaries))), folder)
}

// Process is where one process was.
type Process struct {
	Target
	Host    string
	Program string
	Main    []Stack // of the first thread, or the one that failed, in each snapshot
	Others  []Stack // of the other threads, over all snapshots
	Idle    int     // threads left out, since they held no user code
	State   string  // what befell it, such as "SIGSEGV"; empty for nothing
	Problem string  // why it has no stacks, as a clause
}

// Stack is frames, outermost first.
type Stack []Frame

// Frame is a function, and the line in it that is running or makes the next call.
type Frame struct {
	Function    string
	File        string
	Line        int
	Module      string
	IsSystem    bool // not the user's code
	NoDebugInfo bool // its file was read, and has none
}

// location is the line, or else the file of code.
func (f Frame) location() string {
	if f.Line > 0 {
		return fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)
	}
	return f.Module
}

func (f Frame) String() string {
	switch {
	case f.Line > 0:
		return f.Function + " at " + f.location()
	case f.Module != "" && !strings.HasPrefix(f.Function, f.Module):
		return f.Function + " in " + f.Module
	}
	return f.Function
}

// member is a process with the number that it goes by.
type member struct {
	*Process
	number int
}

// naming says what the numbers are.
type naming struct{ one, many string }

// members numbers the processes by rank, or by pid unless each has a rank of its own.
func (j *Job) members() ([]member, naming) {
	taken := map[int]bool{NoRank: true}
	areRanks := true
	for _, p := range j.Processes {
		areRanks = areRanks && !taken[p.Rank]
		taken[p.Rank] = true
	}
	members := make([]member, len(j.Processes))
	for i := range members {
		members[i] = member{&j.Processes[i], j.Processes[i].PID}
		if areRanks {
			members[i].number = j.Processes[i].Rank
		}
	}
	slices.SortStableFunc(members, func(a, b member) int { return a.number - b.number })
	if areRanks {
		return members, naming{"rank", "ranks"}
	}
	return members, naming{"pid", "pids"}
}

func (n naming) of(s set) string {
	if len(s) == 1 {
		return n.one + " " + s.String()
	}
	return n.many + " " + s.String()
}

// set is numbers in rising order.
type set []int

// add takes numbers in rising order, and each only once.
func (s *set) add(number int) {
	if len(*s) == 0 || (*s)[len(*s)-1] != number {
		*s = append(*s, number)
	}
}

func (s set) String() string { return text.Ranges(s) }

// oddFirst orders sets by size, since the few that differ from the many are the suspects.
func oddFirst(a, b set) int { return cmp.Or(len(a)-len(b), a[0]-b[0]) }
