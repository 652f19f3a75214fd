package document

import (
	"cmp"
	"slices"
	"strings"

	"pat/internal/text"
)

// Remedy is a change to how a job is built or started, and none to its source. Advice is printed from it,
// and pat-run --try carries it out.
type Remedy struct {
	Title    string     `json:"title"` // a few words, with no full stop, that tell it from the other remedies
	Settings []Variable `json:"settings,omitempty"`
	Flags    []string   `json:"flags,omitempty"`    // for the compiler and the linker, after those of the build
	Launcher []string   `json:"launcher,omitempty"` // words for the launcher that started the run
	// MayChangeResults is set where arithmetic may be rounded otherwise, or done in another order.
	MayChangeResults bool `json:"may_change_results,omitempty"`
	// Seconds is the wall time that it could save. Where a rule leaves it out, it is that of the finding.
	Seconds float64 `json:"seconds"`
}

// Variable is a variable of the environment.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// IsList holds for a variable whose value goes before what it holds already, with a colon between.
func (v Variable) IsList() bool {
	return slices.Contains([]string{"LD_PRELOAD", "LD_LIBRARY_PATH", "GLIBC_TUNABLES"}, v.Name)
}

// Over returns what the variable is to hold, given what it held.
func (v Variable) Over(old string) string {
	if v.IsList() && old != "" {
		return v.Value + ":" + old
	}
	return v.Value
}

// Export returns the line of a shell script that makes the remedy's settings, or nothing if it has none.
func (r Remedy) Export() (line string) {
	for _, v := range r.Settings {
		if line = cmp.Or(line, "export") + " " + v.Name + "=" + text.Quote(v.Value); v.IsList() {
			line += `"${` + v.Name + ":+:$" + v.Name + `}"`
		}
	}
	return line
}

// Words returns the remedy's flags and its words for the launcher, as they are typed.
func (r Remedy) Words() string {
	var words []string
	for _, word := range slices.Concat(r.Flags, r.Launcher) {
		words = append(words, text.Quote(word))
	}
	return strings.Join(words, " ")
}
