package text

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/shlex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize bounds the files of options and names that Pat reads.
const MaxFileSize = 16 << 20

// Line is a line of a file that is neither blank nor a comment.
type Line struct {
	Place string // "file:number", to start an error with
	Text  string // with no space around it
}

// ReadLines reads a file that a user may have edited, however their editor saved it.
func ReadLines(path string) ([]Line, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxFileSize || strings.ContainsRune(string(data), 0) {
		return nil, fmt.Errorf("%s is not a text file of at most %d MiB; check the name", path, MaxFileSize>>20)
	}
	var lines []Line
	whole := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, line := range strings.Split(whole, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, Line{Place: fmt.Sprintf("%s:%d", path, i+1), Text: line})
		}
	}
	return lines, nil
}

// Words splits the line as a shell would, and drops a comment at its end.
func (l Line) Words() ([]string, error) {
	words, err := shlex.Split(l.Text)
	if err != nil {
		return nil, fmt.Errorf("%s: %q leaves a quote open or ends in a backslash; complete it", l.Place, l.Text)
	}
	return words, nil
}
