// Package expdir names what an experiment directory holds. The runtime's directory.c says how ranks use these names
// to agree on one directory, and a test holds the two to each other.
package expdir

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The entries of the directory.
const (
	Raw     = "xf-files"
	Index   = "index.ap2"
	Profile = "profile.pb.gz"
	Plan    = "build-options.apa"
	Summary = "rpt-files/RUNTIME.rpt"
)

// Results are the files that are made from the raw ones.
var Results = []string{Index, Profile, Plan, Summary}

// RawExtension ends the name of a raw file, and DraftExtension follows it while the runtime copies one.
const RawExtension, DraftExtension = ".xf", ".part"

// Name is the directory's name for a sampled run that was given none.
func Name(program string, number int) string { return fmt.Sprintf("%.191s+%d-0s", program, number) }

// The names that follow are of entries in Raw.

// FirstFile names the raw file of the process that the launcher started.
func FirstFile(pe int) string { return fmt.Sprintf("pe.%d.xf", pe) }

// LaterFile names that of a child, or of a later image of the first process.
func LaterFile(pe, pid, serial int) string { return fmt.Sprintf("pe.%d.%d.%d.xf", pe, pid, serial) }

// BriefFile names the one that the children share which were too brief for one of their own.
func BriefFile(pe int) string { return fmt.Sprintf("pe.%d.brief.xf", pe) }

// NodeFile names the one that the ranks of a node share. The key tells apart the nodes of one name.
func NodeFile(host string, key uint64) string { return fmt.Sprintf("node.%s.%x.xf", host, key) }

// IsNodeFile tells such a name.
func IsNodeFile(name string) bool {
	return strings.HasPrefix(name, "node.") && strings.HasSuffix(name, RawExtension)
}

var rawName = regexp.MustCompile(`^pe\.(\d{1,9})(\.\d+\.\d+|\.brief)?\.xf$`)

// ParseFile reads a name that FirstFile, LaterFile or BriefFile gave.
func ParseFile(name string) (pe int, isLater, isRaw bool) {
	match := rawName.FindStringSubmatch(name)
	if match == nil {
		return 0, false, false
	}
	pe, _ = strconv.Atoi(match[1]) // it is a few digits
	return pe, match[2] != "", true
}

// Marker names the folder that says whose the directory is.
func Marker(job uint64) string { return fmt.Sprintf("job-%x", job) }

// ParseMarker reads such a name. The job is 0 for one that is not the runtime's.
func ParseMarker(name string) (job uint64, isMarker bool) {
	digits, isMarker := strings.CutPrefix(name, "job-")
	job, _ = strconv.ParseUint(digits, 16, 64)
	return job, isMarker
}

// Running names the entry that a rank keeps while it runs.
func Running(pe int) string { return fmt.Sprint("running/pe.", pe) }

// KeptCode names the copy of a binary that was replaced or removed during the run, by what tells it from another build.
func KeptCode(buildID [8]byte, size, mtimeNs, plan uint64) string {
	return fmt.Sprintf("code/%x-%x-%x-%x", binary.LittleEndian.Uint64(buildID[:]), size, mtimeNs, plan)
}

// IsBookkeeping tells the folders that hold no measurements: the marker, the running ranks, their votes on
// PAT_RT_MPI_SYNC, and kept code.
func IsBookkeeping(name string) bool {
	kind, _, _ := strings.Cut(name, "-")
	return kind == "job" || kind == "running" || kind == "sync" || kind == "code"
}
