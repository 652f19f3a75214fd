// A step runs in a spool on its node, which runtime/job/monitor.c makes. Its directory there is named
// JOB-KEY-PROGRAM, where JOB is Slurm's number or 0, with -part after it if other nodes may have ranks too.
// Each such part is handed in to JOB-KEY-PROGRAM-joined in the log's spool, with a receipt that counts its ranks.
// Any of these may have a suffix such as .1, and gets .ending from the one process that is to end it.

package monitor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pat/sampler/expdir"
	"pat/sampler/xf"
)

const (
	spoolPrefix   = ".pat-spool-"
	partSuffix    = "-part"
	joinedSuffix  = "-joined"
	takenSuffix   = ".ending"
	receiptFormat = "receipt-%d-%d" // the part's first rank, and its number of ranks
)

// IsSpooled tells whether a directory is that of a monitored step.
func IsSpooled(directory string) bool {
	return strings.HasPrefix(filepath.Base(filepath.Dir(directory)), spoolPrefix)
}

func spoolIn(folder string) string {
	return filepath.Join(folder, spoolPrefix+strconv.Itoa(os.Geteuid()))
}

// stem is a step's name without suffixes that start with a dot.
func stem(directory string) string {
	name, _, _ := strings.Cut(filepath.Base(directory), ".")
	return name
}

func isJoined(directory string) bool { return strings.HasSuffix(stem(directory), joinedSuffix) }

func isTaken(directory string) bool { return strings.HasSuffix(directory, takenSuffix) }

// take renames a step's directory, which succeeds for one process, and returns where it now is.
func take(directory string) (string, bool) {
	base := strings.TrimSuffix(directory, takenSuffix)
	taken := fmt.Sprintf("%s.%d%s", base, os.Getpid(), takenSuffix)
	if os.Rename(directory, taken) != nil {
		return directory, false
	}
	return taken, true
}

// stepsIn returns the directories of a spool whose names start with the prefix.
func stepsIn(spool, prefix string) (directories []string) {
	entries, _ := os.ReadDir(spool) // a spool that is not there has none
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			directories = append(directories, filepath.Join(spool, entry.Name()))
		}
	}
	return directories
}

// spooled is what can be learnt of a step without converting it.
type spooled struct {
	directory   string
	files       []string
	ranks       []int
	size        int // 0 when unknown
	job         uint64
	log         string
	wantsDigest bool
}

func readSpooled(directory string) *spooled {
	s := &spooled{directory: directory}
	entries, _ := os.ReadDir(filepath.Join(directory, expdir.Raw)) // conversion says what is wrong
	for _, entry := range entries {
		pe, _, isRaw := expdir.ParseFile(entry.Name())
		if !isRaw {
			continue
		}
		s.files, s.ranks = append(s.files, entry.Name()), append(s.ranks, pe)
		if s.size > 0 {
			continue
		}
		if file, err := new(xf.Reader).Read(filepath.Join(directory, expdir.Raw, entry.Name())); err == nil {
			s.size, s.job = int(file.PECount), file.Job
			given := file.Settings().Monitored()
			s.log, s.wantsDigest = given.Text("PAT_RT_JOB_LOG"), given.Flag("PAT_RT_REPORT_SUMMARY")
		}
	}
	slices.Sort(s.ranks)
	s.ranks = slices.Compact(s.ranks)
	return s
}

func (s *spooled) needsOtherNodes() bool {
	return s.log != "" && len(s.ranks) < s.size && strings.HasSuffix(stem(s.directory), partSuffix)
}

func (s *spooled) sharedName() string {
	return filepath.Join(spoolIn(s.log), strings.TrimSuffix(stem(s.directory), partSuffix)+joinedSuffix)
}

// handIn moves a node's part to the log's spool. It can be done again after a failure.
func (s *spooled) handIn() error {
	if _, err := checkLog(s.log); err != nil {
		return err
	}
	if err := makeOwnFolder(spoolIn(s.log), 0o700); err != nil {
		return err
	}
	joined := s.chooseJoined()
	raw := filepath.Join(joined, expdir.Raw)
	if err := os.MkdirAll(filepath.Join(raw, expdir.Marker(s.job)), 0o700); err != nil {
		return err
	}
	for i, name := range s.files {
		if err := copyPrivately(filepath.Join(s.directory, expdir.Raw, name), filepath.Join(raw, name)); err != nil {
			// The node ends its part by itself now, and the rest must not count it again.
			for _, copied := range s.files[:i] {
				err = errors.Join(err, os.Remove(filepath.Join(raw, copied)))
			}
			return err
		}
	}
	if err := os.Mkdir(filepath.Join(joined, fmt.Sprintf(receiptFormat, s.ranks[0], len(s.ranks))), 0o700); err != nil {
		return err
	}
	_ = os.RemoveAll(s.directory) // else the epilog does
	return nil
}

// chooseJoined finds the earliest run that lacks this part, since the ranks of a script may run a program several times.
func (s *spooled) chooseJoined() string {
	name := s.sharedName()
	runs := stepsIn(filepath.Dir(name), filepath.Base(name))
	for _, run := range runs {
		if _, hasPart := receipts(run)[s.ranks[0]]; !hasPart && !isTaken(run) {
			return run
		}
	}
	for suffix := 0; ; suffix++ {
		if run := fmt.Sprintf("%s.%04d", name, suffix); !slices.Contains(runs, run) {
			return run
		}
	}
}

func copyPrivately(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return writeUnsynced(to, content, 0o600)
}

// receipts gives the number of ranks in each part that has been handed in, by its first rank.
func receipts(joined string) map[int]int {
	counts := map[int]int{}
	for _, receipt := range stepsIn(joined, "") {
		var first, count int
		if _, err := fmt.Sscanf(filepath.Base(receipt), receiptFormat, &first, &count); err == nil {
			counts[first] = count
		}
	}
	return counts
}

// takeComplete takes the joined steps of one launch that have all their ranks: each alone, or,
// where ranks run different programs, between them.
func takeComplete(name string) (taken []string) {
	job, rest, _ := strings.Cut(filepath.Base(name), "-")
	key, _, _ := strings.Cut(rest, "-")
	var complete, partial []string
	var size, together int
	hasPart, overlaps := map[int]bool{}, false
	for _, joined := range stepsIn(filepath.Dir(name), job+"-"+key+"-") {
		if isTaken(joined) || !isJoined(joined) {
			continue
		}
		parts, ranks := receipts(joined), 0
		for _, count := range parts {
			ranks += count
		}
		if size = max(size, readSpooled(joined).size); size > 0 && ranks >= size {
			complete = append(complete, joined)
			continue
		}
		partial, together = append(partial, joined), together+ranks
		for first := range parts {
			overlaps, hasPart[first] = overlaps || hasPart[first], true
		}
	}
	if together == size && !overlaps {
		complete = append(complete, partial...)
	}
	for _, joined := range complete {
		if directory, isOurs := take(joined); isOurs {
			taken = append(taken, directory)
		}
	}
	return taken
}
