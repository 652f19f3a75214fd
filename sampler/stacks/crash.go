package stacks

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pat/internal/text"
	"pat/internal/whole"
	"pat/sampler/control"
)

// ReportCrash is the work of the first rank to fail, which waits for it. The runtime's postmortem.c explains the steps.
func ReportCrash(stackFile string, w io.Writer) error {
	r := newReader(filepath.Dir(stackFile), false)
	defer r.modules.Close()
	first := r.read(filepath.Base(stackFile))
	if first == nil {
		return fmt.Errorf("%s is not a stack that the runtime saved", stackFile)
	}
	// This goes out first, in case the job is killed before the rest.
	if _, _ = io.WriteString(w, first.headline()); first.role == "child" {
		return nil
	}
	r.collect()
	job := r.job()
	var out []byte
	if members, names := job.members(); first.Size > 1 {
		out = slices.Concat([]byte("\n"), job.summary(members, names), job.notes(members, names))
	}
	var written []string
	for i, name := range []string{"atpMergedBT.dot", "atpMergedBT_line.dot"} {
		if err := whole.Write(name, 0o666, job.Readers("."), func(w io.Writer) error {
			_, err := w.Write(job.Dot(i == 1))
			return err
		}); err != nil {
			out = fmt.Appendf(out, "Cannot write %s: %s.\n", name, text.Printable(err.Error()))
		} else {
			written = append(written, name)
		}
	}
	if len(written) > 0 {
		out = fmt.Appendf(out, "The merged stacks are in %s.\n", strings.Join(written, " and "))
	}
	_, _ = w.Write(fmt.Appendf(out, "To see them as text: pat-stack %s\n", text.Printable(text.Quote(filepath.Dir(r.folder)))))
	if first.hasFailed() {
		keepCores(r.folder, job, first, w)
	}
	return nil
}

func (s *saved) headline() string {
	who := fmt.Sprintf("rank %d of %s", s.Rank, s.Program)
	if s.role == "child" || s.Size == 1 {
		who = s.Program
	}
	out := text.Printable(fmt.Sprintf("pat: %s (pid %d on %s) %s", who, s.PID, s.Host, s.cause))
	if !s.hasFailed() && s.Size > 1 {
		return out + ".\n"
	}
	out += ", in\n"
	for _, frame := range slices.Backward(s.Main[0]) {
		out += "  " + text.Printable(frame.String()) + "\n"
	}
	return out
}

// collect asks the ranks on this node for their stacks, and waits for as long as stacks keep coming.
func (r *reader) collect() {
	processes, _ := control.UnfinishedIn(filepath.Dir(r.folder))
	local, elsewhere, size := map[int]Target{}, map[int]bool{}, 0
	for _, p := range processes {
		if size = max(size, p.Size); p.IsRunning {
			local[p.PID] = Target{p.PID, p.Rank, p.Size}
		} else if !p.IsLocal {
			elsewhere[p.Rank] = true
		}
	}
	r.readNew()
	asked := readNode().keepRanks(local)
	hasAnswered := func(t Target) bool { return r.stacks[fmt.Sprintf("stack.%d.%d", t.Rank, t.PID)] != nil }
	asked = slices.DeleteFunc(asked, func(t Target) bool {
		return hasAnswered(t) || size == 1 || syscall.Tgkill(t.PID, t.PID, syscall.SIGURG) != nil
	})
	// The runtime looks for a failure once a second, and a millisecond later for each rank.
	patience := 4*time.Second + time.Duration(size)*time.Millisecond
	for last := time.Now(); time.Since(last) < patience; time.Sleep(10 * time.Millisecond) {
		if r.readNew() > 0 {
			last = time.Now()
		}
		for _, s := range r.stacks {
			delete(elsewhere, s.Rank)
		}
		if asked = slices.DeleteFunc(asked, hasAnswered); len(asked)+len(elsewhere) == 0 {
			return
		}
	}
}

// keepCores asks one rank of each class for a core. A rank that dies of its signal leaves its own as it always would.
func keepCores(folder string, job *Job, first *saved, w io.Writer) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_CORE, &limit) != nil || limit.Cur == 0 {
		return
	}
	setting := cmp.Or(strings.TrimSpace(os.Getenv("ATP_MAX_CORES")), "20")
	most, err := strconv.Atoi(setting)
	if err != nil || most < 0 {
		fmt.Fprintf(w, "ATP_MAX_CORES=%s is ignored; give a number of cores, such as 20.\n", text.Printable(setting))
		most = 20
	}
	members, _ := job.members()
	chosen := []*Process{&first.Process}
	for _, p := range classes(members) {
		if !slices.Contains(p.members, first.Rank) {
			chosen = append(chosen, p.first)
		}
	}
	if chosen = chosen[:min(len(chosen), most)]; first.signal != 0 && most > 0 {
		chosen = chosen[1:]
	}
	path := func(name string, p *Process) string {
		return filepath.Join(folder, fmt.Sprintf("%s.%d.%d", name, p.Rank, p.PID))
	}
	chosen = slices.DeleteFunc(chosen, func(p *Process) bool { return os.Mkdir(path("core", p), 0o700) != nil })
	for _, p := range chosen {
		// The first rank ends this wait, at PAT_RT_REPORT_TIMEOUT.
		for _, err := os.Stat(path("core", p)); err == nil; _, err = os.Stat(path("core", p)) {
			time.Sleep(10 * time.Millisecond)
		}
		core := filepath.Join(folder, fmt.Sprintf("core.atp.%d", p.Rank))
		files, _ := os.ReadDir(path("dumped", p))
		if len(files) != 1 || os.Rename(filepath.Join(path("dumped", p), files[0].Name()), core) != nil {
			core = "where kernel.core_pattern says, if the kernel wrote one"
		}
		_ = os.Remove(path("dumped", p)) // only if it is empty
		fmt.Fprintf(w, "The core of rank %d: %s\n", p.Rank, text.Printable(core))
	}
}
