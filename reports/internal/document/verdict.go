package document

import (
	"fmt"
	"math"
	"path"

	"pat/internal/text"
)

// Verdict is a run at a glance. Its times are wall time, as the mean over the PEs that recorded.
type Verdict struct {
	Elapsed      float64      `json:"elapsed"`
	Parts        []Part       `json:"parts"`        // those that took any time, always in the same order; they add up to Elapsed
	Efficiencies []Efficiency `json:"efficiencies"` // those of MPI need several PEs, and those of OpenMP a team
}

// Shares gives "computing 80%" and so on, but for the parts that would show as 0%.
func (v *Verdict) Shares() (shares []string) {
	for _, part := range v.Parts {
		if part.Percent >= 0.5 {
			shares = append(shares, fmt.Sprintf("%s %.0f%%", part.Label, part.Percent))
		}
	}
	return shares
}

// Part is one use of a run's time.
type Part struct {
	Key     string  `json:"key"` // compute, system, importing, mpi, mpi_wait, mpi_start, openmp_wait, io, device, lock_wait, blocked or core_wait
	Label   string  `json:"label"`
	Seconds float64 `json:"seconds"`
	Percent float64 `json:"percent"`
}

// Efficiency is one of the POP efficiencies.
type Efficiency struct {
	Key   string  `json:"key"` // parallel, load_balance, communication, serialisation, transfer; openmp_parallel, openmp_serial, and so on
	Label string  `json:"label"`
	Value float64 `json:"value"` // from 0 to 1
	Low   bool    `json:"low"`
}

// Finding is something that could make the run faster, or a doubt about the measurement.
type Finding struct {
	Kind    string  `json:"kind"`    // the rule that raised it, or Healthy
	Seconds float64 `json:"seconds"` // the most wall time that it could save; 0 where none is promised
	Percent float64 `json:"percent"` // the same, as a share of the run
	Title   string  `json:"title"`   // a few words, with no full stop
	Text    string  `json:"text"`    // the evidence, in whole sentences
	Place   *Place  `json:"place,omitempty"`
	PEs     []int   `json:"pes,omitempty"`
	Advice  string  `json:"advice,omitempty"`  // the next step, in whole sentences
	Command string  `json:"command,omitempty"` // the same, for a shell
	Table   string  `json:"table,omitempty"`   // the name, for -O, of the table that holds the evidence
	// Remedies are the ways to follow the advice with no change to the source, the likeliest first.
	Remedies []Remedy `json:"remedies,omitempty"`
}

// Healthy is the kind of the one finding of a run in which no rule found anything, and whose hot code is near its ceilings.
const Healthy = "healthy"

// Place is a place in the user's program. Code without debug information has only its function.
type Place struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// String gives "relax, heat.c:17".
func (p Place) String() string {
	if p.File == "" {
		return p.Function
	}
	return fmt.Sprintf("%s, %s:%d", p.Function, path.Base(p.File), p.Line)
}

// Saving gives "could save up to 1.2 s, 25% of the run", or nothing for a finding that saves nothing.
func (f Finding) Saving() string {
	if f.Seconds == 0 {
		return ""
	}
	return fmt.Sprintf("could save up to %s, %.0f%% of the run", Duration(f.Seconds), f.Percent)
}

// Duration gives seconds to two or three digits, in a unit that suits them.
func Duration(seconds float64) string {
	unit := "s"
	if seconds > 0 && seconds < 1e-3 {
		seconds, unit = seconds*1e6, "µs"
	} else if seconds > 0 && seconds < 0.1 {
		seconds, unit = seconds*1e3, "ms"
	}
	decimals := 0
	if seconds < 10 && unit == "s" {
		decimals = 2
	} else if (seconds < 10 || seconds < 100 && unit == "s") && math.Abs(seconds-math.Round(seconds)) > 1e-6 {
		decimals = 1
	}
	return text.Number(seconds, decimals) + " " + unit
}
