package control

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pat/sampler/xf"
)

// write makes the raw file of a rank of three, as if this process were it.
func write(t *testing.T, folder, name, host string, flags uint32) string {
	w := xf.NewWriter(xf.Header{
		PECount: 3, PID: uint32(os.Getpid()), StartUnixNs: uint64(time.Now().UnixNano()), Flags: flags,
		ControlState: xf.ControlState{IsOn: 1, LeftNs: xf.Endless},
	})
	w.Text(xf.TextHost, host)
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, w.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, folder string) *Job {
	job, err := Open(t.Context(), folder)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestCancelKeepsTheFilesOfRanksThatItDidNotReach(t *testing.T) {
	folder := t.TempDir()
	host, _ := os.Hostname()
	write(t, folder, "pe.0.xf", host, 0)
	write(t, folder, "pe.1.xf", "another", 0)
	write(t, folder, "pe.2.xf", host, xf.Copied)
	job := open(t, folder)
	outcome, err := job.Command(xf.Cancelled)
	if err != nil || !slices.Equal(outcome.Obeying, []int{0}) || !slices.Equal(outcome.Deaf, []int{2}) {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	if isGone, err := job.Remove(outcome.Obeying); isGone || err != nil {
		t.Fatalf("got %v, %v", isGone, err)
	}
	if job = open(t, folder); !slices.Equal(job.Absent(), []int{0}) {
		t.Errorf("the ranks with no file are %v", job.Absent())
	}
}

func TestTheFirstTaskHearsOfOtherNodes(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "pe.1.xf", "unvisited", 0)
	live, err := xf.OpenLive(write(t, folder, "pe.0.xf", "visited", 0))
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	job := open(t, folder)
	live.Sign(7)
	if unsigned := job.Unsigned(t.Context(), 7, time.Second); len(unsigned) != 1 || unsigned[0].Host != "unvisited" {
		t.Errorf("got %+v", unsigned)
	}
}

func TestOnlyTheOwnerControls(t *testing.T) {
	folder := t.TempDir()
	host, _ := os.Hostname()
	if err := os.Chown(write(t, folder, "pe.0.xf", host, 0), os.Geteuid()+1, -1); err != nil {
		t.Skip("it takes root to give a file away")
	}
	if _, err := open(t, folder).Command(xf.Paused); err == nil || !strings.Contains(err.Error(), "only a job's owner") {
		t.Errorf("got %v", err)
	}
	if state := open(t, folder).Ranks[0].State; state != xf.Recording {
		t.Errorf("the state is %d", state)
	}
}
