package lite

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"
)

// maxResponseFiles is about where a linker gives up on files that name one another.
const maxResponseFiles = 2000

// expand replaces each @file with the words in it, as a linker does. It leaves a pipe for the linker to read.
func expand(arguments []string, filesRead *int) []string {
	var words []string
	for _, argument := range arguments {
		name, isFile := strings.CutPrefix(argument, "@")
		if !isFile || *filesRead == maxResponseFiles || !isRegular(name) {
			words = append(words, argument)
			continue
		}
		*filesRead++
		content, _ := os.ReadFile(name)
		inside, _ := shlex.Split(string(content))
		words = append(words, expand(inside, filesRead)...)
	}
	return words
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// otherOutputs are the options that ask for a library or an object file.
var otherOutputs = []string{"-shared", "--shared", "-Bshareable", "-r", "-i", "-Ur", "-relocatable", "--relocatable"}

// executableOf returns the file that a linker's arguments ask for, or "" unless that is an executable.
func executableOf(arguments []string) string {
	output := "a.out"
	words := expand(arguments, new(int))
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case slices.Contains(otherOutputs, word):
			return ""
		case (word == "-o" || word == "--output") && i+1 < len(words):
			i++
			output = words[i]
		case strings.HasPrefix(word, "--output="):
			output = strings.TrimPrefix(word, "--output=")
		case strings.HasPrefix(word, "-o") && !strings.Contains(word, "=") && word != "-oformat":
			output = strings.TrimPrefix(word, "-o")
		}
	}
	return output
}

var probePath = regexp.MustCompile(`/conftest(\.[^/]*)?$|/CMakeFiles/|/cmTC_[^/]*$|/meson-private/|/\.conf_check_|/\.sconf_temp/`)

// isProbe says whether a link is one of a build system's tests of the compiler.
func isProbe(output string) bool {
	// Autoconf keeps this file only while it runs, and links its first tests to a.out.
	_, err := os.Stat("confdefs.h")
	path, _ := filepath.Abs(output)
	return err == nil || probePath.MatchString(path)
}
