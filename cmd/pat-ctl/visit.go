package main

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/driver"
	"pat/internal/text"
	"pat/sampler"
	"pat/sampler/control"
	"pat/sampler/xf"
)

var changes = map[string]struct {
	state xf.Control
	done  string
}{
	"pause":  {xf.Paused, "Paused recording"},
	"resume": {xf.Recording, "Resumed recording"},
	"stop":   {xf.Stopped, "Stopped recording, and kept the data,"},
	"cancel": {xf.Cancelled, "Cancelled recording, and removed the data,"},
}

// patience is how long the first task of a launcher waits for the others to reach their nodes.
const patience = 3 * time.Second

// visit is the command's work on one node.
type visit struct {
	cli.Command
	*control.Job
	verb, directory string
	task, tasks     int
}

func (v *visit) run(ctx context.Context, operand string) (err error) {
	var launch string
	v.task, v.tasks, launch = sampler.Task()
	if v.directory, v.Job, err = driver.OpenJob(ctx, operand); err != nil {
		// The other tasks may have removed it all by now.
		if v.verb == "cancel" && v.task > 0 {
			return nil
		}
		return err
	}
	if v.verb == "status" {
		err = v.showStatus()
	} else {
		err = v.change()
	}
	signature, wait := uint64(crc32.ChecksumIEEE([]byte(launch+v.verb))), time.Duration(0)
	if v.tasks != 1 && v.CheckOwner() == nil {
		v.Sign(signature)
		wait = patience
	}
	if v.task > 0 {
		return err
	}
	if absent := v.Absent(); len(absent) > 0 {
		v.Warn(fmt.Sprintf("there is no raw file of %s, which may not have started, or not record", listPEs(absent)))
	}
	if unread := v.With(control.Unread); len(unread) > 0 {
		err = errors.Join(err, fmt.Errorf("did not reach %s, whose raw files are damaged or just being made; try again",
			listPEs(unread)))
	}
	return errors.Join(err, v.unreached(v.Unsigned(ctx, signature, wait)))
}

func (v *visit) change() error {
	isElsewhere := len(v.With(control.Elsewhere)) > 0
	if len(v.With(control.Running)) == 0 && (v.tasks == 1 || v.task == 0 && !isElsewhere) {
		if isElsewhere || v.tasks != 1 && len(v.With(control.Exited, control.Killed)) == 0 {
			return nil
		}
		return fmt.Errorf("no rank of %s is running, so nothing was changed; pat-report reads its data", v.directory)
	}
	change := changes[v.verb]
	outcome, err := v.Job.Command(change.state)
	if err == nil && change.state == xf.Cancelled && (len(outcome.Obeying) > 0 || isElsewhere) {
		var isGone bool
		if isGone, err = v.Remove(outcome.Obeying); isGone && !driver.RemoveResults(v.directory) {
			v.Warn(v.directory + " stays, since it holds other files")
		}
	}
	if len(outcome.Obeying) > 0 && err == nil {
		fmt.Printf("%s on %s. The program runs on.\n", change.done, listPEs(outcome.Obeying))
	}
	if len(outcome.Over) > 0 {
		err = errors.Join(err, fmt.Errorf("recording on %s has ended for good, by pat-ctl stop or PAT_RT_DURATION",
			listPEs(outcome.Over)))
	}
	if len(outcome.Deaf) > 0 {
		err = errors.Join(err, fmt.Errorf("did not reach %s, which could map no file; next time, set TMPDIR to a local folder",
			listPEs(outcome.Deaf)))
	}
	return err
}

func (v *visit) unreached(ranks []*control.Rank) error {
	if len(ranks) == 0 {
		return nil
	}
	var pes []int
	var hosts []string
	for _, rank := range ranks {
		pes, hosts = append(pes, rank.PE), append(hosts, rank.Host)
	}
	slices.Sort(hosts)
	const mostNamed = 4
	if hosts = slices.Compact(hosts); len(hosts) > mostNamed {
		hosts = append(hosts[:mostNamed-1], fmt.Sprintf("and %d more nodes", len(hosts)-mostNamed+1))
	}
	return fmt.Errorf("did not reach %s, on %s. Run this on every node, as in: srun --overlap --jobid JOB pat-ctl %s %s",
		listPEs(pes), strings.Join(hosts, ", "), v.verb, text.Quote(v.directory))
}
