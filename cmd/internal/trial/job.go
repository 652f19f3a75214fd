package trial

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pat/cmd/internal/driver"
	"pat/internal/probe"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/reports"
	"pat/sampler/launcher"
)

const (
	none    = -1
	envPath = "/usr/bin/env" // a rank may get no PATH
)

// job is the user's command, with the places at which a remedy goes in.
type job struct {
	words    []string
	launcher int       // the word that names it, or none
	programs []program // several where a launcher's command has colons
	family   string    // of the launcher, as the profile names it
}

type program struct {
	start, word int // of its part of the command, and its own
	path        string
}

func parseJob(words []string) (job, error) {
	j := job{words: words, launcher: none}
	if driver.StartsAnother(words[0]) {
		j.launcher = slices.IndexFunc(words, launcher.IsCommand)
	}
	for start := 0; start < len(words); {
		end := len(words)
		if colon := slices.Index(words[start:], ":"); colon >= 0 && j.launcher != none && start+colon+1 < end {
			end = start + colon
		}
		// A later part has the colon in the launcher's place.
		from := max(start-1, 0)
		at, path, err := programIn(append([]string{words[0]}, words[from+1:end]...))
		if err != nil {
			return j, err
		}
		if j.launcher > from+at {
			j.launcher, end = none, len(words) // it is an argument of the program
		}
		if manifest, _ := probe.ReadManifest(path); manifest != nil || slices.ContainsFunc(words[from:from+at+1], isPatRun) {
			return j, fmt.Errorf("--try times the job with no Pat inside, and %s would run with it; give the plain program and command",
				text.Quote(words[from+at]))
		}
		j.programs, start = append(j.programs, program{max(start, j.launcher+1), from + at, path}), end+1
	}
	return j, nil
}

func isPatRun(word string) bool {
	return filepath.Base(word) == "pat-run" || filepath.Base(word) == "pat_run"
}

// programIn also finds a script or a static program, which a trial need not rewrite. One that follows an option may be
// that option's value, such as a remote shell, and is the last resort.
func programIn(words []string) (int, string, error) {
	at, path, err := driver.ProgramIn(words)
	if !driver.StartsAnother(words[0]) {
		return at, path, err
	}
	isFound := err == nil
	for i := 1; i < len(words) && (!isFound || i < at); i++ {
		if _, missing := exec.LookPath(words[i]); missing != nil || !strings.Contains(words[i], "/") || driver.StartsAnother(words[i]) {
			continue
		}
		if !strings.HasPrefix(words[i-1], "-") && (i == 1 || !takesTwo.MatchString(words[i-2])) {
			return i, words[i], nil
		} else if !isFound {
			at, path, err = i, words[i], nil
		}
	}
	return at, path, err
}

// takesTwo matches the options that are followed by a name and a value.
var takesTwo = regexp.MustCompile(`^--?(\w*mca|g?env)$`)

// word is one word of a command, as it is run and as it is typed.
type word struct{ value, typed string }

func literal(values ...string) (words []word) {
	for _, value := range values {
		words = append(words, word{value, text.Quote(value)})
	}
	return words
}

func valuesOf(words []word) (values []string) {
	for _, w := range words {
		values = append(values, w.value)
	}
	return values
}

// has tells whether a remedy would change nothing.
func (j job) has(r reports.Remedy) bool {
	return len(r.Flags) == 0 && slices.Equal(valuesOf(j.under(reports.Remedy{Launcher: r.Launcher})), j.words) &&
		!slices.ContainsFunc(r.Settings, func(v reports.Variable) bool { return !isInForce(v) || j.mentions(v.Name) })
}

// assignments returns a remedy's settings, as they are to be added to the environment.
func assignments(r reports.Remedy) (list []string) {
	for _, v := range r.Settings {
		list = append(list, v.Name+"="+v.Over(os.Getenv(v.Name)))
	}
	return list
}

// patRun goes before a program whose files are to be buffered. No word of a user's has that value.
var patRun = word{"\x00", "pat-run"}

// under returns the command for a remedy whose settings have been exported.
func (j job) under(r reports.Remedy) []word {
	var options, prefix []word
	for i, v := range r.Settings {
		switch {
		case j.needsEnv(v.Name):
			assignment := word{assignments(r)[i], fmt.Sprintf(`%s="$%[1]s"`, v.Name)}
			if own, isSet := j.ownValue(v.Name); isSet && v.IsList() {
				assignment = literal(v.Name + "=" + v.Over(own))[0]
			}
			prefix = append(prefix, assignment)
		case j.launcher != none && j.family == "Open MPI": // it passes nothing else to other nodes
			options = append(options, literal("-x", v.Name)...)
		}
	}
	if len(prefix) > 0 {
		prefix = append(literal(envPath), prefix...)
	}
	if slices.ContainsFunc(r.Settings, func(v reports.Variable) bool { return v.Name == settings.Buffering }) {
		prefix = append(prefix, patRun)
	}
	return j.withOptions(r.Launcher).with(options, prefix)
}

// with puts options at the start of each part of the command, and a prefix before each program.
func (j job) with(options, prefix []word) []word {
	words := literal(j.words...)
	for _, p := range slices.Backward(j.programs) {
		if len(prefix) > 0 && !filepath.IsAbs(p.path) { // a launcher looks in the working directory, and env does not
			words[p.word] = literal(p.path)[0]
		}
		words = slices.Insert(slices.Insert(words, p.word, prefix...), p.start, options...)
	}
	return words
}

// before returns the words that belong to no program.
func (j job) before() (words []string) {
	for i, p := range j.programs {
		words = append(words, j.words[min(i, 1)*p.start:p.word]...)
	}
	return words
}

func (j job) mentions(name string) bool {
	return slices.ContainsFunc(j.before(), func(word string) bool { return strings.Contains(word, name) })
}

// ownValue returns what the command itself assigns to a variable.
func (j job) ownValue(name string) (value string, isSet bool) {
	words := j.before()
	for i, word := range words {
		if rest, found := strings.CutPrefix(word, name+"="); found {
			value, isSet = rest, true
		} else if word == name && i > 0 && i+1 < len(words) && strings.HasSuffix(words[i-1], "env") && words[i-1][0] == '-' {
			value, isSet = words[i+1], true
		}
	}
	return value, isSet
}

// sieve matches the options that keep variables from the program, and the one of Open MPI's that forbids -x.
var sieve = regexp.MustCompile(`^--?(g?env(none|list)|export(=.*)?|i|ignore-environment)$|mca_base_env_list`)

// needsEnv tells whether a variable can reach the program for sure only by being set right before it.
func (j job) needsEnv(name string) bool {
	if j.mentions(name) || slices.ContainsFunc(j.before(), sieve.MatchString) {
		return true
	}
	switch {
	case j.launcher == none:
		return false
	case j.family == "Open MPI":
		return filepath.Base(j.words[j.launcher]) == "srun" || os.Getenv("OMPI_MCA_mca_base_env_list") != ""
	case j.family == "srun":
		return slices.ContainsFunc([]string{"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}, func(name string) bool {
			return os.Getenv(name) != "" && !strings.EqualFold(os.Getenv(name), "ALL")
		})
	}
	return j.family != "MPICH"
}

// option is an option of a launcher with its value, in one word or two.
type option struct {
	name, value string
	size        int
}

var longNames = map[string]string{"c": "cpus-per-task", "cpu_bind": "cpu-bind", "d": "depth"}

func optionAt(words []string) option {
	name, value, isJoined := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
	if len(name) > 1 && words[0][1] != '-' && strings.Trim(name[1:], "0123456789") == "" { // as in -c4
		name, value, isJoined = name[:1], name[1:], true
	}
	if long, isShort := longNames[name]; isShort {
		name = long
	}
	if isJoined || len(words) == 1 {
		return option{name, value, 1}
	}
	return option{name, words[1], 2}
}

var coresOfMapping = regexp.MustCompile(`(?i):PE=\d+`)

// withOptions gives the launcher options, each of which has a value, in place of any of the same names.
func (j job) withOptions(options []string) job {
	if len(options) == 0 || j.launcher == none {
		return j
	}
	first, options := j.launcher+1, slices.Clone(options)
	own := slices.Clone(j.words[first:j.programs[0].word])
	if wrapper := slices.IndexFunc(own, driver.StartsAnother); wrapper >= 0 {
		own = own[:wrapper]
	}
	rest, changes := j.words[first+len(own):], false
	for at := 0; at < len(options); at += optionAt(options[at:]).size {
		wanted, isThere := optionAt(options[at:]), false
		for i := range own {
			if old := optionAt(own[i:]); strings.HasPrefix(own[i], "-") && old.name == wanted.name {
				if wanted.name == "map-by" { // it may also say how many ranks there are, and on which nodes
					wanted.value = coresOfMapping.ReplaceAllString(old.value, "") + coresOfMapping.FindString(wanted.value)
					options[at+1] = wanted.value
				}
				own, isThere = slices.Delete(own, i, i+old.size), old.value == wanted.value
				break
			}
		}
		changes = changes || !isThere
	}
	if !changes {
		return j
	}
	words := slices.Concat(j.words[:first], options, own, rest)
	j.programs = slices.Clone(j.programs)
	for i := range j.programs {
		j.programs[i].word += len(words) - len(j.words)
		j.programs[i].start += min(i, 1) * (len(words) - len(j.words))
	}
	j.words = words
	return j
}
