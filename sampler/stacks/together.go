package stacks

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"pat/internal/whole"
	"pat/sampler/launcher"
)

// Together runs look once on each node that a launcher has started this command on, and merges the results.
// The tasks meet in a folder in the working directory. All but the first get no job and no error.
func Together(ctx context.Context, look func() (*Job, error)) (*Job, error) {
	task, tasks, launch := launcher.Task()
	if tasks <= 1 { // or their number is unknown, and the first could not tell whom to wait for
		return look()
	}
	folder := fmt.Sprintf(".pat-stack-%.8x", sha256.Sum256([]byte(launch)))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, fmt.Errorf("the tasks cannot meet: %w; run this in a directory that all nodes share and you can write", err)
	}
	// Two tasks on one node would take the ranks from one another.
	var own share
	if host, _ := os.Hostname(); os.Mkdir(filepath.Join(folder, "node."+host), 0o700) == nil {
		var err error
		if own.Job, err = look(); err != nil {
			own.Problem, own.IsEmpty = err.Error(), errors.Is(err, ErrNoProcess)
		}
	}
	if task == 0 {
		removeAbandoned()
		defer os.RemoveAll(folder)
	}
	encoded, err := json.Marshal(own)
	if err == nil {
		err = whole.WriteFile(filepath.Join(folder, fmt.Sprint(task)), encoded, 0o600)
	}
	if err != nil || task != 0 {
		return nil, err
	}
	return gather(ctx, folder, tasks)
}

// removeAbandoned removes the folders in which killed tasks met. Those of a launch that is alive may be on any node,
// so only their age tells them apart.
func removeAbandoned() {
	folders, _ := filepath.Glob(".pat-stack-" + strings.Repeat("[0-9a-f]", 16))
	for _, folder := range folders {
		if info, err := os.Lstat(folder); err == nil && info.IsDir() && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(folder) // another user's stays
		}
	}
}

// share is what one task found.
type share struct {
	Job     *Job
	Problem string
	IsEmpty bool // the problem is only that no rank runs there
}

func gather(ctx context.Context, folder string, tasks int) (*Job, error) {
	const patience = 30 * time.Second
	var merged Job
	var silent set
	problem := "no task found a process"
	for task, deadline := 0, time.Now().Add(patience); task < tasks; {
		var s share
		encoded, err := os.ReadFile(filepath.Join(folder, fmt.Sprint(task)))
		if err != nil && time.Now().Before(deadline) {
			if err := sleep(ctx, 20*time.Millisecond); err != nil {
				return nil, err
			}
			continue
		}
		switch {
		case err != nil || json.Unmarshal(encoded, &s) != nil:
			silent.add(task)
		case s.Job != nil:
			merged.Processes = append(merged.Processes, s.Job.Processes...)
			merged.Binaries = append(merged.Binaries, s.Job.Binaries...)
			merged.Snapshots, merged.Interval, merged.IsSaved = s.Job.Snapshots, s.Job.Interval, s.Job.IsSaved
		case s.Problem != "":
			if problem = s.Problem; !s.IsEmpty {
				merged.Notes = append(merged.Notes, fmt.Sprintf("Task %d failed: %s.", task, problem))
			}
		}
		task++
	}
	if len(silent) > 0 {
		merged.Notes = append(merged.Notes,
			fmt.Sprintf("No word from %s of pat-stack in %v; all must share the working directory.",
				naming{"task", "tasks"}.of(silent), patience))
	}
	if len(merged.Processes) == 0 {
		return nil, errors.New(problem)
	}
	return &merged, nil
}
