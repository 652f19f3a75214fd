package python

import (
	"bufio"
	"io"
	"os"
	"regexp"
	"strings"
)

var (
	shebang   = regexp.MustCompile(`^#!.*[/ ]python[\d.]*t?(\s|$)`)
	installed = regexp.MustCompile(`/(?:site|dist)-packages/([^/.]+)`)
)

// IsScript tells a file of Python by its ending or its first line.
func IsScript(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, 512)).ReadString('\n') // the file may end there
	return strings.HasSuffix(path, ".py") || shebang.MatchString(first)
}

// PackageOf returns the installed package that a file belongs to, or "".
func PackageOf(path string) string {
	if all := installed.FindAllStringSubmatch(path, -1); all != nil {
		return all[len(all)-1][1]
	}
	return ""
}
