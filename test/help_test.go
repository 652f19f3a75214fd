package test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pat/internal/testkit"
	"pat/sampler"
)

// These tests ask the installed commands what they have, so a new command, flag, variable or report needs no line here.

func installed(command string) string { return filepath.Join(prefix, "bin", command) }

func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1:]...)
	}
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(word string) bool { return word == "" })
}

// explains tells whether pat-help, given some words, shows a topic or an entry that holds the last.
func explains(words ...string) (shown string, isExplained bool) {
	output, err := exec.Command(installed("pat-help"), words...).Output()
	shown = string(output)
	return shown, err == nil && strings.Contains(shown, words[len(words)-1]) && !strings.HasPrefix(shown, "There is no topic")
}

func TestHelpCoversEveryFlag(t *testing.T) {
	needInstall(t)
	t.Parallel()
	commands, _ := filepath.Glob(installed("pat-*"))
	for _, path := range commands {
		command := filepath.Base(path)
		flags := submatches(`(?m)^  (?:(-\w), |    )(--[\w-]+)`, testkit.Run(t, ".", path, "--help"))
		if !slices.Contains(flags, "--help") {
			t.Errorf("the flags of %s --help cannot be read", command)
		}
		for _, flag := range flags {
			shown, isExplained := explains(command, flag)
			page := strings.TrimPrefix(command, "pat-")
			isCommon := slices.Contains([]string{"-h", "--help", "-V", "--version"}, flag)
			if !isExplained || !isCommon && !regexp.MustCompile(`^`+page+`\s`).MatchString(shown) {
				t.Errorf("`pat-help %s %s` has no answer; in docs/%s.md, add a table row that starts with `%s`", page, flag, command, flag)
			}
		}
	}
}

func TestHelpCoversEveryVariable(t *testing.T) {
	needInstall(t)
	t.Parallel()
	isSource, isTest := regexp.MustCompile(`\.(go|c|h)$`), regexp.MustCompile(`_test\.go$|testdata|testkit`)
	var sources strings.Builder
	for _, setting := range sampler.Settings() {
		sources.WriteString(`"` + setting.Name + `"`)
	}
	for _, folder := range []string{"cmd", "internal", "reports", "rewrite", "sampler"} {
		err := filepath.WalkDir(filepath.Join("..", folder), func(path string, _ fs.DirEntry, err error) error {
			if isSource.MatchString(path) && !isTest.MatchString(path) {
				var source []byte
				source, err = os.ReadFile(path)
				sources.Write(source)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range submatches(`"((?:PAT|CRAYPAT|ATP)_[A-Z_]*[A-Z])["=]`, sources.String()) {
		if _, isExplained := explains(name); !isExplained {
			t.Errorf("`pat-help %s` has no answer; describe `%[1]s` in docs/, or for a setting run: go test ./docs -update", name)
		}
	}
}

func TestHelpCoversEveryReport(t *testing.T) {
	needInstall(t)
	t.Parallel()
	lists := submatches(`(?m)^  (\S+(?:, \S+)*)  `, testkit.Run(t, ".", installed("pat-report"), "-O", "-h"))
	names := strings.Split(strings.Join(lists, ", "), ", ")
	if !slices.Contains(names, "ca") {
		t.Fatal("the names in pat-report -O -h cannot be read")
	}
	for _, name := range names {
		if _, isExplained := explains("-O", name); !isExplained {
			t.Errorf("`pat-help -O %s` has no answer; run go test ./reports -update, or add a table row that starts with `%[1]s`", name)
		}
	}
}

func TestHelpCoversEveryAdviceRule(t *testing.T) {
	needInstall(t)
	t.Parallel()
	source, err := os.ReadFile("../reports/internal/advice/rules.go")
	rules := submatches(`(?m)^\t\{"([a-z-]+)",`, string(source))
	if len(rules) == 0 {
		t.Fatal("the table of rules cannot be read", err)
	}
	for _, rule := range rules {
		if shown, isExplained := explains("advice", rule); !isExplained || !strings.HasPrefix(strings.ToLower(shown), "advice") {
			t.Errorf("`pat-help advice %s` has no answer; docs/advice.md needs a table row that starts with `%[1]s`", rule)
		}
	}
}
