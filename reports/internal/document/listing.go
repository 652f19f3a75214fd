package document

import (
	"fmt"
	"slices"
	"strings"

	"pat/internal/text"
)

// Listing is the source of one hot function, with what was measured beside each line.
// Samples are taken over ranks and threads as in the tables, and shares are of the whole run.
type Listing struct {
	Function string       `json:"function"`
	File     string       `json:"file"`
	IsPython bool         `json:"python,omitempty"`
	Samples  float64      `json:"samples"` // of its own lines
	Percent  float64      `json:"percent"`
	Remark   string       `json:"remark,omitempty"` // a sentence: why the text is missing, or may not be what ran
	Lines    []ListedLine `json:"lines"`            // in order; the numbers jump where no text is kept

	Assemblies []Assembly `json:"assemblies,omitempty"` // of its hot loops, the hottest first
}

// Shows tells whether it has a line.
func (l Listing) Shows(file string, number int) bool {
	return l.File == file && slices.ContainsFunc(l.Lines, func(line ListedLine) bool { return line.Number == number })
}

// Assembly is the instructions of a loop, leaving out those of inner loops.
type Assembly struct {
	Loop         string        `json:"name"`
	Percent      float64       `json:"percent"` // of the run's samples, in those instructions
	Limit        string        `json:"limit,omitempty"`
	Instructions []Instruction `json:"instructions"`
}

// Instruction is one line of an Assembly.
type Instruction struct {
	Address string  `json:"address"`
	Text    string  `json:"text"`
	Place   string  `json:"source,omitempty"`  // such as "heat.c:17"
	Percent float64 `json:"percent,omitempty"` // of the loop's samples in all threads and ranks
}

// Skid is the note that goes with instructions.
const Skid = "Shares are of the loop's samples. A sample mostly falls on the instruction after the one that was slow."

// ListedLine is one line of a listing.
type ListedLine struct {
	Number  int     `json:"number"`
	Text    string  `json:"text"`
	Samples float64 `json:"samples,omitempty"`
	Percent float64 `json:"percent,omitempty"`
	// Native is the percentage in the extensions and libraries that a line of Python calls. Its own is the interpreter's.
	Native float64 `json:"native_percent,omitempty"`
	// Inclusive is a percentage that takes in what the line calls, inlined or not.
	Inclusive float64     `json:"inclusive_percent,omitempty"`
	Depth     int         `json:"depth,omitempty"` // the loops around it, with one that starts here
	Loop      *ListedLoop `json:"loop,omitempty"`  // that starts here
}

// Untabbed is the text with spaces for its tabs.
func (l ListedLine) Untabbed() string {
	const tabStop = 8
	var spaced []rune
	for _, r := range l.Text {
		if r != '\t' {
			spaced = append(spaced, r)
		} else {
			spaced = append(spaced, []rune(strings.Repeat(" ", tabStop-len(spaced)%tabStop))...)
		}
	}
	return string(spaced)
}

// ListedLoop is the hottest of the loops that the compiler made of one in the source.
type ListedLoop struct {
	Name       string  `json:"name"`
	Last       int     `json:"last_line"` // its last line with samples
	Percent    float64 `json:"percent"`   // of all those loops, with all inside them
	Innermost  bool    `json:"innermost"`
	VectorBits int     `json:"vector_bits"`     // 0 when scalar
	Trips      float64 `json:"trips,omitempty"` // the mean, where a traced run counted them
	Limit      string  `json:"limit,omitempty"`
}

// Margin is what a listing says of the loop, such as "1,000 trips, 256-bit".
func (l *ListedLoop) Margin() string {
	var facts []string
	if l.Trips > 0 {
		facts = append(facts, text.Number(l.Trips, 0)+" trips")
	}
	// An outer loop's vectors are mostly the leftovers of an inner one.
	if l.Innermost && l.VectorBits > 0 {
		facts = append(facts, fmt.Sprintf("%d-bit", l.VectorBits))
	} else if l.Innermost {
		facts = append(facts, "scalar")
	}
	if l.Limit != "" {
		facts = append(facts, "limit: "+l.Limit)
	}
	return strings.Join(facts, ", ")
}
