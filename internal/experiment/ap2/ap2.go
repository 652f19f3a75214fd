// Package ap2 stores an experiment as one file: a zip archive with JSON for the tables and
// varints for what grows with the run. docs/formats.md describes it.
package ap2

import (
	"fmt"

	"pat/internal/experiment"
)

// Version rises when an older reader would misread a file. A new member or field needs no new version.
const Version = 1

const (
	formatName     = "Pat experiment"
	formatMember   = "format.json"
	runMember      = "run.json"
	codeMember     = "code.json"
	sourceMember   = "source.json"
	contextsMember = "contexts"

	// maxMember bounds what one member may unpack to.
	maxMember = 1 << 30
	// Processes are spread over members so that they are parsed in parallel.
	processesPerMember = 512
)

func processesMember(i int) string { return fmt.Sprintf("processes/%d.json", i) }
func valuesMember(i int) string    { return fmt.Sprintf("values/%d", i) }
func timelinesMember(i int) string { return fmt.Sprintf("timelines/%d", i) }
func eventsMember(i int) string    { return fmt.Sprintf("events/%d", i) }

type format struct {
	Format         string
	Version        int
	ProcessMembers int
	Blocks         int
}

type run struct {
	Run    *experiment.Run
	Notes  *[]experiment.Note
	Origin *experiment.Origin
}

func runOf(e *experiment.Experiment) *run { return &run{&e.Run, &e.Notes, &e.Origin} }

type code struct {
	Modules   *[]experiment.Module
	Functions *[]experiment.Function
	Lines     *[]experiment.Line
	Loops     *[]experiment.Loop
	Parallels *[]experiment.Parallel
	Labels    *[]string
	Paces     *[]experiment.Pace
}

func codeOf(e *experiment.Experiment) *code {
	return &code{&e.Modules, &e.Functions, &e.Lines, &e.Loops, &e.Parallels, &e.Labels, &e.Paces}
}
