package convert

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pat/internal/experiment"
	"pat/internal/text"
	"pat/sampler/xf"
)

// These are only memory; and a jitdump is mapped only so that profilers will notice it.
var holdsNoData = regexp.MustCompile(`^/dev/shm/|^/memfd:|/jit-\d+\.dump$`)

// noteUncountedIO keeps bytes that no wrapper can see from passing for none.
func (r *recording) noteUncountedIO() {
	var mapped []string
	var read, written, reads, writes int64
	for i := range r.raw.Nodes {
		n := &r.raw.Nodes[i]
		if n.Kind != xf.KindFile {
			continue
		}
		name := r.raw.Label(n.Key)
		read, written = read+n.Value(xf.FileBytesRead), written+n.Value(xf.FileBytesWritten)
		if !slices.Contains([]string{"stdin", "stdout", "stderr"}, name) {
			reads += n.Value(xf.Calls) * min(n.Value(xf.FileBytesRead), 1)
			writes += n.Value(xf.Calls) * min(n.Value(xf.FileBytesWritten), 1)
		}
		if n.Value(xf.FileBytesMapped) > 0 {
			r.add(n.Thread, r.contextOf(int32(i)), experiment.BytesMapped, n.Value(xf.FileBytesMapped))
			if !holdsNoData.MatchString(name) {
				mapped = append(mapped, name)
			}
		}
	}
	slices.Sort(mapped)
	note := func(format string, arguments ...any) {
		r.Note(experiment.UncountedIO, fmt.Sprintf(format, arguments...), r.pe)
	}
	if len(mapped) > 0 {
		note("The bytes read and written leave out what went through the mapping of %s. -d bytes_mapped -b fi shows the sizes.",
			text.Few(slices.Compact(mapped), 3, " and %d more"))
	}
	queue := r.kernelQueue()
	if queue != "" {
		note("The program uses %s, whose transfers are not among the bytes read and written.", queue)
	}
	if len(mapped) > 0 || queue != "" {
		return
	}
	const otherWays = "Mapped files, changes to folders and calls that bypass the C library are not counted."
	if unseen := amount(r.raw.DiskWrittenBytes) - written; unseen > written+metadata+r.ownWrites()+writes*largestFolio {
		note("The kernel wrote some %s MiB more to disk than the bytes written show. %s", roughMiB(unseen), otherWays)
	}
	if unseen := amount(r.raw.DiskReadBytes) - read; unseen > read+coldCode+reads*largestFolio {
		note("The kernel read some %s MiB more from disk than the bytes read show. %s", roughMiB(unseen), otherWays)
	}
}

// The kernel counts whole units of its cache, which may be huge pages; and it counts changes to folders, and loading code.
const (
	largestFolio = 2 << 20
	metadata     = 16 << 20
	coldCode     = 256 << 20
)

// ownWrites bounds what the raw file adds to the kernel's count: it is written again whenever it was cleaned or copied.
func (r *recording) ownWrites() int64 {
	const leastPeriodNs, firstCopies = 5e9, 12
	return int64(r.raw.Pages) * xf.PageSize * (firstCopies + amount(r.raw.LifetimeNs)/leastPeriodNs)
}

// roughMiB keeps one digit, so that like ranks share one note.
func roughMiB(bytes int64) string {
	size, unit := max(bytes>>20, 1), int64(1)
	for size >= 10*unit {
		unit *= 10
	}
	return text.Number(float64((size+unit/2)/unit*unit), 0)
}

// kernelQueue names the way, if any, in which the process can hand transfers to the kernel through memory.
func (r *recording) kernelQueue() string {
	for _, m := range r.raw.Modules {
		if name, _, _ := strings.Cut(filepath.Base(m.Path), ".so"); name == "libaio" || name == "liburing" {
			return name
		}
	}
	if r.raw.Flags&xf.UsesRing != 0 {
		return "io_uring or io_submit"
	}
	return ""
}
