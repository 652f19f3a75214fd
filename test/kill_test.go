package test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/experiment/ap2"
	"pat/internal/testkit"
)

// The program keeps its own count of the calls that have returned, in a file that outlives it.
const victim = `
#include <fcntl.h>
#include <pat_api.h>
#include <sys/mman.h>
#include <unistd.h>
__attribute__((noipa)) void step(void) { getppid(); }
int main(void) {
    volatile long *done = mmap(0, 8, PROT_READ | PROT_WRITE, MAP_SHARED, open("../done", O_RDWR), 0);
    for (int i = 0; i < 100; i++) {
        PAT_region_begin(i, "some");
        for (int j = 0; j < 200; j++, ++*done)
            step();
        PAT_region_end(i);
        PAT_record(PAT_STATE_OFF);
        PAT_record(PAT_STATE_ON);
    }
}`

var keptEntry = regexp.MustCompile(
	`^(\.|data|data/(index\.ap2|profile\.pb\.gz|xf-files|xf-files/(pe\.0\.xf|job-[0-9a-f]+|running|running/pe\.0)))$`)

type killer struct {
	*testing.T
	random *rand.Rand
	folder string
}

// run kills the command after a delay, if it lasts so long, and returns its time. It ends once every
// process that the command started has closed standard error, so one that stays behind fails it.
func (k killer) run(delay time.Duration, withChildren bool, words ...string) (took time.Duration, wasKilled bool) {
	command := exec.Command(words[0], words[1:]...)
	var messages bytes.Buffer
	command.Dir, command.Stderr, command.WaitDelay = k.folder, &messages, time.Minute
	command.Env = append(os.Environ(), "PAT_RT_EXPDIR_NAME=data", "PAT_RT_SAMPLING_INTERVAL=1000", "TMPDIR="+k.folder)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		k.Fatal(err)
	}
	start := time.Now()
	if delay >= 0 {
		time.Sleep(delay)
		target := command.Process.Pid // it cannot be reused before Wait
		if withChildren {
			target = -target
		}
		_ = syscall.Kill(target, syscall.SIGKILL)
	}
	err := command.Wait()
	wasKilled = command.ProcessState.Sys().(syscall.WaitStatus).Signaled()
	if time.Since(start) > delay+command.WaitDelay || err != nil && !wasKilled {
		k.Fatalf("%v, killed after %v: %v\n%s", words, delay, err, &messages)
	}
	return time.Since(start), wasKilled
}

// moment favours the early part of a span, where most happens.
func (k killer) moment(span time.Duration) time.Duration {
	share := k.random.Float64()
	return time.Duration(share * share * float64(span))
}

func (k killer) checkNoStrayFile() {
	_ = fs.WalkDir(os.DirFS(k.folder), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !keptEntry.MatchString(path) {
			k.Fatalf("%s was left behind (%v)", path, err)
		}
		return nil
	})
}

// steps returns the calls of step in the index, or -1 when there is no index.
func (k killer) steps() (calls int64) {
	file, err := os.Open(filepath.Join(k.folder, "data", "index.ap2"))
	if errors.Is(err, fs.ErrNotExist) {
		return -1
	}
	defer file.Close()
	e, err := ap2.ReadFile(file)
	for i := 0; err == nil && i < len(e.Blocks); i++ {
		err = e.Blocks[i].Values(func(_ int, values []experiment.Value) error {
			for _, v := range values {
				c := e.Contexts[v.Context]
				if v.Metric == experiment.Calls && c.Kind == experiment.KindFunction && e.Functions[c.Ref].Name == "step" {
					calls += v.Amount
				}
			}
			return nil
		})
	}
	if err != nil {
		k.Fatal(err)
	}
	return calls
}

func TestKillsLoseNothingAndLeaveNothing(t *testing.T) {
	const kills, allSteps, never = 100, 20000, -1
	needInstall(t)
	t.Parallel()
	testkit.Need(t, "gcc")
	top := t.TempDir()
	k := killer{t, rand.New(rand.NewPCG(1, 2)), filepath.Join(top, "run")}
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(filepath.Join(top, "app.c"), []byte(victim), 0o666))
	must(os.Mkdir(k.folder, 0o777))
	testkit.Run(t, top, "gcc", "-O2", "-I", prefix+"/include", "app.c", prefix+"/lib/libpat_api.a", "-ldl", "-o", "app")
	testkit.Run(t, top, prefix+"/bin/pat-build", "-T", "step", "app")
	data, report := filepath.Join(k.folder, "data"), []string{prefix + "/bin/pat-report", "data"}
	runJob := func(delay time.Duration, withChildren bool) (took time.Duration, done int64) {
		must(os.RemoveAll(data))
		must(os.WriteFile(filepath.Join(top, "done"), make([]byte, 8), 0o666))
		took, _ = k.run(delay, withChildren, filepath.Join(top, "app+pat"))
		count, err := os.ReadFile(filepath.Join(top, "done"))
		must(err)
		return took, int64(binary.LittleEndian.Uint64(count))
	}

	span, _ := runJob(never, false)
	midway := 0
	for kill := range kills {
		_, done := runJob(k.moment(span), kill%2 == 0)
		if k.checkNoStrayFile(); done == 0 {
			continue
		}
		if done < allSteps {
			midway++
		}
		k.run(never, false, report...)
		if calls := k.steps(); calls != done && calls != done+1 {
			t.Fatalf("kill %d: %d calls had returned, and the report has %d", kill, done, calls)
		}
	}

	runJob(never, false)
	forget := func() {
		must(os.RemoveAll(filepath.Join(data, "index.ap2")))
		must(os.RemoveAll(filepath.Join(data, "profile.pb.gz")))
	}
	forget()
	span, _ = k.run(never, false, report...)
	interrupted := 0
	for kill := range kills {
		forget()
		if _, wasKilled := k.run(time.Duration(k.random.Float64()*1.3*float64(span)), false, report...); wasKilled {
			interrupted++
		}
		k.checkNoStrayFile()
		if calls := k.steps(); calls != allSteps && calls != -1 {
			t.Fatalf("kill %d of pat-report left an index with %d calls", kill, calls)
		}
	}
	if k.run(never, false, report...); k.steps() != allSteps {
		t.Errorf("after the kills, the report has %d calls", k.steps())
	}
	t.Logf("%d jobs were killed amid their calls, and %d reports before their end", midway, interrupted)
	if midway == 0 || interrupted == 0 {
		t.Error("no kill came in time")
	}
}
