package text

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/google/shlex"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize bounds the files of options, names and source that Pat reads.
const maxFileSize = 16 << 20

// Line is a line of a file that is neither blank nor a comment.
type Line struct {
	Place string // "file:number", to start an error with
	Text  string // with no space around it
}

// errNotText is the error for a file that Read will not take.
var errNotText = fmt.Errorf("not a text file of at most %d MiB", maxFileSize>>20)

// Read returns all the lines of a file, without their ends, however an editor saved it.
func Read(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize || bytes.IndexByte(data, 0) >= 0 {
		return nil, errNotText
	}
	whole := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	return strings.Split(strings.TrimSuffix(whole, "\n"), "\n"), nil
}

// ReadLines returns the lines that matter in a file that a user may have edited.
func ReadLines(path string) (lines []Line, err error) {
	all, err := Read(path)
	if errors.Is(err, errNotText) {
		return nil, fmt.Errorf("%s is %w; check the name", path, err)
	}
	for i, line := range all {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, Line{Place: fmt.Sprintf("%s:%d", path, i+1), Text: line})
		}
	}
	return lines, err
}

// Words splits the line as a shell would, and drops a comment at its end.
func (l Line) Words() ([]string, error) {
	// A path need not be UTF-8. In Latin-1 each byte is a character, so none is lost and neither step can fail.
	characters, _ := charmap.ISO8859_1.NewDecoder().String(l.Text)
	words, err := shlex.Split(characters)
	if err != nil {
		return nil, fmt.Errorf("%s: %q leaves a quote open or ends in a backslash; complete it", l.Place, l.Text)
	}
	for i := range words {
		words[i], _ = charmap.ISO8859_1.NewEncoder().String(words[i])
	}
	return words, nil
}
