package help

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pat/cmd/internal/driver"
	"pat/internal/python"
	"pat/internal/settings"
	"pat/internal/text"
	"pat/sampler/launcher"
)

// job is a command line in parts. Its words stay as they were typed, so that quotes, variables and redirections still work.
type job struct {
	variables []string // NAME=value
	launcher  []string // all the words before the program
	program   []string // with its arguments
	name      string
	path      string
}

var (
	shellWord  = regexp.MustCompile(`(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+`)
	assignment = regexp.MustCompile(`^\w+=`)
	ranksFlag  = regexp.MustCompile(`^(-np|--np|-n|--ntasks)=?(\d*)$`)
)

func parseJob(line string) (j job, err error) {
	if _, err := (text.Line{Place: "the command", Text: line}).Words(); err != nil {
		return j, err
	}
	typed := shellWord.FindAllString(line, -1)
	for len(typed) > 0 && assignment.MatchString(typed[0]) {
		j.variables, typed = append(j.variables, typed[0]), typed[1:]
	}
	if len(typed) == 0 {
		return j, errors.New("give the command that starts your program, such as: mpirun -n 4 ./app input.dat")
	}
	var words []string
	for _, word := range typed {
		if rest, isHome := strings.CutPrefix(word, "~/"); isHome {
			word = "$HOME/" + rest
		}
		parts, _ := text.Line{Text: word}.Words() // the whole line has passed
		if plain := strings.Join(parts, " "); strings.HasPrefix(word, "'") {
			words = append(words, plain)
		} else {
			words = append(words, os.ExpandEnv(plain))
		}
	}
	at, path, err := driver.ProgramIn(words)
	if script := slices.IndexFunc(words, python.IsScript); err != nil && script >= 0 { // it was named as a program is
		typed, words = slices.Insert(typed, script, "python3"), slices.Insert(words, script, "python3")
		at, path, err = driver.ProgramIn(words)
	}
	j.launcher, j.program, j.path, j.name = typed[:at], typed[at:], path, filepath.Base(path)
	return j, err
}

// line writes the job with some words before the launcher, and some before the program.
func (j job) line(outer, inner string) string {
	words := slices.Concat(j.variables, []string{outer}, j.launcher, []string{inner}, j.program)
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// sampled returns the line that samples the job into a new directory, and that directory.
// Variables are set after the launcher, since not all launchers pass them to other nodes.
func (j job) sampled(label string, variables ...string) (line, directory string) {
	name := j.name + "+" + label
	path := func() string { return filepath.Join(settings.Environment().Text("PAT_RT_EXPDIR_BASE"), name) }
	for number := 2; ; number++ {
		if _, err := os.Lstat(path()); err != nil {
			break
		}
		name = fmt.Sprintf("%s+%s.%d", j.name, label, number)
	}
	inner := strings.Join(append(variables, "PAT_RT_EXPDIR_NAME="+text.Quote(name), "pat-run"), " ")
	if len(j.launcher) > 0 {
		inner = "env " + inner
	}
	return j.line("", inner), operand(path())
}

// ranks returns the count that the launcher is given, or 0, and the span of words that give it.
func (j job) ranks() (count, first, limit int) {
	for i, word := range j.launcher {
		match := ranksFlag.FindStringSubmatch(word)
		switch {
		case match == nil:
		case match[2] != "":
			count, _ = strconv.Atoi(match[2])
			return count, i, i + 1
		case i+1 < len(j.launcher):
			count, _ = strconv.Atoi(j.launcher[i+1])
			return count, i, i + 2
		}
	}
	return 0, len(j.launcher), len(j.launcher)
}

func (j job) onRanks(count int) job {
	_, first, limit := j.ranks()
	j.launcher = slices.Concat(j.launcher[:first], []string{"-n", strconv.Itoa(count)}, j.launcher[limit:])
	return j
}

const threadsVariable = "OMP_NUM_THREADS="

// threads returns the count that the line sets, or 0.
func (j job) threads() (count int) {
	for _, variable := range j.variables {
		if value, isCount := strings.CutPrefix(variable, threadsVariable); isCount {
			count, _ = strconv.Atoi(value)
		}
	}
	return count
}

func (j job) onThreads(count int) job {
	others := slices.DeleteFunc(slices.Clone(j.variables), func(v string) bool { return strings.HasPrefix(v, threadsVariable) })
	j.variables = append(others, threadsVariable+strconv.Itoa(count))
	return j
}

// hasRanks tells a launcher from a wrapper such as numactl.
func (j job) hasRanks() bool {
	return slices.ContainsFunc(j.launcher, launcher.IsCommand)
}
