package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"pat/sampler/expdir"
	"pat/sampler/xf"
)

// Outcome says what came of a command. Its lists are of ranks that were running on this node.
type Outcome struct {
	Obeying []int
	Over    []int // they had stopped recording, for good
	Deaf    []int // their data is in plain memory, where no command reaches
}

// CheckOwner refuses a job of another user's, even where its files could be written.
func (j *Job) CheckOwner() error {
	for _, rank := range j.Ranks {
		for _, p := range rank.processes {
			for _, path := range []string{p.path, p.live} {
				info, err := os.Lstat(xf.OnDisk(path))
				if err != nil {
					continue
				}
				if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Geteuid() {
					return fmt.Errorf("%s belongs to user %d, and only a job's owner can control it", path, owner)
				}
			}
		}
	}
	return nil
}

// order is a command on its way to one rank.
type order struct {
	*Rank
	mailbox *xf.Live
	number  uint64
}

// Command moves the ranks of this node to a state. It returns once that holds for all that they record.
func (j *Job) Command(state xf.Control) (outcome Outcome, err error) {
	if err := j.CheckOwner(); err != nil {
		return outcome, err
	}
	var orders []order
	for _, rank := range j.Ranks {
		switch {
		case rank.Fate != Running:
		case rank.State >= xf.Stopped && state < xf.Stopped:
			outcome.Over = append(outcome.Over, rank.PE)
		case rank.first.live == rank.first.path && rank.first.Flags&xf.Copied != 0:
			outcome.Deaf = append(outcome.Deaf, rank.PE)
		default:
			mailbox, err := xf.OpenLive(rank.first.live)
			if err != nil {
				return outcome, err
			}
			defer mailbox.Close()
			orders, outcome.Obeying = append(orders, order{rank, mailbox, mailbox.Post(state)}), append(outcome.Obeying, rank.PE)
		}
	}
	// This is long enough for a process that is on a CPU, and so may be writing files, to take a sample.
	deadline := time.Now().Add(100 * time.Millisecond)
	for _, o := range orders {
		err = errors.Join(err, o.seeThrough(state, deadline))
	}
	return outcome, err
}

// seeThrough does for blocked processes what they would be too late to do themselves.
func (o order) seeThrough(state xf.Control, deadline time.Time) error {
	isMarked := false
	for _, p := range o.processes {
		if !p.isRunning || p.Flags&xf.Traced == 0 && state != xf.Cancelled {
			continue
		}
		live, err := xf.OpenLive(p.live)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		for live.Obeyed() < o.number && time.Now().Before(deadline) {
			time.Sleep(2 * time.Millisecond)
		}
		if live.Obeyed() < o.number && state != xf.Cancelled && p.ControlState.At(xf.Now(), &o.first.Commands).State < xf.Stopped {
			isMarked, err = true, live.MarkSlots(state != xf.Recording)
		}
		if err := errors.Join(err, live.Close()); err != nil {
			return fmt.Errorf("%s: %w", p.live, err)
		}
	}
	// One of them may have woken and called PAT_record meanwhile. This has it look at its baselines again.
	if isMarked {
		o.mailbox.Post(state)
	}
	return nil
}

// Remove deletes the raw files of the ranks that were cancelled, and of those that have ended. Once no rank
// is left it deletes their folder, and returns true.
func (j *Job) Remove(cancelled []int) (isGone bool, err error) {
	// No link in the folder may lead a removal out of it.
	folder, err := os.OpenRoot(j.folder)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil // another node was quicker
	} else if err != nil {
		return false, err
	}
	defer folder.Close()
	note := func(failure error) {
		if failure != nil && !errors.Is(failure, fs.ErrNotExist) {
			err = failure
		}
	}
	over := map[int]bool{}
	for _, rank := range j.Ranks {
		if rank.Fate == Exited || rank.Fate == Killed || slices.Contains(cancelled, rank.PE) {
			over[rank.PE] = true
			note(folder.Remove(expdir.Running(rank.PE)))
			for _, p := range rank.processes {
				if p.live != p.path {
					note(os.Remove(p.live))
				}
			}
		}
	}
	// A child may have made its file since the job was read.
	entries, _ := os.ReadDir(j.folder)
	for _, entry := range entries {
		if pe, _, isRaw := expdir.ParseFile(strings.TrimSuffix(entry.Name(), expdir.DraftExtension)); isRaw && over[pe] {
			note(folder.Remove(entry.Name()))
		} else if expdir.IsNodeFile(entry.Name()) {
			members, err := xf.Members(filepath.Join(j.folder, entry.Name()))
			if err == nil && !slices.ContainsFunc(members, func(m xf.Listed) bool { return !over[m.PE] }) {
				note(folder.Remove(entry.Name()))
			}
		}
	}
	entries, _ = os.ReadDir(j.folder)
	isRaw := func(entry fs.DirEntry) bool {
		_, _, isRaw := expdir.ParseFile(entry.Name())
		return isRaw || expdir.IsNodeFile(entry.Name())
	}
	if err != nil || slices.ContainsFunc(entries, isRaw) {
		return false, err
	}
	for _, entry := range entries {
		if entry.IsDir() && expdir.IsBookkeeping(entry.Name()) {
			_ = folder.RemoveAll(entry.Name()) // another node may be at it too
		}
	}
	_ = os.Remove(j.folder) // it stays if it holds something that is not Pat's
	return true, nil
}

// Sign tells the first task of a launch that this node's ranks have been seen to.
func (j *Job) Sign(launch uint64) {
	for _, rank := range j.Ranks {
		if rank.Fate != Running && rank.Fate != Killed {
			continue
		}
		for _, path := range []string{rank.first.live, rank.first.path} {
			// Where this fails, the rank is said not to have been reached.
			if live, err := xf.OpenLive(path); err == nil {
				live.Sign(launch)
				_ = live.Close()
			}
		}
	}
}

// Unsigned waits a while for the other tasks of a launch, and returns the ranks elsewhere that none has seen to.
func (j *Job) Unsigned(ctx context.Context, launch uint64, patience time.Duration) (unsigned []*Rank) {
	unsigned = slices.DeleteFunc(slices.Clone(j.Ranks), func(rank *Rank) bool { return rank.Fate != Elsewhere })
	for deadline := time.Now().Add(patience); len(unsigned) > 0 && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		unsigned = slices.DeleteFunc(unsigned, func(rank *Rank) bool {
			raw, err := new(xf.Reader).ReadStart(rank.first.path, xf.PageSize)
			return errors.Is(err, fs.ErrNotExist) || err == nil && (raw.Commands.Visitor == launch || raw.Ending == xf.Exited)
		})
	}
	return unsigned
}
