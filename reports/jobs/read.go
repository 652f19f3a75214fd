package jobs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unique"

	"golang.org/x/sync/errgroup"

	"pat/internal/text"
)

const (
	largestRecord = 4 << 20 // some 80,000 nodes
	deepestFolder = 16
	filesPerTask  = 256
)

// Skipped counts the files that were bad in one way.
type Skipped struct {
	Reason  string `json:"reason"`
	Count   int    `json:"count"`
	Example string `json:"example"`
}

func (s Skipped) String() string {
	return fmt.Sprintf("skipped %s (%s), such as %s", text.Counted(s.Count, "bad record"), s.Reason, text.Printable(s.Example))
}

type reader struct {
	steps    []*Step // oldest first, once all are read
	skipped  map[string]*Skipped
	ctx      context.Context
	oldest   string // the first date folder that is needed
	progress func(step string, done, total int)
	tasks    errgroup.Group
	mutex    sync.Mutex
}

// Answer reports on the records below some folders. It follows no link below them.
func (q *Query) Answer(ctx context.Context, folders ...string) (*Overview, error) {
	const history = 13 * week // that the chosen steps are compared with
	r := &reader{ctx: ctx, oldest: "date=" + q.since.Add(-history).Format(time.DateOnly), progress: q.Progress,
		skipped: map[string]*Skipped{}}
	r.tasks.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, path := range folders {
		folder, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			_ = r.tasks.Wait() // tasks count their failures, and return none
			return nil, fmt.Errorf("cannot read the log folder %s: %w; give the folder that PAT_RT_JOB_LOG names",
				path, errors.Unwrap(err))
		}
		r.readFolder(folder, 0)
	}
	_ = r.tasks.Wait()
	slices.SortFunc(r.steps, func(a, b *Step) int {
		if order := a.Start.Compare(b.Start); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Program, b.Program))
	})
	if r.nameUsers(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return r.answer(q), nil
}

// readFolder closes the folder.
func (r *reader) readFolder(folder *os.File, depth int) {
	defer folder.Close()
	var pending sync.WaitGroup
	defer pending.Wait()
	descriptor := int(folder.Fd())
	for r.ctx.Err() == nil {
		entries, err := folder.ReadDir(filesPerTask)
		if err != nil {
			if err != io.EOF {
				r.skip(folder.Name(), errors.Unwrap(err))
			}
			return
		}
		var files []string
		for _, entry := range entries {
			switch name := entry.Name(); {
			case name[0] == '.' || strings.HasPrefix(name, "date=") && name < r.oldest:
			case entry.IsDir():
				r.descend(descriptor, filepath.Join(folder.Name(), name), depth+1)
			case entry.Type()&fs.ModeSymlink != 0:
				r.skip(filepath.Join(folder.Name(), name), errors.New("a link, which is not followed"))
			case strings.EqualFold(filepath.Ext(name), ".json"):
				files = append(files, name)
			}
		}
		if len(entries) < filesPerTask {
			r.readFiles(descriptor, folder.Name(), files)
			continue
		}
		pending.Add(1)
		r.share(func() {
			defer pending.Done()
			r.readFiles(descriptor, folder.Name(), files)
		})
	}
}

// share has an idle thread do the work, or else this one.
func (r *reader) share(work func()) {
	if !r.tasks.TryGo(func() error { work(); return nil }) {
		work()
	}
}

func (r *reader) descend(parent int, path string, depth int) {
	if depth > deepestFolder {
		r.skip(path, fmt.Errorf("more than %d folders deep", deepestFolder))
		return
	}
	folder, err := syscall.Openat(parent, filepath.Base(path), syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
	if err != nil {
		r.skip(path, err)
		return
	}
	r.share(func() { r.readFolder(os.NewFile(uintptr(folder), path), depth) })
}

func (r *reader) readFiles(folder int, path string, names []string) {
	var steps []*Step
	var buffer []byte
	for _, name := range names {
		if step, err := readStep(folder, name, &buffer); err != nil {
			r.skip(filepath.Join(path, name), err)
		} else {
			steps = append(steps, step)
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.steps = append(r.steps, steps...)
	if r.progress != nil {
		r.progress("Reading records", len(r.steps), -1)
	}
}

func readStep(folder int, name string, buffer *[]byte) (*Step, error) {
	// Opening a pipe must not wait for a writer.
	file, err := syscall.Openat(folder, name, syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(file)
	var status syscall.Stat_t
	switch err := syscall.Fstat(file, &status); {
	case err != nil:
		return nil, err
	case status.Mode&syscall.S_IFMT != syscall.S_IFREG:
		return nil, errors.New("not a regular file")
	case status.Size > largestRecord:
		return nil, fmt.Errorf("larger than %d MiB", largestRecord>>20)
	}
	*buffer = slices.Grow((*buffer)[:0], int(status.Size))[:status.Size]
	size, err := syscall.Read(file, *buffer)
	if err != nil {
		return nil, err
	}
	step := &Step{owner: status.Uid}
	if err := json.Unmarshal(bytes.TrimPrefix((*buffer)[:size], []byte("\ufeff")), step); err != nil && step.Schema <= Schema {
		return nil, errors.New("not a record in JSON")
	}
	// Large jobs would otherwise hold the same few thousand names over and over.
	for i, node := range step.Nodes {
		step.Nodes[i].Name = unique.Make(node.Name).Value()
	}
	return step, step.check()
}

func (r *reader) skip(path string, reason error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	skipped := r.skipped[reason.Error()]
	if skipped == nil {
		skipped = &Skipped{Reason: reason.Error(), Example: path}
		r.skipped[reason.Error()] = skipped
	}
	skipped.Count++
	skipped.Example = min(skipped.Example, path)
}

// nameUsers asks getent, since a static program cannot reach LDAP. A user who has no name keeps the number.
func (r *reader) nameUsers() {
	names := map[uint32]string{}
	var ids []string
	for _, step := range r.steps {
		if names[step.owner] == "" {
			names[step.owner] = strconv.FormatUint(uint64(step.owner), 10)
			ids = append(ids, names[step.owner])
		}
	}
	for batch := range slices.Chunk(ids, 1000) {
		entries, _ := exec.CommandContext(r.ctx, "getent", append([]string{"passwd"}, batch...)...).Output()
		for entry := range strings.Lines(string(entries)) {
			if fields := strings.Split(entry, ":"); len(fields) > 2 {
				if id, err := strconv.ParseUint(fields[2], 10, 32); err == nil {
					names[uint32(id)] = fields[0]
				}
			}
		}
	}
	for _, step := range r.steps {
		step.user = names[step.owner]
	}
}
