package remote

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"pat/internal/proc"
)

// PerfMap holds the names that a process has given its generated code. From outside there is no telling when an entry
// held, so an address that two names claim has none.
type PerfMap struct {
	path    string
	owner   uint64
	started int64 // in seconds since 1970; 0 for a process that had gone
	size    uint64
	entries []mapEntry
	names   map[uint64]string
}

type mapEntry struct {
	start, size uint64
	name        string
}

// NewPerfMap is for a process that runs.
func NewPerfMap(pid int) *PerfMap {
	m := &PerfMap{path: fmt.Sprintf("/tmp/perf-%d.map", pid), owner: proc.Read(pid, procfs.Proc.NewStatus).UIDs[1]}
	if stat := proc.Stat(pid); stat.State != "" {
		started, _ := stat.StartTime()
		m.started = int64(started)
	}
	return m
}

// Read takes in the file, if it is the process's own and newer than that. What was read outlasts the file.
func (m *PerfMap) Read() {
	const largest = 256 << 20
	file, err := os.OpenFile(m.path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer file.Close()
	var status unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &status) != nil {
		return
	}
	if status.Mask&unix.STATX_BTIME == 0 {
		status.Btime = status.Mtime
	}
	if status.Mode&(unix.S_IFMT|unix.S_IWOTH) != unix.S_IFREG || status.Nlink != 1 || uint64(status.Uid) != m.owner ||
		m.started == 0 || status.Btime.Sec < m.started || status.Size == m.size {
		return
	}
	m.size, m.entries, m.names = status.Size, nil, map[uint64]string{}
	for lines := bufio.NewReader(io.LimitReader(file, largest)); ; {
		line, err := lines.ReadString('\n')
		if err != nil { // a last line may not be whole yet
			return
		}
		if entry, isEntry := parseMapEntry(line); isEntry {
			m.entries = append(m.entries, entry)
		}
	}
}

func parseMapEntry(line string) (entry mapEntry, isEntry bool) {
	line = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF"))
	for _, field := range []*uint64{&entry.start, &entry.size} {
		end := strings.IndexAny(line, " \t")
		number, err := strconv.ParseUint(strings.TrimPrefix(line[:max(end, 0)], "0x"), 16, 64)
		if err != nil {
			return entry, false
		}
		*field, line = number, strings.TrimSpace(line[end:])
	}
	entry.name = line
	return entry, true
}

// Name returns "" for code that has none.
func (m *PerfMap) Name(address uint64) string {
	name, isKnown := m.names[address]
	if isKnown || m.names == nil {
		return name
	}
	for _, entry := range m.entries {
		if address-entry.start >= entry.size {
			continue
		}
		if name != "" && name != entry.name {
			name = ""
			break
		}
		name = entry.name
	}
	m.names[address] = name
	return name
}
