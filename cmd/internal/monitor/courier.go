package monitor

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const (
	longestLinger = time.Minute
	// For this long after one step has found a log stalled, the user's others on the node do not try it.
	stallMemory = time.Minute
)

// courier does the work that touches the log, whose file system may have stopped answering, and which cannot be
// interrupted. When that takes too long the job goes on, and this process stays behind, holding nothing of the job's.
type courier struct {
	stallFile string // on this node
	late      chan struct{}
}

func newCourier(spool, log string) *courier {
	return &courier{stallFile: filepath.Join(spool, fmt.Sprintf(".stalled-%08x", crc32.ChecksumIEEE([]byte(log))))}
}

func stalled(log string) string {
	return log + " does not answer; the raw data is kept for pat-jobs --collect"
}

// do tells whether the work was done in time. If not, it may yet be running.
func (c *courier) do(patience time.Duration, work func()) bool {
	if status, err := os.Stat(c.stallFile); err == nil && time.Since(status.ModTime()) < stallMemory {
		return false
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
		return true
	case <-time.After(patience):
		c.late = done
		_ = os.WriteFile(c.stallFile, []byte{'\n'}, 0o600) // else the next step waits too
		return false
	}
}

// linger lets the program go, and waits for work that is late.
func (c *courier) linger(ctx context.Context, digest *os.File) {
	if c.late == nil {
		return
	}
	_ = digest.Close() // whoever reads it must reach its end
	closeInherited()
	_, _ = unix.Setsid() // a launcher kills a rank's group when the rank ends
	_ = os.Chdir("/")
	// This is the release_pipe of runtime/process/converter.c, unless the runtime could make no pipe.
	if flags, _ := unix.FcntlInt(0, unix.F_GETFL, 0); flags&unix.O_ACCMODE == unix.O_WRONLY {
		_, _ = os.Stdin.WriteString("\n")
	}
	select {
	case <-c.late:
		_ = os.Remove(c.stallFile) // it lapses anyway
	case <-time.After(longestLinger):
	case <-ctx.Done():
	}
}

// closeInherited closes the program's files, which the runtime cannot on kernels before 5.9. Go's own close on exec.
func closeInherited() {
	self, _ := procfs.Self()
	descriptors, _ := self.FileDescriptors()
	for _, descriptor := range descriptors {
		if flags, err := unix.FcntlInt(descriptor, unix.F_GETFD, 0); err == nil && flags == 0 && int(descriptor) > unix.Stderr {
			_ = unix.Close(int(descriptor))
		}
	}
}
