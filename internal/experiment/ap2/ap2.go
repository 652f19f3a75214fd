// Package ap2 stores an experiment as one file: a zip archive with JSON for the tables and
// varints for what grows with the run. docs/formats.md describes it.
package ap2

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"pat/internal/experiment"
)

// Version rises when an older reader would misread a file. A new member, field or metric needs no new version.
const Version = 2

const (
	formatName     = "Pat experiment"
	formatMember   = "format.json"
	runMember      = "run.json"
	codeMember     = "code.json"
	sourceMember   = "source.json"
	contextsMember = "contexts"

	// maxMember bounds what one member may unpack to.
	maxMember = 1 << 30
	// A file unpacks to at most maxRatio times its size and a little, so a small one cannot ask for much memory.
	maxRatio, little = 64, 1 << 20
	// Two bytes of JSON, "0,", can stand for a struct of hundreds. So items are bounded too, for each packed byte.
	maxItems = 2
	// Processes are spread over members so that they are parsed in parallel. Those that fit in one are JSON.
	processesPerMember = 512
)

// itemsLeft is negative for a member that holds too many.
func itemsLeft(document []byte, packedSize uint64) int {
	return maxItems*int(min(packedSize, maxMember/maxItems)) - bytes.Count(document, []byte{','})
}

func processesMember(i int) string { return fmt.Sprintf("processes/%d.json", i) }
func columnsMember(i int) string   { return fmt.Sprintf("processes/%d", i) }
func valuesMember(i int) string    { return fmt.Sprintf("values/%d", i) }
func timelinesMember(i int) string { return fmt.Sprintf("timelines/%d", i) }
func replayedMember(i int) string  { return fmt.Sprintf("replayed/%d", i) }
func eventsMember(i int) string    { return fmt.Sprintf("events/%d", i) } // of version 1

type format struct {
	Format         string `json:"Format"`
	Version        int    `json:"Version"`
	ProcessMembers int    `json:"ProcessMembers"`
	Blocks         int    `json:"Blocks"`
}

type run struct {
	Run    *experiment.Run    `json:"Run"`
	Notes  *[]experiment.Note `json:"Notes"`
	Origin *experiment.Origin `json:"Origin"`
	// OriginalBytes is Run.Original when that is not UTF-8, and so no JSON string. The plan must name the file exactly.
	OriginalBytes []byte `json:"OriginalBytes,omitempty"`
}

func runOf(e *experiment.Experiment) *run {
	r := &run{Run: &e.Run, Notes: &e.Notes, Origin: &e.Origin}
	if !utf8.ValidString(e.Run.Original) {
		r.OriginalBytes = []byte(e.Run.Original)
	}
	return r
}

type code struct {
	Modules   *[]experiment.Module   `json:"Modules"`
	Functions *[]experiment.Function `json:"Functions"`
	Lines     *[]experiment.Line     `json:"Lines"`
	Loops     *[]experiment.Loop     `json:"Loops"`
	Parallels *[]experiment.Parallel `json:"Parallels"`
	Labels    *[]string              `json:"Labels"`
	Rates     *[]experiment.Rate     `json:"Paces"`
}

func codeOf(e *experiment.Experiment) *code {
	return &code{&e.Modules, &e.Functions, &e.Lines, &e.Loops, &e.Parallels, &e.Labels, &e.Rates}
}
