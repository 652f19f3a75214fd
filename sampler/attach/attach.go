// Package attach samples processes that have no runtime in them, and leaves an experiment directory as the runtime would.
package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"pat/internal/proc"
	"pat/internal/settings"
	"pat/sampler/attach/perf"
	"pat/sampler/expdir"
	"pat/sampler/launcher"
	"pat/sampler/remote"
)

// Sampler samples processes with no runtime in them, through perf_event_open. Its methods return the experiment
// directory, which holds raw files; or "" when that is not this task's to convert.
type Sampler struct {
	Duration time.Duration // of Attach and Node; 0 lasts until the processes end or the context is cancelled
	Say      func(message string)
	Warn     func(message string)
}

// Member is a process that is running, and the PE that it counts toward.
type Member struct{ PID, PE int }

// Attach samples some processes, and all that they start. The first of each PE stands for it.
func (o Sampler) Attach(ctx context.Context, members []Member, pes int) (string, error) {
	session, err := o.newSession(pes, false)
	if err != nil {
		return "", err
	}
	defer session.Close()
	for _, m := range members {
		if err := session.Attach(m.PID, m.PE, true); err != nil && (len(members) == 1 || !errors.Is(err, remote.ErrEnded)) {
			return "", fmt.Errorf("cannot sample pid %d: %w", m.PID, err)
		}
	}
	return o.watch(ctx, session, filepath.Base(proc.Program(members[0].PID)), members[0].PID, len(members))
}

// Node samples, as one PE, every process under /proc that this user may look into.
func (o Sampler) Node(ctx context.Context) (string, error) {
	task, tasks, _ := launcher.Task()
	session, err := o.newSession(tasks, true)
	if err != nil {
		return "", err
	}
	defer session.Close()
	processes, err := procfs.AllProcs()
	if err != nil {
		return "", err
	}
	attached, denied := 0, 0
	for _, process := range processes {
		if process.PID == os.Getpid() {
			continue
		}
		switch err := session.Attach(process.PID, task, false); {
		case err == nil:
			attached++
		case errors.Is(err, perf.ErrDenied):
			denied++
		case !errors.Is(err, remote.ErrEnded):
			return "", fmt.Errorf("cannot sample pid %d: %w", process.PID, err)
		}
	}
	if attached == 0 {
		return "", errors.New("there is no process on this node that you may sample")
	}
	if denied > 0 {
		session.Notes = append(session.Notes, fmt.Sprintf("%d of the node's processes were left out, for want of permission", denied))
	}
	return o.watch(ctx, session, "node", os.Getpid(), attached)
}

func (o Sampler) watch(ctx context.Context, session *perf.Session, name string, number, processes int) (string, error) {
	directory, err := o.enter(name, number)
	if err != nil {
		return "", err
	}
	until := "until they end"
	if o.Duration > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, o.Duration)
		defer cancel()
		until = "for " + o.Duration.String()
	}
	session.Start()
	if task, _, _ := launcher.Task(); task == 0 {
		o.Say(fmt.Sprintf("sampling %s (processes: %d); Ctrl-C stops sooner, and keeps the data", until, processes))
	}
	session.Notes = append(session.Notes, "Pat attached to what was running already, so all times are of that window alone")
	session.Run(ctx.Done(), func() { _ = session.Save(directory.RawFiles(), directory.Job) }) // the last save reports
	return leave(session, directory)
}

func leave(session *perf.Session, directory *perf.Directory) (string, error) {
	err := session.Save(directory.RawFiles(), directory.Job)
	if !directory.Leave() || err != nil {
		return "", err
	}
	return directory.Path, nil
}

var outsideSettings = strings.Fields("EXPERIMENT SAMPLING_INTERVAL CALLSTACK EXPDIR_NAME EXPDIR_BASE REPORT_METHOD REPORT_SUMMARY")

func (o Sampler) newSession(pes int, counts bool) (*perf.Session, error) {
	given := settings.Environment()
	options := perf.Options{Interval: given.Time("PAT_RT_SAMPLING_INTERVAL"), Callers: given.Callers(), Counts: counts, PEs: pes}
	task, _, _ := launcher.Task()
	for _, known := range settings.All() {
		if known.Help == "" || !given.IsSet(known.Name) {
			continue
		}
		name := strings.TrimPrefix(known.Name, settings.Prefix)
		if _, err := settings.Check(known.Name, given[known.Name]); err != nil {
			return nil, err
		} else if slices.Contains(outsideSettings, name) && (name != "EXPERIMENT" || given.Experiment() != settings.Trace) {
			options.Settings = append(options.Settings, known.Name+"="+given[known.Name])
		} else if task == 0 {
			o.Warn(known.Name + " is ignored, since this run is sampled from outside")
		}
	}
	return perf.NewSession(options)
}

func (o Sampler) enter(program string, number int) (*perf.Directory, error) {
	task, tasks, launch := launcher.Task()
	if tasks == 1 {
		launch = fmt.Sprint(os.Getpid(), time.Now())
	}
	digest := fnv.New64a()
	fmt.Fprint(digest, launch, tasks)
	if tasks != 1 {
		number = 100000 + int(digest.Sum64()%900000)
	}
	given := settings.Environment()
	path := cmp.Or(given.Text("PAT_RT_EXPDIR_NAME"), expdir.Name(program, number))
	if !filepath.IsAbs(path) {
		path = filepath.Join(given.Text("PAT_RT_EXPDIR_BASE"), path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	directory, err := perf.Enter(path, digest.Sum64(), task)
	if err == nil && directory.Path != path && task == 0 {
		o.Warn(fmt.Sprintf("%s exists, so the data goes to %s", filepath.Base(path), filepath.Base(directory.Path)))
	}
	return directory, err
}
