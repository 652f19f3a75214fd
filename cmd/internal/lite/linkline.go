package lite

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/shlex"
)

const maxResponseDepth = 16

// expand replaces each @file with the words in it, as a linker does.
func expand(arguments []string, depth int) []string {
	var words []string
	for _, argument := range arguments {
		name, isFile := strings.CutPrefix(argument, "@")
		if !isFile || depth == maxResponseDepth {
			words = append(words, argument)
			continue
		}
		content, _ := os.ReadFile(name)
		inside, _ := shlex.Split(string(content))
		words = append(words, expand(inside, depth+1)...)
	}
	return words
}

// executableOf returns the file that a linker's arguments ask for, or "" unless that is an executable.
func executableOf(arguments []string) string {
	output := "a.out"
	words := expand(arguments, 0)
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case word == "-shared", word == "--shared", word == "-Bshareable", word == "-r", word == "-Ur", word == "--relocatable":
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
